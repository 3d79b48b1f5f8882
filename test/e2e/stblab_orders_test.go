package e2e

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// benchACS is a running `stblab acs`.
type benchACS struct {
	t                    *testing.T
	ctx                  context.Context
	program, socket, url string
}

func startBenchACS(t *testing.T) *benchACS {
	acs := &benchACS{t: t, program: program(t, "stblab"), socket: filepath.Join(t.TempDir(), "acs.sock")}
	program(t, "stbagent") // The build must not count towards the time limit.
	ctx, cancel := context.WithTimeout(t.Context(), 4*waitLimit)
	t.Cleanup(cancel)
	acs.ctx = ctx
	process := acs.command("--listen", "127.0.0.1:0", "--quiet")
	printed, err := process.StdoutPipe()
	must(t, err)
	must(t, process.Start())
	t.Cleanup(func() { _ = process.Wait() }) // It is killed when ctx ends.
	url, err := bufio.NewReader(printed).ReadString('\n')
	must(t, err)
	acs.url = strings.TrimSpace(url)
	return acs
}

func (a *benchACS) command(args ...string) *exec.Cmd {
	return exec.CommandContext(a.ctx, a.program, append(append([]string{"acs"}, args...), "--control", a.socket)...)
}

// expect orders something of the box, and looks for a text in what is printed.
func (a *benchACS) expect(want, verb string, args ...string) string {
	a.t.Helper()
	text, err := a.command(append([]string{verb, boxSerial}, args...)...).CombinedOutput()
	if !strings.Contains(string(text), want) || (err != nil) != strings.HasPrefix(want, "fault") {
		a.t.Fatalf("stblab acs %s %q: %v; want %q in:\n%s", verb, args, err, want, text)
	}
	return string(text)
}

func TestStblabOrdersEveryRPC(t *testing.T) {
	needFeatures(t, "modules")
	const user, table = "Device.ManagementServer.STUNUsername", "Device.X_00AB12_Favourite"
	acs, folder := startBenchACS(t), t.TempDir()
	image, log := filepath.Join(folder, "2.0.img"), filepath.Join(folder, "box.log")
	b := newBox(t, acs.url, fmt.Sprintf("firmware: {public_key: %q}", publishImage(t, image, 1e3)), "log: {trace: true}",
		"connection_request: {listen: '127.0.0.1:0', password: factory}",
		"software_modules: {command: ['true']}",
		"hooks: {install_firmware: ['false'], reboot: [touch, $DIR/rebooted], factory_reset: ['true']}",
		"vendor: {objects: [{name: '"+table+".{i}.', max_rows: 4}], parameters: [{name: '"+table+".{i}.Name', writable: true}]}")
	b.start()
	b.awaitLog(`msg=session events="0 BOOTSTRAP`, 1)

	methods := acs.expect("ScheduleDownload\n", "methods")
	acs.expect(user+" (writable)\n", "names", "Device.ManagementServer.", "--next-level")
	acs.expect("done", "set", user+"=a<b")
	acs.expect(user+" = a<b\n", "get", user)
	acs.expect("done", "notify", user, "--level", "passive")
	acs.expect("done", "access", user, "--list", "")
	acs.expect(user+" notify=passive access=\n", "attributes", user)
	acs.expect("done", "access", user)
	acs.expect(`"Subscriber"`, "attributes", user, "--json")
	acs.expect("1\n", "add", table)
	acs.expect("done", "delete", table+".1.")
	acs.expect("fault 9005", "delete", table+".1")
	acs.expect("done", "schedule-inform", "1")
	b.awaitLog("M ScheduleInform", 1)

	acs.expect("done", "upload", log)
	if content, err := os.ReadFile(log); err != nil || !strings.Contains(string(content), "msg=") {
		t.Errorf("the uploaded log: %v\n%s", err, content)
	}
	acs.expect("fault 9010", "download", "1 Firmware Upgrade Image", image)
	acs.expect("done", "upgrade", image, "--window", "1h-2h,idle", "--window", "3h-4h", "--key", "tonight", "--no-wait")
	acs.expect("tonight  waiting  download", "transfers")
	acs.expect("done", "cancel", "tonight")
	acs.expect("[]", "transfers", "--json")
	acs.expect("fault 9028", "module", "uninstall", unitUUID)

	acs.expect("done", "factory-reset")
	b.awaitLog(`msg=session events="0 BOOTSTRAP`, 2)
	acs.expect("done", "reboot")
	eventually(t, "the reboot hook", func() bool { return os.Remove(b.path("rebooted")) == nil })

	for method := range strings.FieldsSeq(methods) {
		if !strings.Contains(b.log.String(), "<cwmp:"+method+"Response") {
			t.Errorf("the agent has %s, and no command ordered it", method)
		}
	}
}
