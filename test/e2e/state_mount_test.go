package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/lab/acstest"
)

// awaitStatus waits until `stbagent status` succeeds and prints text.
func (b *box) awaitStatus(text string) {
	b.t.Helper()
	eventually(b.t, fmt.Sprintf("%q in the status", text), func() bool {
		status, err := b.cli("status")
		return err == nil && strings.Contains(status, text)
	})
}

// lateDisk is a box whose state was made by its home ACS, on a partition that is not mounted yet.
type lateDisk struct {
	*box
	factory, home *acstest.ACS
	shell         func(script string)
}

func newLateDisk(t *testing.T, sections ...string) *lateDisk {
	factory, factoryURL := startACS(t)
	home, homeURL := startACS(t)
	d := &lateDisk{box: newBox(t, factoryURL, "state_dir: $DIR/partition/agent"), factory: factory, home: home}
	factory.Queue(setValues(server+"URL", homeURL, provisioningCode, "kept"))
	d.start()
	factory.Next(t)
	home.Next(t)
	d.awaitLog("msg=session", 2)
	d.stop()

	must(t, os.Mkdir(d.path("data"), 0o700))
	d.configure(factoryURL, append(sections, "state_dir: $DIR/data/agent")...)
	d.shell = d.enterMountNamespace()
	d.newBootID()
	return d
}

func (d *lateDisk) mountAndExpectHome() {
	d.t.Helper()
	d.shell("mount --bind partition data")
	d.home.Queue(setValues(provisioningCode, "newer"))
	session := d.home.Next(d.t)
	expectEvents(d.t, session, "1 BOOT")
	if code, _ := session.Value(provisioningCode); code != "kept" || faultIn(session.Replies[0]) != 0 {
		d.t.Errorf("provisioning code %q, and a set gave %+v", code, session.Replies[0])
	}
	d.awaitStatus("set by the ACS")
	d.shell("test -S data/agent/control.sock; grep -q newer partition/agent/state.json")
}

func TestStateMountIsWaitedFor(t *testing.T) {
	t.Parallel()
	d := newLateDisk(t, "state_mount: $DIR/data")
	d.start()
	d.awaitStatus("/data is not mounted")
	d.expectRefusal(3, "the agent is starting", "get", provisioningCode)
	d.expectRefusal(3, "the agent is starting", "reset")
	d.shell("test ! -e data/agent")
	d.mountAndExpectHome()
	expectEqual(t, "sessions with the factory ACS", len(d.factory.Sessions()), 1)
}

func TestStateThatIsMountedLateIsTakenUp(t *testing.T) {
	t.Parallel()
	d := newLateDisk(t)
	d.start()
	expectEvents(t, d.factory.Next(t), "0 BOOTSTRAP", "1 BOOT")
	d.mountAndExpectHome()

	// The folder beneath the partition has the factory settings, which must not come back.
	d.shell("umount --lazy data")
	d.awaitStatus("/data is not mounted")
	d.shell("mount --bind partition data")
	d.home.Queue(setValues(provisioningCode, "newest"))
	d.mustCLI("inform")
	expectEqual(t, "fault", faultIn(d.home.Next(t).Replies[0]), soap.FaultCode(0))
	expectEqual(t, "sessions with the factory ACS", len(d.factory.Sessions()), 2)
}

func TestEmptyPartitionThatIsMountedLateGetsTheState(t *testing.T) {
	t.Parallel()
	acs, url := startACS(t)
	b := newBox(t, url, "state_dir: $DIR/data/agent")
	shell := b.enterMountNamespace()
	b.provision(acs, "kept")
	shell("mkdir partition; mount --bind partition data")
	b.awaitFile("partition/agent/state.json.spare")
	b.reboot()
	expectCode(t, acs.Next(t), "kept")
}

func TestStatusWhileTheSerialSourceIsSilent(t *testing.T) {
	t.Parallel()
	_, url := startACS(t)
	b := newBox(t, url, `identity: {sources: [{uart: {port: /dev/ptmx, request: 'SN?\r', reply: 'SN=(\w+)\r'}}]}`, "platform: {}")
	b.start()
	b.awaitStatus("waiting for the serial number")
	b.stop()
}
