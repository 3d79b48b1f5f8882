// Package linux reads a real box through /proc, /sys, /dev and /etc.
package linux

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unicode"
)

// maxFileSize bounds what is read of one file, which may be a whole partition.
const maxFileSize = 256 << 10

// Root is the folder that built-in look-ups start from: "/" on a box, a fixture
// tree in a test. The empty Root takes names as they are.
type Root string

// Path returns where the named file is.
func (r Root) Path(elements ...string) string {
	return filepath.Join(string(r), filepath.Join(elements...))
}

// Read returns the first 256 kB of a file.
func (r Root) Read(elements ...string) ([]byte, error) {
	file, err := os.Open(r.Path(elements...))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxFileSize))
}

// Text returns a file without the space and NULs around it.
func (r Root) Text(elements ...string) (string, error) {
	content, err := r.Read(elements...)
	return trimPadding(string(content)), err
}

// Int returns the decimal number that a file holds.
func (r Root) Int(elements ...string) (int64, error) {
	text, err := r.Text(elements...)
	if err != nil {
		return 0, err
	}
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", r.Path(elements...), err)
	}
	return number, nil
}

// List returns the sorted names in a folder, or none if it cannot be read.
func (r Root) List(elements ...string) []string {
	names, _ := r.readNames(elements...)
	return names
}

func (r Root) readNames(elements ...string) ([]string, error) {
	folder, err := os.OpenFile(r.Path(elements...), os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	names, err := folder.Readdirnames(0)
	slices.Sort(names)
	return names, err
}

// Exists reports whether the named file is there.
func (r Root) Exists(elements ...string) bool {
	_, err := os.Stat(r.Path(elements...))
	return err == nil
}

func trimPadding(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return r == 0 || r == '\uFEFF' || unicode.IsSpace(r) })
}
