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
)

const maxSourceName = 64

// Source is a log or configuration that a server may ask the box to upload.
type Source struct {
	Name string
	// Description is shown for a configuration, MaximumSize for a log.
	Description string
	MaximumSize uint32
	// Restorable marks the configuration that a download of VendorConfigFile restores.
	Restorable bool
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

// AddConfig adds a configuration after all others, whose numbers it leaves as they
// are. It must be called before Start.
func (s *Service) AddConfig(source Source) { s.configs = append(s.configs, source) }

// Sources lists the rows of VendorLogFile and VendorConfigFile. The caller must not change them.
func (s *Service) Sources() (logs, configs []Source) { return s.logs, s.configs }

// LogFile and ConfigFile, followed by the number of a row, are the file types of uploads (TR-069 A.4.1.5).
const (
	LogFile    = "4 Vendor Log File "
	ConfigFile = "3 Vendor Configuration File "
)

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

// findSource resolves the file type of an upload (TR-069 A.4.1.5).
func (s *Service) findSource(fileType string) (Source, bool) {
	for _, table := range []struct {
		sources []Source
		// first is the deprecated name of row 1, and numbered precedes a row's number.
		first, numbered string
	}{
		{s.configs, "1 Vendor Configuration File", ConfigFile},
		{s.logs, "2 Vendor Log File", LogFile},
	} {
		if fileType == table.first {
			fileType = table.numbered + "1"
		}
		instance, found := strings.CutPrefix(fileType, table.numbered)
		if number, _ := strconv.Atoi(instance); found && number >= 1 && number <= len(table.sources) {
			return table.sources[number-1], true
		}
	}
	return Source{}, false
}
