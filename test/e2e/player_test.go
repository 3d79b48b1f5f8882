package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/reference"
)

const (
	playerOutput = "Device.Services.STBService.1.Components.AudioOutput.1."
	waitForReady = "control: {wait_for_ready: 1h}"
	notConnected = "the box's software is not connected"
)

// awaitTheWaitForReady returns once the agent is up and has nothing to do but wait for the player.
func (b *box) awaitTheWaitForReady() {
	b.t.Helper()
	eventually(b.t, "the wait in the status", func() bool {
		status, _ := b.cli("status")
		return strings.Contains(status, "software is ready sooner")
	})
}

// startExamplePlayer runs the manual's player, and returns what makes it crash.
func (b *box) startExamplePlayer() (crash func()) {
	b.t.Helper()
	compile := exec.Command(reference.Program(b.t, "cc"), "-std=c99", "-Wall", "-Werror", "-o", b.path("player"), "../../docs/examples/player.c")
	if text, err := compile.CombinedOutput(); err != nil {
		b.t.Fatalf("%v\n%s", err, text)
	}
	player := exec.CommandContext(b.t.Context(), b.path("player"), "control.sock")
	player.Dir = b.path("state")
	must(b.t, player.Start())
	eventually(b.t, "a viewer", func() bool { return b.statusOverCLI().Busy })
	return func() {
		must(b.t, player.Process.Kill())
		_ = player.Wait() // It was killed.
		eventually(b.t, "the dead player's hold to end", func() bool { return !b.statusOverCLI().Busy })
	}
}

func TestPlayerInC(t *testing.T) {
	acs, url := startACS(t)
	b := newBox(t, url, waitForReady)
	unmute := setValues(playerOutput+"CancelMute", "1")
	acs.Queue(unmute)
	b.start()
	b.awaitTheWaitForReady()
	crash := b.startExamplePlayer()
	expectEvents(t, acs.Next(t), "0 BOOTSTRAP", "1 BOOT")
	b.expectCLI(playerOutput+"Name=Line out\n", "get", playerOutput+"Name")
	b.expectCLI(playerOutput+"Status=Enabled\n", "get", playerOutput+"Status")

	crash()
	b.expectRefusal(1, "no such parameter", "get", playerOutput+"Status")
	b.expectRefusal(1, notConnected, "set", playerOutput+"CancelMute=1")
	b.expectRefusal(1, "no such parameter", "set", playerOutput+"CancelMut=1")
	acs.Queue(unmute)
	b.mustCLI("inform")
	if fault, _ := acs.Next(t).Replies[0].(*soap.Fault); fault == nil || fault.Code != soap.InternalError || !strings.Contains(fault.Error(), notConnected) {
		t.Errorf("the write was answered with %v", fault)
	}

	defer b.startExamplePlayer()()
	b.expectCLI(playerOutput+"Status=Muted\n", "get", playerOutput+"Status")
	b.mustCLI("set", playerOutput+"CancelMute=1")
	b.expectCLI(playerOutput+"Status=Enabled\n", "get", playerOutput+"Status")
}

func TestPlayerThatIsNeverReady(t *testing.T) {
	acs, url := startACS(t)
	b := newBox(t, url, "control: {wait_for_ready: 200ms}")
	b.start()
	expectEvents(t, acs.Next(t), "0 BOOTSTRAP", "1 BOOT")
	b.awaitLog("has not said that it is ready", 1)
	b.mustCLI("ready")
	b.expectRefusal(2, "tie", "tie")
}
