package dvb

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/stbagent/stbagent/platform"
)

// Finder finds tuners, and remembers them so that each keeps its number and counters.
type Finder struct {
	// Root is the folder that holds dev. Empty means "/".
	Root string

	mu     sync.Mutex
	known  []*tuner
	issued uint32
}

// Tuners lists the front ends that exist now. They are numbered by adapter and
// front end, and one that is plugged in later takes the next number.
func (f *Finder) Tuners() []platform.Tuner {
	root := cmp.Or(f.Root, "/")
	var nodes []string
	for _, adapter := range entries(root, "/dev/dvb/", "adapter*") {
		nodes = append(nodes, entries(root, adapter+"/", "frontend[0-9]*")...)
	}
	if len(nodes) == 0 {
		// These are the names on Android. Where both exist, they are the same tuners.
		nodes = entries(root, "/dev/", "dvb[0-9]*.frontend[0-9]*")
	}
	slices.SortFunc(nodes, byAdapterAndFrontend)

	f.mu.Lock()
	defer f.mu.Unlock()
	f.known = slices.DeleteFunc(f.known, func(t *tuner) bool { return !slices.Contains(nodes, t.node) })
	for _, node := range nodes {
		if !slices.ContainsFunc(f.known, func(t *tuner) bool { return t.node == node }) {
			f.issued++
			f.known = append(f.known, &tuner{
				number: f.issued, node: node, path: filepath.Join(root, node), open: openNode,
				frontend: frontend{needsLock: sharesTuningCache(kernelRelease())},
			})
		}
	}
	tuners := make([]platform.Tuner, len(f.known))
	for i, t := range f.known {
		tuners[i] = t
	}
	return tuners
}

// byAdapterAndFrontend puts frontend10 after frontend9.
func byAdapterAndFrontend(a, b string) int {
	adapterA, frontendA, _ := strings.Cut(a, "frontend")
	adapterB, frontendB, _ := strings.Cut(b, "frontend")
	return cmp.Or(len(adapterA)-len(adapterB), strings.Compare(adapterA, adapterB),
		len(frontendA)-len(frontendB), strings.Compare(frontendA, frontendB))
}

// entries is filepath.Glob for one folder, but takes the name of root literally.
func entries(root, folder, pattern string) (paths []string) {
	all, _ := os.ReadDir(filepath.Join(root, folder))
	for _, entry := range all {
		if matched, _ := filepath.Match(pattern, entry.Name()); matched {
			paths = append(paths, folder+entry.Name())
		}
	}
	return paths
}
