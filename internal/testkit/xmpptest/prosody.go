package xmpptest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/internal/testkit/reference"
)

// Prosody is the files of a real server, which can be started more than once.
type Prosody struct {
	t      testing.TB
	folder string
	domain string
}

// NewProsody sets up a server for domain that listens at addresses. settings are more lines of its configuration.
func NewProsody(t testing.TB, domain string, certificate Certificate, addresses []string, port int, settings ...string) *Prosody {
	t.Helper()
	reference.Program(t, "prosody")
	p := &Prosody{t: t, folder: t.TempDir(), domain: domain}
	p.write("server.crt", string(certificate.Public))
	p.write("server.key", string(certificate.Key))
	p.write("prosody.cfg.lua", fmt.Sprintf(`run_as_root = true
data_path = %[1]q
certificates = %[1]q
log = {info = %[1]q .. "/log"}
interfaces = {"%[2]s"}
c2s_ports = {%[3]d}
modules_enabled = {"saslauth", "tls"}
modules_disabled = {"s2s", "s2s_auth_certs", "offline"}
authentication = "internal_plain"
ssl = {certificate = %[1]q .. "/server.crt", key = %[1]q .. "/server.key"}
%[4]s
VirtualHost %[5]q
`, p.folder, strings.Join(addresses, `", "`), port, strings.Join(settings, "\n"), domain))
	return p
}

func (p *Prosody) write(name, content string) {
	p.t.Helper()
	path := filepath.Join(p.folder, name)
	must(p.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(p.t, os.WriteFile(path, []byte(content), 0o600))
}

// Register adds an account whose name has only letters and digits. It writes the
// file that prosodyctl would, which takes that program a tenth of a second.
func (p *Prosody) Register(username, password string) {
	p.t.Helper()
	host := strings.ReplaceAll(p.domain, ".", "%2e")
	p.write(filepath.Join(host, "accounts", username+".dat"), fmt.Sprintf("return {password = %q};\n", password))
}

// Start has start run the server, and returns once it listens.
func (p *Prosody) Start(start func(*exec.Cmd)) (process *os.Process) {
	p.t.Helper()
	p.write("log", "")
	command := exec.Command(reference.Program(p.t, "prosody"), "--config", filepath.Join(p.folder, "prosody.cfg.lua"), "-F")
	start(command)
	for deadline := time.Now().Add(time.Minute); !strings.Contains(p.Log(), "Activated service 'c2s' on ["); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("Prosody has not started:\n%s", p.Log())
		}
	}
	return command.Process
}

// Log is that of the last start.
func (p *Prosody) Log() string {
	text, _ := os.ReadFile(filepath.Join(p.folder, "log")) // It may not be there yet.
	return string(text)
}
