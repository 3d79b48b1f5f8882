package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/lab/acstest"
	"github.com/stbagent/stbagent/lab/reference"
)

const provisioningCode = "Device.DeviceInfo.ProvisioningCode"

// provision starts the agent and sees a session through that stores a setting.
func (b *box) provision(acs *acstest.ACS, code string) {
	b.t.Helper()
	acs.Queue(setValues(provisioningCode, code))
	b.start()
	expectEvents(b.t, acs.Next(b.t), "0 BOOTSTRAP", "1 BOOT")
	b.awaitLog("msg=session", 1)
}

func expectCode(t *testing.T, session acstest.Session, want string) {
	t.Helper()
	if got, _ := session.Value(provisioningCode); got != want {
		t.Errorf("provisioning code %q, want %q", got, want)
	}
}

func TestDamagedState(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func([]byte) []byte{
		"cut short":    func(good []byte) []byte { return good[:len(good)/2] },
		"empty":        func([]byte) []byte { return []byte{} },
		"erased flash": func(good []byte) []byte { return bytes.Repeat([]byte{0xff}, len(good)) },
		"other JSON":   func([]byte) []byte { return []byte(`{"model": []}`) },
	} {
		t.Run(name, func(t *testing.T) {
			acs, url := startACS(t)
			b := newBox(t, url)
			b.provision(acs, "kept")
			b.stop()
			good, err := os.ReadFile(b.path("state/state.json"))
			must(t, err)
			writeFile(t, b.path("state/state.json"), string(spoil(good)))
			b.reboot()
			session := acs.Next(t)
			expectCode(t, session, "kept")
			if slices.Contains(session.Events(), "0 BOOTSTRAP") {
				t.Error("the box forgot that it is registered")
			}
			b.awaitLog("damaged and was set aside", 1)
			b.awaitLog("restored from its last good copy", 1)
			aside, err := os.ReadFile(b.path("state/state.json.damaged"))
			must(t, err)
			expectEqual(t, "the file set aside", aside, spoil(good))
			b.stop()

			writeFile(t, b.path("state/state.json"), string(spoil(good)))
			writeFile(t, b.path("state/state.json.spare"), string(spoil(good)))
			b.reboot()
			session = acs.Next(t)
			expectEvents(t, session, "0 BOOTSTRAP", "1 BOOT")
			expectCode(t, session, "")
		})
	}
}

// mountSmallFlash puts the state folder on a tmpfs in a mount namespace of its
// own, and returns what runs a script in that folder.
func (b *box) mountSmallFlash() (inFolder func(script string)) {
	t := b.t
	reference.Program(t, "nsenter")
	must(t, os.Mkdir(b.path("state"), 0o700))
	// cat holds the namespace until its input is closed.
	holder := exec.Command(reference.Program(t, "unshare"), "--mount", "--propagation=private",
		"sh", "-ec", `mount -t tmpfs -o size=64k flash "$0"; echo; exec cat`, b.path("state"))
	input, err := holder.StdinPipe()
	must(t, err)
	mounted, err := holder.StdoutPipe()
	must(t, err)
	must(t, holder.Start())
	t.Cleanup(func() { _, _ = input.Close(), holder.Wait() })
	if _, err := mounted.Read(make([]byte, 1)); err != nil {
		reference.Missing(t, "a mount namespace takes root")
	}
	enter := []string{"nsenter", fmt.Sprintf("--mount=/proc/%d/ns/mnt", holder.Process.Pid)}
	b.command = append(enter, b.command...)
	return func(script string) {
		t.Helper()
		if output, err := exec.Command(enter[0], enter[1], "sh", "-ec", `cd "$0"; `+script, b.path("state")).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", script, err, output)
		}
	}
}

func TestStateFolderThatTakesNothing(t *testing.T) {
	t.Parallel()
	for cause, flash := range map[string]struct{ spoil, mend string }{
		"no space left on device": {"! head -c 100000 /dev/zero >filler", "rm filler"},
		"read-only file system":   {`mount -o remount,ro "$0"`, `mount -o remount,rw "$0"`},
	} {
		t.Run(cause, func(t *testing.T) {
			acs, url := startACS(t)
			b := newBox(t, url, "run_dir: $DIR/run", "hooks: {reboot: ['true']}")
			inFolder := b.mountSmallFlash()
			b.provision(acs, "old")
			inFolder(flash.spoil)

			acs.Queue(setValues(provisioningCode, "new"), &soap.ScheduleInform{DelaySeconds: 1}, &soap.Reboot{})
			b.reboot()
			for i, reply := range acs.Next(t).Replies {
				if faultIn(reply) != soap.InternalError {
					t.Errorf("request %d, which cannot be made durable, was answered with %+v", i, reply)
				}
			}
			if status := b.mustCLI("status"); !strings.Contains(status, cause) {
				t.Errorf("the status does not name the cause:\n%s", status)
			}

			inFolder(flash.mend)
			acs.Queue(setValues(provisioningCode, "newer"))
			b.mustCLI("inform")
			session := acs.Next(t)
			expectEvents(t, session, "X 00AB12 Inform")
			expectCode(t, session, "old")
			b.reboot()
			expectCode(t, acs.Next(t), "newer")
		})
		t.Run(cause+" from the first start", func(t *testing.T) {
			acs, url := startACS(t)
			b := newBox(t, url, "state_dir: $DIR/state/agent")
			b.mountSmallFlash()(flash.spoil)
			b.provision(acs, "new")
			expectEqual(t, "fault", faultIn(acs.Sessions()[0].Replies[0]), soap.InternalError)
			b.stop()
		})
	}
}

func TestTwoAgentsOnOneStateFolder(t *testing.T) {
	t.Parallel()
	acs, url := startACS(t)
	first := newBox(t, url, "run_dir: $DIR/run")
	first.provision(acs, "kept")
	second := newBox(t, url, "run_dir: $DIR/run", "state_dir: "+first.path("state"))
	for _, command := range []string{"run", "reset"} {
		if text, err := second.cli(command); err == nil || !strings.Contains(text, "another stbagent is using this state folder") {
			t.Errorf("%s: %v, %s", command, err, text)
		}
	}
	first.kill()
	second.start()
	expectCode(t, acs.Next(t), "kept")
}
