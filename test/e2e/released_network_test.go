package e2e

import (
	"os"
	"slices"
	"testing"
)

// The released agent could not undo a change, so it must not apply one that is on trial.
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
	b.command = []string{released}
	b.reboot()
	for !slices.Contains(acs.Next(t).Events(), "1 BOOT") {
		continue
	}
	eventually(t, "the value that worked", func() bool {
		content, _ := os.ReadFile(b.path("vlan"))
		return string(content) == "7\n"
	})
}
