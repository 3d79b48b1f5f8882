package e2e

import (
	"crypto/rand"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

// startUnderSystemd starts the agent with a socket in systemd's place, and expects
// it to get ready. The function that it returns waits for some more pings.
func (b *box) startUnderSystemd() (awaitPings func()) {
	address := &net.UnixAddr{Name: "@stbagent-test-" + rand.Text()}
	socket, err := net.ListenUnixgram("unixgram", address)
	must(b.t, err)
	b.t.Cleanup(func() { socket.Close() })
	expect := func(want string) {
		b.t.Helper()
		must(b.t, socket.SetReadDeadline(time.Now().Add(waitLimit)))
		message := make([]byte, 100)
		n, err := socket.Read(message)
		must(b.t, err)
		if string(message[:n]) != want {
			b.t.Fatalf("systemd was told %q, want %q", message[:n], want)
		}
	}
	b.command = append([]string{"env", "NOTIFY_SOCKET=" + address.Name, "WATCHDOG_USEC=60000"}, b.command...)
	b.start()
	expect("READY=1")
	return func() {
		const moreThanASocketQueues = 30
		for range moreThanASocketQueues {
			expect("WATCHDOG=1")
		}
	}
}

func TestSystemdIsPingedWhileTheAgentWaits(t *testing.T) {
	t.Parallel()
	_, url := startACS(t)
	for waitingFor, sections := range map[string][]string{
		"is not mounted":    {"state_dir: $DIR/root/agent", "state_mount: $DIR/root"},
		"the serial number": {`identity: {sources: [{uart: {port: /dev/ptmx, request: 'SN?\r', reply: 'SN=(\w+)\r'}}]}`, "platform: {}"},
	} {
		b := newBox(t, url, sections...)
		awaitPings := b.startUnderSystemd()
		awaitPings()
		b.awaitStatus(waitingFor)
		b.kill()
	}
}

func TestSystemdIsPingedDuringASession(t *testing.T) {
	t.Parallel()
	informed := make(chan struct{}, 1)
	silent := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		informed <- struct{}{}
		<-t.Context().Done()
	}))
	t.Cleanup(silent.Close)
	awaitPings := newBox(t, silent.URL).startUnderSystemd()
	eventually(t, "the Inform", func() bool { return len(informed) > 0 })
	awaitPings()
}
