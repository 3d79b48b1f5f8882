package e2e

import (
	"testing"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

func TestResetHookThatWipesAReadOnlyFlashAndReboots(t *testing.T) {
	t.Parallel()
	acs, url := startACS(t)
	// The shell stops the agent, as a reboot would, and stays until the agent has gone.
	hook := makeWritable + "; rm state/state.json*; kill $PPID; until [ -e stopped ] || [ ! -e agent.yaml ]; do sleep 0.1; done"
	b := newBox(t, url, "hooks: {factory_reset: [sh, -ec, 'cd $DIR; "+hook+"']}")
	shell := b.mountSmallFlash()
	b.provision(acs, "old")
	shell(makeReadOnly)
	acs.Queue(&soap.FactoryReset{})
	b.mustCLI("inform")
	acs.Next(t)
	b.awaitLog("stbagent stopped", 1)
	b.kill()
	shell("touch stopped; " + makeReadOnly)
	b.reboot()
	expectCode(t, acs.Next(t), "")
}

func TestSocketOutlastsAResetHookThatRemovesItsFolder(t *testing.T) {
	t.Parallel()
	acs, url := startACS(t)
	b := newBox(t, url, "hooks: {factory_reset: [rm, -r, $DIR/state]}")
	b.provision(acs, "old")
	acs.Queue(&soap.FactoryReset{})
	b.mustCLI("inform")
	acs.Next(t)
	expectCode(t, acs.Next(t), "")
	b.awaitFile("state/control.sock")
}
