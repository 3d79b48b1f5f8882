package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// The released agent could not undo a change, so it must not apply one that is on trial.
// Nor must the next upgrade, which may come months later.
func TestARollbackDoesNotApplyAChangeOnTrial(t *testing.T) {
	t.Parallel()
	const vlan = "Device.X_00AB12_VLAN"
	const parameter = "vendor: {parameters: [{name: " + vlan + ", value: 1, writable: true, apply_file: $DIR/vlan, apply_at_start: true"
	released := releasedProgram(t, "stbagent")
	acs, url := startACS(t)
	b := newBox(t, url, parameter+", network: true}]}")
	b.start()
	acs.Next(t)
	b.mustCLI("set", vlan+"=7")
	acs.Queue(setValues(vlan, "99"))
	b.mustCLI("inform")
	acs.Next(t)
	b.awaitLog("applying a network change", 2)
	b.kill()

	must(t, os.Remove(b.path("vlan")))
	b.configure(url, parameter+"}]}")
	current := b.command
	b.command = []string{released}
	b.reboot()
	for !slices.Contains(acs.Next(t).Events(), "1 BOOT") {
		continue
	}
	eventually(t, "the value that worked", func() bool {
		content, _ := os.ReadFile(b.path("vlan"))
		return string(content) == "7\n"
	})

	b.stop()
	b.configure(url, parameter+", network: true}]}")
	b.command = current
	b.reboot()
	b.awaitLog("an older release has run", 1)
	if got := b.mustCLI("get", vlan); !strings.Contains(got, "=7") {
		t.Errorf("after the upgrade: %s", got)
	}
}
