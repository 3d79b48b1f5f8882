package genieacs

import (
	"crypto/rand"
	"crypto/sha256"
	_ "embed" // for the extension
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

//go:embed ext/stbagent.js
var extension []byte

// installExtension writes the extension, and makes its key at the first use. It
// returns the key's ID, which must be keyInUse unless that is empty.
func installExtension(folder, keyInUse string) (keyID string, err error) {
	keyFile := filepath.Join(folder, "stbagent.key")
	content, err := os.ReadFile(keyFile)
	if errors.Is(err, os.ErrNotExist) && keyInUse == "" {
		content = []byte(rand.Text() + rand.Text() + "\n")
		err = replaceFile(keyFile, content, 0o600)
	}
	if err != nil {
		return "", fmt.Errorf("the key for the boxes' passwords: %w", err)
	}
	key := strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff"))
	if key == "" {
		return "", fmt.Errorf("%s is empty", keyFile)
	}
	keyID = fmt.Sprintf("%x", sha256.Sum256([]byte(key)))
	if keyInUse != "" && keyID != keyInUse {
		return "", fmt.Errorf("%s is not the key that the boxes' passwords come from; restore that one", keyFile)
	}
	// GenieACS must be able to read it even if another user has replaced it.
	return keyID, replaceFile(filepath.Join(folder, "stbagent.js"), extension, 0o644)
}

// replaceFile never lets GenieACS see a part of the file.
func replaceFile(path string, content []byte, mode os.FileMode) error {
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path))
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(content)
	if err := errors.Join(err, file.Chmod(mode), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
