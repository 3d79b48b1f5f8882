package linux

import (
	"errors"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/stbagent/stbagent/platform"
)

// System implements platform.System. Its files are under the box's root.
// Addresses and auto-negotiation are in no file, and come from the running kernel.
type System struct {
	root        Root
	clock       platform.Clock
	nameServers []NameServer

	kernelAddresses func() []platform.LinkAddress
	isForced        func(link string) bool

	mu  sync.Mutex
	cpu cpuWindow
	// linkChanges is nil until a link has been looked at.
	linkChanges map[string]linkChange
	linksNoted  bool
}

var _ platform.System = (*System)(nil)

// NewSystem reads nothing yet.
func NewSystem(box *Box) *System {
	return &System{
		root:            Root(strings.TrimSuffix(string(box.root), "/")),
		clock:           box,
		nameServers:     box.config.Platform.NameServers,
		kernelAddresses: dumpAddresses,
		isForced:        negotiationIsOff,
	}
}

// attribute returns the start of a short kernel file, or nothing. Reading the
// whole data model takes hundreds of files, and Root.Text needs three times as
// many system calls for each.
func (s *System) attribute(path string) string {
	fd, err := unix.Open(string(s.root)+path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	var buffer [1024]byte
	n, _ := unix.Read(fd, buffer[:])
	return strings.TrimSpace(string(buffer[:max(n, 0)]))
}

func (s *System) unsignedAttribute(path string) uint32 {
	n, err := strconv.ParseUint(s.attribute(path), 0, 32)
	if err != nil {
		return 0
	}
	return uint32(n)
}

// records yields the words of each line of a file that has any.
func (s *System) records(path string) iter.Seq[[]string] {
	content, _ := s.root.Read(path)
	return recordsOf(string(content))
}

func recordsOf(text string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for line := range strings.Lines(text) {
			if words := strings.Fields(line); len(words) > 0 && !yield(words) {
				return
			}
		}
	}
}

// numbered lists, in rising order, the numbers that follow prefix in a folder's names.
func (s *System) numbered(folder, prefix string) (numbers []uint32) {
	for _, name := range s.root.List(folder) {
		if digits, ok := strings.CutPrefix(name, prefix); ok && isDecimal(digits) {
			if n, err := strconv.ParseUint(digits, 10, 31); err == nil {
				numbers = append(numbers, uint32(n))
			}
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

func isDecimal(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// counterOf reads a number that the kernel wrote, and anything else as 0.
func counterOf(word string) uint64 {
	n, _ := strconv.ParseUint(word, 10, 64)
	return n
}

// printable makes a name that any process can choose fit to show.
func printable(name string, maxLength int) string {
	return strings.Map(func(r rune) rune {
		if !strconv.IsPrint(r) {
			return '?'
		}
		return r
	}, strings.ToValidUTF8(name[:min(len(name), maxLength)], "?"))
}

func unreadableFile(path string) error { return errors.New(path + " is missing or malformed") }
