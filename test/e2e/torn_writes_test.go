//go:build amd64 || arm64

package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/intercept"
	"github.com/stbagent/stbagent/lab/acstest"
)

// folderImage is a state folder as a power cut may leave it. Names that lead to one inode are hard links.
type folderImage struct {
	names    map[string]uint64
	contents map[uint64][]byte
	// acknowledged is how many sets the ACS had seen answered.
	acknowledged int
}

// key is the same for images that hold the same.
func (image folderImage) key() string {
	sums := map[uint64]uint32{}
	for inode, content := range image.contents {
		sums[inode] = crc32.Checksum(content, crc32.MakeTable(crc32.Castagnoli))
	}
	return fmt.Sprint(image.names, sums)
}

func (image folderImage) writeTo(t *testing.T, dir string) {
	must(t, os.RemoveAll(dir))
	made := map[uint64]string{}
	for name, inode := range image.names {
		path := filepath.Join(dir, name)
		if made[inode] != "" {
			must(t, os.Link(made[inode], path))
			continue
		}
		writeFile(t, path, string(image.contents[inode]))
		made[inode] = path
	}
}

// flashModel follows an agent's file operations, and notes before each what a power cut
// could leave. It keeps only what was synced, and any part of the rest.
type flashModel struct {
	t   *testing.T
	dir string

	mu sync.Mutex
	// files are held open, so that no inode number is used twice.
	files  map[uint64]*os.File
	synced map[uint64][]byte
	// listings are the folder's since it was last synced.
	listings     []map[string]uint64
	acknowledged int
	images       map[string]folderImage
}

func (m *flashModel) observe(call intercept.Call) syscall.Errno {
	isState := call.Path == m.dir || strings.HasPrefix(call.Path, filepath.Join(m.dir, "state.json"))
	if !isState || !call.Writes {
		return 0
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	listing := m.notePowerCut()
	switch inode := listing[filepath.Base(call.Path)]; {
	case call.Name != "sync":
	case call.Path == m.dir:
		m.listings = nil
	default:
		m.synced[inode] = m.read(inode)
	}
	return 0
}

func (m *flashModel) acknowledge() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.acknowledged++
	m.notePowerCut()
}

// notePowerCut returns the folder's listing.
func (m *flashModel) notePowerCut() map[string]uint64 {
	current := m.list()
	m.listings = append(m.listings, current)
	for _, listing := range m.listings {
		for _, torn := range listing {
			for _, content := range tears(m.synced[torn], m.read(torn)) {
				image := folderImage{names: listing, contents: map[uint64][]byte{}, acknowledged: m.acknowledged}
				for _, inode := range listing {
					image.contents[inode] = m.synced[inode]
				}
				image.contents[torn] = content
				m.images[image.key()] = image
			}
		}
	}
	return current
}

func (m *flashModel) list() map[string]uint64 {
	listing := map[string]uint64{}
	paths, _ := filepath.Glob(filepath.Join(m.dir, "state.json*")) // The pattern is valid.
	for _, path := range paths {
		var found syscall.Stat_t
		if err := syscall.Stat(path, &found); err != nil {
			m.t.Error(err)
		}
		listing[filepath.Base(path)] = found.Ino
		if m.files[found.Ino] == nil {
			m.files[found.Ino], _ = os.Open(path) // read reports a failure.
		}
	}
	return listing
}

func (m *flashModel) read(inode uint64) []byte {
	content, err := io.ReadAll(io.NewSectionReader(m.files[inode], 0, 1<<20))
	if err != nil {
		m.t.Error(err)
	}
	return content
}

// tears returns what a file may hold while it goes from before to after: the write stops at
// any offset, a sector arrives early or late, or it is left erased. A long write stops at some offsets.
func tears(before, after []byte) [][]byte {
	const sectorSize, mostOffsets = 512, 40
	extended := slices.Concat(before, make([]byte, max(0, len(after)-len(before))))
	var differing []int
	for offset := range after {
		if after[offset] != extended[offset] {
			differing = append(differing, offset)
		}
	}
	torn := [][]byte{before, after}
	for run := range slices.Chunk(differing, 1+len(differing)/mostOffsets) {
		torn = append(torn, slices.Concat(after[:run[0]], extended[run[0]:]))
	}
	for start := 0; start < len(after); start += sectorSize {
		end := min(start+sectorSize, len(after))
		if !bytes.Equal(after[start:end], extended[start:end]) {
			torn = append(torn,
				slices.Concat(extended[:start], after[start:end], extended[end:]),
				slices.Concat(after[:start], extended[start:end], after[end:]),
				slices.Concat(after[:start], bytes.Repeat([]byte{0xff}, end-start), after[end:]))
		}
	}
	return torn
}

// releasedOpener uses the released state package. For each folder that it is told, it
// prints the stored values and then stores a ProvisioningCode of its own.
const releasedOpener = `package main

import (
	"bufio"
	"fmt"
	"log/slog"
	"os"

	"github.com/stbagent/stbagent/agent/state"
)

type model struct {
	Values map[string]string "json:\"values\""
}

func main() {
	for dirs := bufio.NewScanner(os.Stdin); dirs.Scan(); {
		folder, err := state.Open(dirs.Text(), slog.New(slog.DiscardHandler))
		if err != nil {
			panic(err)
		}
		section := state.SectionOf[model](folder.Store, "model")
		values := section.Get().Values
		err = section.Update(func(m *model) error {
			m.Values["` + provisioningCode + `"] = "released"
			return nil
		})
		if err != nil {
			panic(err)
		}
		folder.Close()
		fmt.Println(values)
	}
}
`

