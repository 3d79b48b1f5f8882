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
	"github.com/stbagent/stbagent/internal/testkit/reference"
	"github.com/stbagent/stbagent/lab/acstest"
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

// enterMountNamespace gives the box a mount namespace of its own, and returns
// what runs a script there, in the box's folder.
func (b *box) enterMountNamespace() (shell func(script string)) {
	t := b.t
	reference.Program(t, "nsenter")
	// cat holds the namespace until its input is closed.
	holder := exec.Command(reference.Program(t, "unshare"), "--mount", "--propagation=private", "sh", "-ec", `echo; exec cat`)
	input, err := holder.StdinPipe()
	must(t, err)
	entered, err := holder.StdoutPipe()
	must(t, err)
	must(t, holder.Start())
	t.Cleanup(func() { _, _ = input.Close(), holder.Wait() })
	if _, err := entered.Read(make([]byte, 1)); err != nil {
		reference.Missing(t, "a mount namespace takes root")
	}
	enter := []string{"nsenter", fmt.Sprintf("--mount=/proc/%d/ns/mnt", holder.Process.Pid)}
	b.command = append(enter, b.command...)
	return func(script string) {
		t.Helper()
		if output, err := exec.Command(enter[0], enter[1], "sh", "-ec", `cd "$0"; `+script, b.dir).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", script, err, output)
		}
	}
}

// mountSmallFlash puts the state folder on a tmpfs, and returns the box's shell.
func (b *box) mountSmallFlash() (shell func(script string)) {
	shell = b.enterMountNamespace()
	shell("mkdir state; mount -t tmpfs -o size=64k flash state")
	return shell
}

const (
	fillFlash    = "! head -c 100000 /dev/zero >state/filler"
	makeReadOnly = "mount -o remount,ro state"
	makeWritable = "mount -o remount,rw state"
)

func TestStateFolderThatTakesNothing(t *testing.T) {
	t.Parallel()
	for cause, flash := range map[string]struct{ spoil, mend string }{
		"no space left on device": {fillFlash, "rm state/filler"},
		"read-only file system":   {makeReadOnly, makeWritable},
	} {
		t.Run(cause, func(t *testing.T) {
			acs, url := startACS(t)
			b := newBox(t, url, panelVendor, "hooks: {reboot: [touch, $DIR/rebooting]}")
			shell := b.mountSmallFlash()
			b.provision(acs, "old")
			shell(flash.spoil)

			acs.Queue(setValues(provisioningCode, "new", panel+"Label", strings.Repeat("x", 9000)))
			b.reboot()
			if reply := acs.Next(t).Replies[0]; faultIn(reply) != soap.InternalError || !strings.Contains(fmt.Sprint(reply), cause) {
				t.Errorf("a set that cannot be saved was answered with %v", reply)
			}

			acs.Queue(&soap.Reboot{})
			b.mustCLI("inform")
			expectEqual(t, "answer", acs.Next(t).Replies[0], &soap.RebootResponse{})
			b.awaitFile("rebooting")

			shell(flash.mend)
			acs.Queue(setValues(provisioningCode, "newer"))
			b.reboot()
			expectCode(t, acs.Next(t), "old")
			b.reboot()
			expectCode(t, acs.Next(t), "newer")
		})
		t.Run(cause+" from the first start", func(t *testing.T) {
			acs, url := startACS(t)
			b := newBox(t, url, "state_dir: $DIR/state/agent")
			b.mountSmallFlash()(flash.spoil)
			b.provision(acs, "new")
			expectEqual(t, "fault", faultIn(acs.Sessions()[0].Replies[0]), soap.InternalError)
			b.awaitStatus(cause)
			b.stop()
		})
	}
}

func (b *box) awaitFile(name string) {
	b.t.Helper()
	eventually(b.t, name, func() bool {
		_, err := os.Stat(b.path(name))
		return err == nil
	})
}

func TestFullFlashStillTakesASetting(t *testing.T) {
	t.Parallel()
	acs, url := startACS(t)
	b := newBox(t, url)
	shell := b.mountSmallFlash()
	b.provision(acs, "old")
	shell(fillFlash)
	acs.Queue(setValues(provisioningCode, "new"))
	b.reboot()
	acs.Next(t)
	b.reboot()
	expectCode(t, acs.Next(t), "new")
}

func TestFactoryResetOnAFlashThatTakesNothing(t *testing.T) {
	t.Parallel()
	for name, flash := range map[string]struct{ spoil, hook string }{
		"full":      {"rm state/state.json.spare; " + fillFlash, "true"},
		"read-only": {makeReadOnly, makeWritable + "; rm state/state.json*; " + makeReadOnly},
	} {
		t.Run(name, func(t *testing.T) {
			acs, url := startACS(t)
			b := newBox(t, url, "hooks: {factory_reset: [sh, -ec, 'cd $DIR; echo ran >>hooks; "+flash.hook+"']}")
			shell := b.mountSmallFlash()
			b.provision(acs, "old")
			shell(flash.spoil)
			acs.Queue(&soap.FactoryReset{})
			b.mustCLI("inform")
			expectEqual(t, "answer", acs.Next(t).Replies[0], &soap.FactoryResetResponse{})
			for range 2 {
				session := acs.Next(t)
				expectEvents(t, session, "0 BOOTSTRAP", "1 BOOT")
				expectCode(t, session, "")
				b.reboot()
			}
			shell(`test "$(cat hooks)" = ran`)
		})
	}
}

func TestFlippedBitInTheState(t *testing.T) {
	t.Parallel()
	acs, url := startACS(t)
	b := newBox(t, url)
	b.provision(acs, "kept")
	b.stop()
	good, err := os.ReadFile(b.path("state/state.json"))
	must(t, err)
	writeFile(t, b.path("state/state.json"), strings.Replace(string(good), "kept", "kepu", 1))
	b.reboot()
	expectCode(t, acs.Next(t), "kept")
}

func TestInvalidStoredValueResetsOnlyItself(t *testing.T) {
	t.Parallel()
	acs, url := startACS(t)
	b := newBox(t, url)
	writeFile(t, b.path("state/state.json"), `{"version":1,"model":{"values":{"`+server+`URL":"hutp://acs/","`+
		server+`PeriodicInformInterval":"3&00","`+server+`Username":7,"`+provisioningCode+`":"kept"}}}`)
	acs.Queue(getValues(server+"PeriodicInformInterval", server+"Username"))
	b.start()
	session := acs.Next(t)
	expectCode(t, session, "kept")
	expectEqual(t, "values", valuesIn(session.Replies[0]),
		map[string]string{server + "PeriodicInformInterval": "3600", server + "Username": "00AB12-Box-" + boxSerial})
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
