package reference

import (
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

//go:embed schemas
var schemas embed.FS

// ValidateEnvelopes checks SOAP envelopes against the Broadband Forum's CWMP schemas.
func ValidateEnvelopes(t testing.TB, envelopes ...[]byte) {
	t.Helper()
	if err := validate(t, envelopes...); err != nil {
		t.Error(err)
	}
}

func validate(t testing.TB, envelopes ...[]byte) error {
	t.Helper()
	xmllint := exec.Command(Program(t, "xmllint"), "--nonet", "--noout", "--schema", "schemas/cwmp.xsd")
	xmllint.Dir = t.TempDir()
	if err := os.CopyFS(xmllint.Dir, schemas); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"cwmp-1-0.xsd", "cwmp-1-1.xsd", "cwmp-1-2.xsd"} {
		if err := os.Symlink(BBFFile(t, name), filepath.Join(xmllint.Dir, "schemas", name)); err != nil {
			t.Fatal(err)
		}
	}
	if len(envelopes) == 0 {
		t.Fatal("no envelope to validate")
	}
	for i, envelope := range envelopes {
		name := fmt.Sprintf("%d.xml", i)
		if err := os.WriteFile(filepath.Join(xmllint.Dir, name), envelope, 0o600); err != nil {
			t.Fatal(err)
		}
		xmllint.Args = append(xmllint.Args, name)
	}
	if output, err := xmllint.CombinedOutput(); err != nil {
		return fmt.Errorf("schema validation: %w\n%s", err, output)
	}
	return nil
}
