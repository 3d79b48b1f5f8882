package transfer

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
)

const maxSourceName = 64

// Source is something that the ACS may have uploaded.
type Source struct {
	Name string
	// Description is shown for a configuration, MaximumSize for a log.
	Description string
	MaximumSize uint32
	// Content returns a snapshot, which must hold no secret.
	Content func() ([]byte, error)

	// path stands in for Content when the source is a file.
	path string
}

func withFiles(builtIn []Source, paths []string) []Source {
	sources := slices.Clone(builtIn)
	for _, path := range paths {
		name := []rune(path)
		sources = append(sources, Source{Name: string(name[max(0, len(name)-maxSourceName):]), path: path})
	}
	return sources
}

// open fixes the length, so that a log which grows meanwhile still fits its
// Content-Length.
func (s Source) open() (content *io.SectionReader, release func(), err error) {
	if s.path == "" {
		snapshot, err := s.Content()
		return io.NewSectionReader(bytes.NewReader(snapshot), 0, int64(len(snapshot))), func() {}, err
	}
	file, err := os.OpenFile(s.path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // A FIFO would block.
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", s.path)
	}
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return io.NewSectionReader(file, 0, info.Size()), func() { _ = file.Close() }, nil
}

func (s Source) modified() time.Time {
	if info, err := os.Stat(s.path); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}

func (s Source) outlastsReboot() bool {
	const tmpfs, ramfs = 0x01021994, 0x858458f6
	var volume syscall.Statfs_t
	return syscall.Statfs(s.path, &volume) == nil && uint32(volume.Type) != tmpfs && uint32(volume.Type) != ramfs
}

// findSource resolves Upload's FileType (TR-069 A.4.1.5), and also returns it
// as GetAllQueuedTransfers spells it (A.4.1.7).
func (m *Manager) findSource(fileType string) (source Source, listedAs string, ok bool) {
	for _, kind := range []struct {
		sources                      []Source
		name                         string
		deprecated, numbered, listed string
	}{
		{m.configs, " Vendor Configuration File", "1", "3", "6"},
		{m.logs, " Vendor Log File", "2", "4", "7"},
	} {
		if len(kind.sources) > 0 && fileType == kind.deprecated+kind.name {
			return kind.sources[0], kind.numbered + kind.name, true
		}
		instance, found := strings.CutPrefix(fileType, kind.numbered+kind.name+" ")
		if number, _ := strconv.Atoi(instance); found && number >= 1 && number <= len(kind.sources) {
			return kind.sources[number-1], kind.listed + kind.name + " " + strconv.Itoa(number), true
		}
	}
	return Source{}, "", false
}

// Declare returns the tables whose instance numbers Upload refers to.
func (m *Manager) Declare(root objects.Root) datamodel.Part {
	return func(device *datamodel.Object) {
		device.Object("DeviceInfo", func(info *datamodel.Object) {
			declareSources(info, "VendorConfigFile", m.configs, func(row *datamodel.Object, source Source) {
				row.String("Version", "")
				row.Time("Date", source.modified())
				row.String("Description", source.Description)
				if root == objects.Device2 {
					row.Bool("UseForBackupRestore", false)
				}
			})
			declareSources(info, "VendorLogFile", m.logs, func(row *datamodel.Object, source Source) {
				row.Uint("MaximumSize", source.MaximumSize)
				row.Bool("Persistent", source.outlastsReboot())
			})
		})
	}
}

func declareSources(info *datamodel.Object, table string, sources []Source, declare func(*datamodel.Object, Source)) {
	list := func() ([]Source, error) { return sources, nil }
	datamodel.Rows(info, table, list, func(t datamodel.Table, i int, source Source) {
		t.Row(uint32(i+1), func(row *datamodel.Object) {
			row.FunctionalKey("Name")
			row.String("Name", source.Name)
			declare(row, source)
		})
	})
}
