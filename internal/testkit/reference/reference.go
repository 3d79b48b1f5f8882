// Package reference gives tests the files and programs that the repository does
// not hold. A test that lacks one is skipped, except in CI, where it fails.
package reference

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// The variables that name folders. Tests run in their package's folder, so the paths must be absolute.
const (
	// bbfVariable names a folder of files from https://cwmp-data-models.broadband-forum.org/.
	bbfVariable = "STBAGENT_TEST_BBF"
	// referenceVariable names a folder that holds acs-captures/, and bbf/ as the default for bbfVariable.
	referenceVariable = "STBAGENT_TEST_REFERENCE"
)

// Missing skips the test, or fails it in CI. The message should say what would
// let the test run, since `make test` groups skipped tests by it.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI must not skip this test: "+format, args...)
	}
	t.Skipf(format, args...)
}

// BBFFile returns the path of one of the Broadband Forum's schemas or data models.
func BBFFile(t testing.TB, name string) string {
	t.Helper()
	return forumFile(t, "https://cwmp-data-models.broadband-forum.org/", name)
}

// forumFile takes the address at which the Forum publishes the file.
func forumFile(t testing.TB, source, name string) string {
	t.Helper()
	folder := os.Getenv(bbfVariable)
	if parent := os.Getenv(referenceVariable); folder == "" && parent != "" {
		folder = filepath.Join(parent, "bbf")
	}
	path := filepath.Join(folder, name)
	if !filepath.IsAbs(path) || !exists(path) {
		Missing(t, "set %s to the absolute path of a folder with %s%s", bbfVariable, source, name)
	}
	return path
}

// Capture returns the path of a message that was recorded from GenieACS. The name may be a pattern.
func Capture(t testing.TB, name string) string {
	t.Helper()
	const captures = "acs-captures/genieacs-1.2.16"
	folder := filepath.Join(os.Getenv(referenceVariable), captures)
	if !filepath.IsAbs(folder) || !exists(folder) {
		Missing(t, "set %s to the absolute path of a folder with recorded GenieACS traffic in %s", referenceVariable, captures)
	}
	return filepath.Join(folder, name)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Program returns the path of an installed program.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "install %s", name)
	}
	return path
}

// DependOn makes Go's test cache notice changes in files and folders that only
// a child process reads. The cache knows only of what the test itself opens.
func DependOn(t testing.TB, paths ...string) {
	t.Helper()
	for _, path := range paths {
		if err := filepath.WalkDir(path, func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			t.Fatal(err)
		}
	}
}
