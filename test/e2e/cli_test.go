package e2e

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stbagent/stbagent/agent/control"
	"github.com/stbagent/stbagent/agent/status"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/reference"
)

const (
	vendorNote    = "Device.X_00AB12_Note"
	vendorChannel = "Device.X_00AB12_Channel"
	vendorPIN     = "Device.X_00AB12_PIN"
	vendorSection = `vendor: {parameters: [
  {name: ` + vendorNote + `, writable: true, value: factory},
  {name: ` + vendorPIN + `, writable: true, secret: true},
  {name: ` + vendorChannel + `, published: true, type: unsignedInt, value: 0}]}`
)

func (b *box) expectCLI(want string, args ...string) {
	b.t.Helper()
	if got := b.mustCLI(args...); got != want {
		b.t.Fatalf("stbagent %q printed %q, want %q", args, got, want)
	}
}

func (b *box) expectRefusal(exitCode int, want string, args ...string) {
	b.t.Helper()
	var exit *exec.ExitError
	if got, err := b.cli(args...); !errors.As(err, &exit) || exit.ExitCode() != exitCode || !strings.Contains(got, want) {
		b.t.Fatalf("stbagent %q: %v, %q; want exit status %d and %q", args, err, got, exitCode, want)
	}
}

func (b *box) statusOverCLI() (status control.Status) {
	b.t.Helper()
	must(b.t, json.Unmarshal([]byte(b.mustCLI("status", "--json")), &status))
	return status
}

func TestCommandLine(t *testing.T) {
	acs, url := startACS(t)
	// No poll happens during the test, so only a command can cause a notification.
	b := newBox(t, url, vendorSection, "notifications: {poll_interval: 1h}")
	b.expectRefusal(3, "not running", "status")
	notify := &soap.SetParameterAttributes{}
	for _, name := range []string{vendorNote, vendorChannel} {
		notify.ParameterList = append(notify.ParameterList, soap.AttributeChange{Name: name, NotificationChange: true, Notification: 2})
	}
	acs.Queue(notify)
	b.start()
	acs.Next(t)
	eventually(t, "status to say connected", func() bool { return b.statusOverCLI().Connected })
	if s := b.statusOverCLI(); s.Serial != boxSerial || s.ACSURL != url || s.ACSSource != status.FromFile || len(s.PendingEvents) > 0 {
		t.Errorf("status %+v", s)
	}

	for _, c := range [][3]string{{"set", vendorNote, "a=b \"c\" <&> 50%\n電視"}, {"publish", vendorChannel, "7"}} {
		b.expectCLI("", c[0], c[1]+"="+c[2])
		session := acs.Next(t)
		expectEvents(t, session, "4 VALUE CHANGE")
		if got, _ := session.Value(c[1]); got != c[2] {
			t.Errorf("%s: the ACS got %q", c[0], got)
		}
	}
	b.expectRefusal(1, "unsignedInt", "publish", vendorChannel+"=seven")
	b.expectRefusal(1, `"error":"unknown"`, "get", "Device.Colour", "--json")
	b.expectRefusal(1, "X <VENDOR> Name", "event", "1 BOOT")
	b.expectRefusal(2, "PATH=VALUE", "set", vendorNote)

	watcher, err := control.Dial(t.Context(), control.SocketPath(b.path("state")))
	must(t, err)
	defer watcher.Close()
	must(t, watcher.Do(t.Context(), "watch"))
	acs.Queue(setValues(vendorPIN, "1234"))
	b.expectCLI("", "event", "CardRemoved")
	expectEvents(t, acs.Next(t), "X 00AB12 CardRemoved")
	if notice, err := watcher.Next(t.Context()); err != nil || !notice.NameOnly || notice.Changes[0].Path != vendorPIN {
		t.Errorf("the watcher got %+v, %v", notice, err)
	}

	for _, stopped := range []bool{false, true} {
		b.mustCLI("set", vendorNote+"=changed", vendorPIN+"=1")
		if !stopped {
			expectEvents(t, acs.Next(t), "4 VALUE CHANGE")
			b.expectCLI("", "reset")
		} else {
			b.kill()
			b.expectCLI("", "reset")
			b.start()
		}
		if events := acs.Next(t).Events(); len(events) == 0 || events[0] != "0 BOOTSTRAP" {
			t.Errorf("after a reset: %q", events)
		}
		b.expectCLI(vendorNote+"=factory\n", "get", vendorNote)
	}
}

func TestControlGroup(t *testing.T) {
	if os.Geteuid() != 0 {
		reference.Missing(t, "run the tests as root, to act as other users")
	}
	// Other users cannot enter the test's own folders.
	open, err := os.MkdirTemp("", "stbagent-group")
	must(t, err)
	defer os.RemoveAll(open)
	must(t, os.Chmod(open, 0o755))
	binary, err := os.ReadFile(program(t, "stbagent"))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(open, "stbagent"), binary, 0o755))

	acs, url := startACS(t)
	runDir := filepath.Join(open, "run")
	b := newBox(t, url, vendorSection, "control: {group: 60001}", "run_dir: "+runDir)
	b.start()
	acs.Next(t)
	for _, c := range []struct {
		group      uint32
		line, want string
	}{
		{60002, "status", "no permission"},
		{60001, "publish --json " + vendorChannel + "=1", `{"ok":true}`},
		{60001, "status", boxSerial},
		{60001, "get " + server, "PeriodicInformEnable"},
		{60001, "set " + server + "URL=" + url + "/other", "only the agent's own user"},
		{60001, "reset", "only the agent's own user"},
	} {
		command := exec.Command(filepath.Join(open, "stbagent"), append(strings.Fields(c.line), "--socket", control.SocketPath(runDir))...)
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 60000, Gid: c.group}}
		if got, err := command.CombinedOutput(); !strings.Contains(string(got), c.want) || strings.Contains(string(got), url) {
			t.Errorf("group %d, %s: %v, %s", c.group, c.line, err, got)
		}
	}
}
