package main

import (
	"bufio"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent/control"
	"github.com/stbagent/stbagent/agent/status"
)

// clientRun runs one command line against a daemon that gives reply to its
// first request. With no reply, no daemon runs.
func clientRun(t *testing.T, reply string, args ...string) (request, output string, exitCode int) {
	t.Helper()
	socket := control.SocketPath(t.TempDir())
	heard := make(chan string, 2)
	if reply != "" {
		listener, err := net.Listen("unix", socket)
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		go func() {
			if conn, err := listener.Accept(); err == nil {
				defer conn.Close()
				line, _ := bufio.NewReader(conn).ReadString('\n')
				heard <- strings.TrimSpace(line)
				_, _ = io.WriteString(conn, reply)
			}
		}()
	}
	var stdout strings.Builder
	err := runClient(args[0], args[1:], clientEnv{
		stdin:  strings.NewReader("\uFEFFA=two words\r\nB=\n"),
		stdout: &stdout,
		socketPath: func(configFile string) (string, error) {
			request = configFile
			return socket, nil
		},
		resetOffline: func(string) error {
			heard <- "offline"
			return nil
		},
	})
	if len(heard) > 0 {
		request += "|" + <-heard
	}
	return request, stdout.String(), exitStatus(err)
}

func TestClient(t *testing.T) {
	const values = "value string A=x%0AB=%1B\nvalue int C=1\nok\n"
	for _, c := range []struct {
		line, reply, request, output string
		exitCode                     int
	}{
		{"get A --config f C", values, "f|get A C", "A=\"x\\nB=\\x1b\"\nC=1\n", 0},
		{"get --json C", "value int C=1\nok\n", "|get C", `[{"path":"C","type":"int","value":"1"}]` + "\n", 0},
		{"get T. --json", "ok\n", "|get T.", "[]\n", 0},
		{"get A --json", "error unknown A: none\n", "|get A", `{"error":"unknown","message":"A: none"}` + "\n", 1},
		{"get A", "value int A=1\n", "|get A", "", 1},
		{"set A=-1 B=50% --json", "ok\n", "|set A=-1 B=50%25", `{"ok":true}` + "\n", 0},
		{"set -", "ok\n", "|set A=two%20words B=", "", 0},
		{"event -- --json", "ok\n", "|event --json", "", 0},
		{"event --json -- -x", "ok\n", "|event -x", `{"ok":true}` + "\n", 0},
		{"watch", "ok\nchanged A=1\nchanged PIN\n", "|watch", "A=1\nPIN\n", 1},
		{"reset --config=f", "ok\n", "f|reset", "", 0},
		{"reset --config=f", "", "f|offline", "", 0},
		{"reset", "error denied no\n", "|reset", "", 1},
		{"reset --socket testdata/none.sock", "", "", "", 3},
		{"status", "", "", "", 3},
		{"reset now", "", "", "", 2},
		{"set A", "", "", "", 2},
		{"busy", "", "", "", 2},
		{"get A --verbose", "", "", "", 2},
	} {
		request, output, exitCode := clientRun(t, c.reply, strings.Fields(c.line)...)
		if request != c.request || output != c.output || exitCode != c.exitCode {
			t.Errorf("%s: sent %q, printed %q, exit code %d; want %q, %q, %d", c.line, request, output, exitCode, c.request, c.output, c.exitCode)
		}
	}
}

func TestStatusAtAGlance(t *testing.T) {
	now := time.Date(2040, 1, 1, 0, 0, 0, 0, time.UTC)
	got := formatStatus(control.Status{
		Version: "1.0.0", Serial: "S1", Now: now, Reason: "connection refused",
		ACSURL: "https://acs.example.net/", ACSSource: status.FromDHCP,
		LastSession:   &status.LastSession{Time: now.Add(-90 * time.Second), Events: []string{"1 BOOT"}, Error: "connection refused"},
		NextSession:   &status.NextSession{Time: now.Add(7 * time.Second), Reason: "retry"},
		RetryCount:    2,
		PendingEvents: []string{"0 BOOTSTRAP", "1 BOOT"},
		Transfers:     []status.Transfer{{CommandKey: "k\n", FileType: "1 Firmware Upgrade Image", State: "waiting"}},
		StateError:    "state cannot be saved: disk full",
	})
	const want = `Status              not connected: connection refused
State               cannot be saved: disk full
ACS                 https://acs.example.net/, from DHCP
Serial              S1
Last session        1m30s ago, 1 BOOT, failed
Next session        in 7s, retry (retry 2)
Pending events      0 BOOTSTRAP, 1 BOOT
Download            1 Firmware Upgrade Image, key "k\n": waiting
Connection request  not listening
Version             1.0.0
`
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
