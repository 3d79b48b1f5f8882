package declared

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// openRegular refuses a FIFO or a device without blocking on it. The files in
// /proc and /sys are regular.
func openRegular(path string, flags int, mode fs.FileMode) (*os.File, error) {
	file, err := os.OpenFile(path, flags|syscall.O_NONBLOCK|syscall.O_NOCTTY, mode)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, errors.Join(fmt.Errorf("%s is not a regular file", path), err)
	}
	return file, nil
}

// readFile returns enough of a file to show that it is too long.
func readFile(path string) ([]byte, error) {
	file, err := openRegular(path, os.O_RDONLY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxValue+2))
	if len(content) > maxValue+1 {
		return nil, fmt.Errorf("%s holds more than %d bytes", path, maxValue)
	}
	return content, err
}

// writeFile writes in place, as /proc and /sys need. If the power fails halfway,
// the model repeats the write at the next start.
func writeFile(path string, content []byte, private bool) error {
	mode := fs.FileMode(0o644)
	if private {
		mode = 0o600
	}
	file, err := openRegular(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	if _, err = file.Write(content); err == nil {
		if err = file.Sync(); errors.Is(err, syscall.EINVAL) { // /proc has nothing to flush.
			err = nil
		}
	}
	return errors.Join(err, file.Close())
}