// startReleasedOpener returns a function that runs releasedOpener on a folder.
func startReleasedOpener(t *testing.T) func(dir string) (values string) {
	source := releasedSource(t)
	writeFile(t, filepath.Join(source, "cmd", "opener", "main.go"), releasedOpener)
	opener := exec.Command(releasedProgram(t, "opener"))
	opener.Stderr = os.Stderr
	dirs, err := opener.StdinPipe()
	must(t, err)
	printed, err := opener.StdoutPipe()
	must(t, err)
	must(t, opener.Start())
	t.Cleanup(func() { _, _ = dirs.Close(), opener.Wait() })
	lines := bufio.NewReader(printed)
	return func(dir string) string {
		_, err := fmt.Fprintln(dirs, dir)
		must(t, err)
		line, err := lines.ReadString('\n')
		must(t, err)
		return strings.TrimSuffix(line, "\n")
	}
}

func openValues(t *testing.T, dir string) map[string]string {
	folder, err := state.Open(dir, slog.New(slog.DiscardHandler))
	must(t, err)
	defer folder.Close()
	return state.SectionOf[struct{ Values map[string]string }](folder.Store, "model").Get().Values
}

// recordPowerCuts has an agent with a padded state carry out sets. It returns each folder that a
// power cut could leave, and the stored values at the start and after each set.
func recordPowerCuts(t *testing.T, sets ...*soap.SetParameterValues) (images []folderImage, values []map[string]string) {
	acs := new(acstest.ACS)
	model := &flashModel{t: t, files: map[uint64]*os.File{}, synced: map[uint64][]byte{}, images: map[string]folderImage{}}
	var recording atomic.Bool
	b := newBox(t, serveOnLoopback(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // A broken body fails the session.
		if recording.Load() && bytes.Contains(body, []byte("SetParameterValuesResponse")) {
			model.acknowledge()
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		acs.ServeHTTP(w, r)
	})), panelVendor)
	writeFile(t, b.path("apply"), applyScript)
	var rows []string
	for number := 1; number <= 80; number++ {
		acs.Queue(&soap.AddObject{ObjectName: slots})
		rows = append(rows, fmt.Sprint(slots, number, ".Text"), "the text of row "+strconv.Itoa(number))
	}
	acs.Queue(setValues(rows...))
	b.provision(acs, "0")
	b.stop()

	values = append(values, openValues(t, b.path("state")))
	for _, set := range sets {
		next := maps.Clone(values[len(values)-1])
		for _, parameter := range set.ParameterList {
			next[parameter.Name] = parameter.Value
		}
		values = append(values, next)
		acs.Queue(set)
	}
	model.dir = b.path("state")
	for _, inode := range model.list() {
		model.synced[inode] = model.read(inode)
	}
	recording.Store(true)
	b.newBootID()
	gone := b.startIntercepted(model.observe)
	b.awaitLog("msg=session", 2)
	b.stop()
	<-gone
	for _, file := range model.files {
		must(t, file.Close())
	}
	expectEqual(t, "acknowledged sets", model.acknowledged, len(sets))
	return slices.Collect(maps.Values(model.images)), values
}

// After a power cut the box starts this release, or the released one and then this one again.
func TestTornWritesLoseNothingInEitherRelease(t *testing.T) {
	t.Parallel()
	openWithReleased := startReleasedOpener(t)
	images, values := recordPowerCuts(t,
		setValues(provisioningCode, "1"),
		setValues(provisioningCode, "2", slots+"5.Text", "THE TEXT OF ROW 5", slots+"9.Text", "THE TEXT OF ROW 9"),
		setValues(provisioningCode, "3", slots+"70.Text", strings.Repeat("longer ", 200)),
		setValues(provisioningCode, "4", slots+"70.Text", ""),
	)
	t.Logf("%d folders", len(images))
	dir := filepath.Join(t.TempDir(), "state")
	for _, image := range images {
		image.writeTo(t, dir)
		found := openValues(t, dir)
		isFound := func(want map[string]string) bool { return maps.Equal(found, want) }
		if !slices.ContainsFunc(values[image.acknowledged:], isFound) {
			t.Fatalf("after set %d, the files %v give %v", image.acknowledged, image.names, found)
		}

		image.writeTo(t, dir)
		if released := openWithReleased(dir); released != fmt.Sprint(found) {
			t.Fatalf("after set %d, the files %v give the released agent %s", image.acknowledged, image.names, released)
		}
		// A draft that its write leaves would outlast its factory reset too.
		if drafts, _ := filepath.Glob(filepath.Join(dir, "*.new")); drafts != nil {
			t.Fatalf("the released agent's write leaves %q", drafts)
		}
		found[provisioningCode] = "released"
		if again := openValues(t, dir); !maps.Equal(again, found) {
			t.Fatalf("after the released agent's write, the files %v give %v", image.names, again)
		}
	}
}
