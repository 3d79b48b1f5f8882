package power

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// doneFileIsMissing reports whether the reset's hook is one that makes a file once it
// has erased everything, and has not made it.
func (s *Service) doneFileIsMissing() bool {
	path := s.deps.Hooks.FactoryResetDone
	if path == "" {
		return false
	}
	_, err := os.Lstat(path)
	return err != nil
}

// removeDoneFile durably removes the file of an earlier reset.
func (s *Service) removeDoneFile() error {
	path := s.deps.Hooks.FactoryResetDone
	if path == "" {
		return nil
	}
	switch err := os.Remove(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}
