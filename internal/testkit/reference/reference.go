// Package reference gives tests the files and programs that the repository does
// not hold. A test that lacks one is skipped, except in CI, where it fails.
package reference

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// FolderVariable names the folder that holds bbf/ and acs-captures/.
const FolderVariable = "STBAGENT_TEST_REFERENCE"

// Missing skips the test for the given reason, or fails it in CI.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI must not skip this test: "+format, args...)
	}
	t.Skipf(format, args...)
}

// Path returns the name of a file in the reference folder.
func Path(t testing.TB, elements ...string) string {
	t.Helper()
	folder := os.Getenv(FolderVariable)
	if folder == "" {
		Missing(t, "set %s to the folder with the Broadband Forum files and ACS captures", FolderVariable)
	}
	return filepath.Join(append([]string{folder}, elements...)...)
}

// Program returns the path of an installed program.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "%s is not installed", name)
	}
	return path
}

// ValidateEnvelopes checks SOAP envelopes against the CWMP schemas.
func ValidateEnvelopes(t testing.TB, envelopes ...[]byte) {
	t.Helper()
	validator := Path(t, "bbf", "validate-cwmp")
	Program(t, "xmllint")
	if len(envelopes) == 0 {
		t.Fatal("no envelope to validate")
	}
	folder, args := t.TempDir(), []string{validator}
	for i, envelope := range envelopes {
		file := filepath.Join(folder, fmt.Sprintf("%d.xml", i))
		if err := os.WriteFile(file, envelope, 0o600); err != nil {
			t.Fatal(err)
		}
		args = append(args, file)
	}
	if output, err := exec.Command("sh", args...).CombinedOutput(); err != nil {
		t.Errorf("schema validation: %v\n%s", err, output)
	}
}
