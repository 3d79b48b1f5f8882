package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// TestUpgradeThroughStblab follows docs/lab.md with both built programs.
func TestUpgradeThroughStblab(t *testing.T) {
	acs, image := startBenchACS(t), filepath.Join(t.TempDir(), "firmware 2.0.img")
	key := publishImage(t, image, 1e6)
	b := newBox(t, acs.url, fmt.Sprintf("firmware: {public_key: %q}", key),
		"hooks: {install_firmware: [$DIR/install], reboot: [$DIR/reboot]}")
	writeFile(t, b.path("install"), fmt.Sprintf("#!/bin/sh\nexec cmp \"$1\" %q >&2\n", image))
	writeFile(t, b.path("reboot"), fmt.Sprintf("#!/bin/sh\n: >%q\n", b.path("rebooting")))
	b.start()
	b.awaitLog("BOOTSTRAP", 1)

	var said output
	upgrade := acs.command("upgrade", boxSerial, image)
	upgrade.Stdout, upgrade.Stderr = &said, &said
	must(t, upgrade.Start())
	eventually(t, "the reboot hook", func() bool {
		_, err := os.Stat(b.path("rebooting"))
		return err == nil
	})
	if strings.Contains(said.String(), "done") {
		t.Errorf("the upgrade was called done before the reboot:\n%s", &said)
	}
	b.kill()
	writeFile(t, b.path("version"), "2.0\n")
	b.reboot()
	if err := upgrade.Wait(); err != nil || !strings.HasSuffix(said.String(), "done\n") {
		t.Fatalf("stblab acs upgrade: %v\n%s", err, &said)
	}
	if list, err := acs.command("list").CombinedOutput(); err != nil || !regexp.MustCompile(boxSerial+`.* 2\.0 `).Match(list) {
		t.Errorf("expected the new version in the list: %v\n%s", err, list)
	}
}
