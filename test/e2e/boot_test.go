package e2e

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/reference"
	"github.com/stbagent/stbagent/lab/acstest"
)

const server = "Device.ManagementServer."

func TestBootRestartAndReboot(t *testing.T) {
	acs, url := startACS(t)
	b := newBox(t, url)
	acs.Queue(setValues(server+"PeriodicInformEnable", "1", server+"PeriodicInformInterval", "1"))
	b.start()
	first := acs.Next(t)
	expectEvents(t, first, "0 BOOTSTRAP", "1 BOOT")
	if want := (soap.DeviceID{Manufacturer: "Acme", OUI: "00AB12", ProductClass: "Box", SerialNumber: boxSerial}); first.Inform.DeviceID != want {
		t.Errorf("identity %+v", first.Inform.DeviceID)
	}
	if address, _ := first.Value(server + "ConnectionRequestURL"); !strings.HasPrefix(address, "http://127.0.0.1:") {
		t.Errorf("connection request URL %q", address)
	}
	b.awaitLog("msg=session", 1)
	saved, err := os.Stat(b.path("state/state.json"))
	must(t, err)
	expectEvents(t, acs.Next(t), "2 PERIODIC")
	b.awaitLog("msg=session", 2)
	b.stop()

	b.start()
	expectEvents(t, acs.Next(t), "2 PERIODIC")
	b.awaitLog("msg=session", 3)
	if now, err := os.Stat(b.path("state/state.json")); err != nil || !now.ModTime().Equal(saved.ModTime()) {
		t.Errorf("periodic sessions and a restart wrote the state (%v)", err)
	}
	if text, err := b.cli("run"); err == nil || !strings.Contains(text, "another stbagent") {
		t.Errorf("a second agent on the folder: %v, %s", err, text)
	}

	writeFile(t, b.path("version"), "2.0\n")
	b.reboot()
	expectEvents(t, acs.Next(t), "1 BOOT", "4 VALUE CHANGE")
}

func TestNoIdentityNamesTheSources(t *testing.T) {
	b := newBox(t, "http://127.0.0.1:1/")
	writeFile(t, b.path("root/proc/device-tree/serial-number"), "0000000000000000\x00")
	for _, command := range []string{"run", "check"} {
		text, err := b.cli(command)
		if err == nil || !strings.Contains(text, "no serial number") || !strings.Contains(text, "cpuinfo") {
			t.Errorf("%s: %v, %s", command, err, text)
		}
	}
}

func TestSecretsStayOutOfCheckAndTrace(t *testing.T) {
	acs, url := startACS(t)
	acs.Password = "factory-secret"
	b := newBox(t, url, "acs: {url: '"+url+"', password: factory-secret}", "log: {trace: true, level: debug}")
	acs.Queue(setValues(server+"ConnectionRequestPassword", "pushed-secret", server+"PeriodicInformInterval", "777"))
	b.start()
	if session := acs.Next(t); session.Username != "00AB12-Box-"+boxSerial {
		t.Errorf("user name %q", session.Username)
	}
	b.awaitLog("msg=session", 1)
	checked, _ := b.cli("check") // It objects to a temporary folder that is in memory.
	for _, want := range []string{boxSerial, "device_tree", "127.0.0.1", "777"} {
		if !strings.Contains(checked, want) {
			t.Errorf("check does not show %q:\n%s", want, checked)
		}
	}
	if all := checked + b.log.String() + b.mustCLI("get", "Device.") + b.mustCLI("status"); strings.Contains(all, "-secret") || !strings.Contains(all, "SetParameterValues") {
		t.Errorf("expected a trace and no secret in:\n%s", all)
	}
}

func TestTLSIsVerified(t *testing.T) {
	acs := new(acstest.ACS)
	secure := httptest.NewUnstartedServer(acs)
	secure.TLS = &tls.Config{MinVersion: tls.VersionTLS12}
	secure.StartTLS()
	defer secure.Close()
	b := newBox(t, secure.URL)
	b.start()
	b.awaitLog("certificate", 1)
	b.stop()
	if len(acs.Sessions()) > 0 {
		t.Fatal("the agent informed an ACS that it cannot trust")
	}
	writeFile(t, b.path("ca.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
	b.configure("", "acs: {url: '"+secure.URL+"', ca_file: $DIR/ca.pem}")
	b.start()
	session := acs.Next(t)
	expectEvents(t, session, "0 BOOTSTRAP", "1 BOOT")
	if session.Inform.RetryCount != 1 {
		t.Errorf("retry count %d", session.Inform.RetryCount)
	}
}

func TestIPv6(t *testing.T) {
	listener, err := net.Listen("tcp", "[::1]:0")
	if err != nil {
		reference.Missing(t, "no IPv6 loopback: %v", err)
	}
	acs := new(acstest.ACS)
	v6 := httptest.NewUnstartedServer(acs)
	must(t, v6.Listener.Close())
	v6.Listener = listener
	v6.Start()
	defer v6.Close()
	newBox(t, v6.URL, "connection_request: {listen: ':7547'}").start()
	if address, _ := acs.Next(t).Value(server + "ConnectionRequestURL"); !strings.HasPrefix(address, "http://[::1]:7547/") {
		t.Errorf("connection request URL %q", address)
	}
}

func TestHangUpIsIgnoredButNotByHooks(t *testing.T) {
	acs, url := startACS(t)
	b := newBox(t, url, "hooks: {reboot: [sh, -c, 'grep SigIgn /proc/self/status >$DIR/draft; mv $DIR/draft $DIR/ignored']}")
	b.start()
	acs.Next(t)
	must(t, b.process.Process.Signal(syscall.SIGHUP))
	acs.Queue(&soap.Reboot{})
	b.mustCLI("inform")
	var line []byte
	eventually(t, "the hook", func() bool { line, _ = os.ReadFile(b.path("ignored")); return line != nil })
	var mask uint64
	_, err := fmt.Sscanf(string(line), "SigIgn: %x", &mask)
	if err != nil || mask&(1<<(syscall.SIGHUP-1)|1<<(syscall.SIGPIPE-1)) != 0 {
		t.Errorf("the hook has %q (%v)", line, err)
	}
	b.stop()
}

func TestTerminationDuringASession(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer silent.Close()
	b := newBox(t, "http://"+silent.Addr().String())
	b.start()
	call, err := silent.Accept()
	must(t, err)
	defer call.Close()
	b.stop()
	if log := b.log.String(); !strings.Contains(log, "stbagent stopped") {
		t.Errorf("the agent did not stop by itself:\n%s", log)
	}
}
