package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/reference"
)

const (
	unitUUID = "11111111-1111-5111-8111-111111111111"
	// moduleScript runs the unit's file to install it, and waits at a gate to uninstall it.
	moduleScript = `#!/bin/sh
cd "${0%/*}"
case $1 in
list) cat units ;;
install) . "$2" ;;
uninstall) echo uninstall >>runs; cat gate; : >units ;;
esac
`
)

func newModuleBox(t *testing.T, acsURL string) *box {
	needFeatures(t, "modules")
	b := newBox(t, acsURL, "software_modules: {command: [$DIR/packages], verify: none}")
	writeFile(t, b.path("packages"), moduleScript)
	writeFile(t, b.path("units"), "")
	must(t, syscall.Mkfifo(b.path("gate"), 0o600))
	return b
}

// awaitGate returns once the program waits at its gate. Closing the file lets it go on.
func awaitGate(t *testing.T, b *box) (gate *os.File) {
	eventually(t, "the program", func() bool {
		gate, _ = os.OpenFile(b.path("gate"), os.O_WRONLY|syscall.O_NONBLOCK, 0)
		return gate != nil
	})
	return gate
}

func TestModulesThroughStblab(t *testing.T) {
	t.Parallel()
	acs := startBenchACS(t)
	b := newModuleBox(t, acs.url)
	b.start()
	b.awaitLog("BOOTSTRAP", 1)

	writeFile(t, b.path("unit"), "seq 100000; echo "+unitUUID+" guide 1.0 | tee units\n")
	acs.expect("Installed "+unitUUID+" 1.0 Device.SoftwareModules.DeploymentUnit.1.", "module", "install", b.path("unit"))
	writeFile(t, b.path("unit"), "echo 'too old' >&2; exit 83\n")
	said, err := acs.command("module", boxSerial, "update", b.path("unit"), "--uuid", unitUUID).CombinedOutput()
	if err == nil || !strings.Contains(string(said), "9030: the hook failed: exit status 83: too old") {
		t.Errorf("a downgrade gave %v\n%s", err, said)
	}

	var printed output
	uninstall := acs.command("module", boxSerial, "uninstall", unitUUID)
	uninstall.Stdout = &printed
	must(t, uninstall.Start())
	gate := awaitGate(t, b)
	b.kill()
	b.start()
	eventually(t, "the agent", func() bool { status, _ := b.cli("status"); return strings.Contains(status, "applying") })
	must(t, gate.Close())
	must(t, uninstall.Wait())
	if runs, _ := os.ReadFile(b.path("runs")); string(runs) != "uninstall\n" || !strings.Contains(printed.String(), "Uninstalled "+unitUUID) {
		t.Errorf("the program ran as %q, and stblab printed %s", runs, &printed)
	}
}

func TestRollbackLeavesOrdersAndReportsAlone(t *testing.T) {
	t.Parallel()
	acs, url := startACS(t)
	b := newModuleBox(t, url)
	current := b.command
	writeFile(t, b.path("units"), unitUUID+" guide 1.0\n")
	acs.Queue(&soap.ChangeDUState{CommandKey: "k", Operations: []soap.Operation{{Type: soap.UninstallOperation, UUID: unitUUID}}})
	b.start()
	acs.Next(t)
	gate := awaitGate(t, b)
	b.mustCLI("transferred", "after_reboot=true", "url=dvb://233a.1004.1044")
	b.kill()
	must(t, gate.Close())

	b.configure(url)
	b.command = []string{releasedProgram(t, "stbagent")}
	acs.Queue(setValues(server+"Username", "stored by the release"))
	b.reboot()
	session := acs.Next(t)
	expectEvents(t, session, "1 BOOT")
	if len(session.Requests) > 0 || session.Err != nil {
		t.Errorf("the release sent %v: %v", session.Requests, session.Err)
	}
	b.awaitLog("msg=session", 2)
	b.stop()

	b.configure(url, "software_modules: {command: [$DIR/packages], verify: none}")
	b.command = current
	b.reboot()
	reports := map[string]int{}
	for reports["DUStateChangeComplete"] == 0 {
		session := acs.Next(t)
		reference.ValidateEnvelopes(t, session.Envelopes...)
		for _, request := range session.Requests {
			reports[request.Method()]++
		}
	}
	expectEqual(t, "the reports", reports, map[string]int{"GetRPCMethods": 1, "AutonomousTransferComplete": 1, "DUStateChangeComplete": 1})
	if runs, _ := os.ReadFile(b.path("runs")); string(runs) != "uninstall\n" {
		t.Errorf("the program ran as %q", runs)
	}
}

func TestBoxWithoutAProgramAnnouncesModulesAndRefusesThem(t *testing.T) {
	t.Parallel()
	needFeatures(t, "modules")
	acs := startBenchACS(t)
	b := newBox(t, acs.url, "")
	b.start()
	b.awaitLog("BOOTSTRAP", 1)
	acs.expect("0", "get", "Device.SoftwareModules.DeploymentUnitNumberOfEntries")
	said, _ := acs.command("module", boxSerial, "uninstall", unitUUID).CombinedOutput()
	if !strings.Contains(string(said), "9001") || !strings.Contains(string(said), "software_modules.command is not set") {
		t.Errorf("the order gave %s", said)
	}
}
