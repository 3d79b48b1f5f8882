package control

import (
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/state"
)

func serveIn(t *testing.T, runDir string, config Config) *fakeAgent {
	t.Helper()
	socket := Listen(runDir, config, slog.New(slog.DiscardHandler))
	if err := socket.OpenFile(); err != nil {
		t.Fatal(err)
	}
	agent, done := newFakeAgent(state.InMemory()), make(chan struct{})
	go func() {
		defer close(done)
		defer socket.Close()
		socket.Serve(t.Context(), agent, func() {})
	}()
	t.Cleanup(func() {
		<-done
		if _, err := Dial(t.Context(), SocketPath(runDir)); err == nil {
			t.Error("the socket outlived the agent")
		}
	})
	return agent
}

func dial(t *testing.T, runDir string) *Client {
	t.Helper()
	client, err := Dial(t.Context(), SocketPath(runDir))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client
}

func TestClientInALongFolder(t *testing.T) {
	runDir := filepath.Join(t.TempDir(), strings.Repeat("long", 50))
	if _, err := Dial(t.Context(), SocketPath(runDir)); !errors.Is(err, ErrNotRunning) {
		t.Fatalf("before the start: %v", err)
	}
	agent := serveIn(t, runDir, Config{})
	client, ctx := dial(t, runDir), t.Context()

	const awkward = " a=b \"c\" 'd' %20 + \\ \t\r\n電視 "
	if err := client.Set(ctx, datamodel.Change{Path: "Device.Note", Value: awkward}); err != nil {
		t.Fatal(err)
	}
	if got, err := client.Get(ctx, "Device.Note"); err != nil || !slices.Equal(got, []Value{{"Device.Note", "string", awkward}}) {
		t.Errorf("got %q, %v", got, err)
	}
	if status, err := client.Status(ctx); err != nil || status.ACSURL != acsURL {
		t.Errorf("the owner's status: %+v, %v", status, err)
	}
	var refusal *Error
	if err := client.Publish(ctx, datamodel.Change{Path: "Device.None"}); !errors.As(err, &refusal) || refusal.Code != Unknown {
		t.Errorf("an unknown name gave %v", err)
	}

	if err := client.Do(ctx, "claim", "Device.Mute"); err != nil {
		t.Fatal(err)
	}
	mute := datamodel.Change{Path: "Device.Mute", Value: "true"}
	result := make(chan error)
	go func() { result <- agent.SetAs(ctx, datamodel.ACS, []datamodel.Request{{Change: mute}}) }()
	notice, err := client.Next(ctx)
	if err = errors.Join(err, client.Answer(notice.WriteID, nil), <-result); err != nil || !slices.Equal(notice.Changes, []datamodel.Change{mute}) {
		t.Errorf("got %+v, %v", notice, err)
	}
}

func TestStaleSocketIsReplacedButALiveOneIsNot(t *testing.T) {
	runDir := t.TempDir()
	stale, err := net.ListenUnix("unix", &net.UnixAddr{Name: SocketPath(runDir)})
	if err != nil {
		t.Fatal(err)
	}
	stale.SetUnlinkOnClose(false)
	stale.Close()
	if _, err := Dial(t.Context(), SocketPath(runDir)); !errors.Is(err, ErrNotRunning) {
		t.Fatalf("a stale socket gave %v", err)
	}
	serveIn(t, runDir, Config{})
	second := Listen(runDir, Config{}, slog.New(slog.DiscardHandler))
	defer second.Close()
	if err := second.OpenFile(); err == nil || !strings.Contains(err.Error(), "another stbagent") {
		t.Fatalf("a second agent got %v", err)
	}
	if err := dial(t, runDir).Do(t.Context(), "inform"); err != nil {
		t.Fatal(err)
	}
}

func TestPermissions(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	for group, want := range map[string][2]os.FileMode{"": {0o700, 0o600}, strconv.Itoa(os.Getgid()): {0o710, 0o660}} {
		runDir := filepath.Join(t.TempDir(), "run")
		serveIn(t, runDir, Config{Group: group})
		for i, path := range []string{runDir, SocketPath(runDir)} {
			if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want[i] {
				t.Errorf("group %q: %s is %v, %v; want %v", group, path, info.Mode(), err, want[i])
			}
		}
	}
	if (Config{Group: "no-such-group"}).Validate() == nil {
		t.Error("an unknown group passed")
	}
}

func TestLimits(t *testing.T) {
	runDir := t.TempDir()
	agent := serveIn(t, runDir, Config{})
	longest := "set Device.Note=" + strings.Repeat("x", MaxLine-len("set Device.Note=\n"))
	for _, c := range []struct{ input, want string }{
		{longest + "\n", "ok\n"},
		{longest + "y\n", "error limit "},
		{"set Device.Note=cut sho", "error usage expected a newline"},
	} {
		client := dial(t, runDir)
		_, err := io.WriteString(client.conn, c.input)
		err = errors.Join(err, client.conn.(*net.UnixConn).CloseWrite())
		if got, _ := io.ReadAll(client.in); err != nil || !strings.HasPrefix(string(got), c.want) {
			t.Errorf("got %q, %v; want %q", got, err, c.want)
		}
	}
	if value, _ := agent.model.Stored("Device.Note"); !strings.HasSuffix(longest, "="+value) {
		t.Error("a refused line was applied")
	}

	runDir = t.TempDir()
	serveIn(t, runDir, Config{})
	for i := range MaxClients + 1 {
		err := dial(t, runDir).Do(t.Context(), "busy")
		if full := i == MaxClients; (err != nil) != full || full && codeOf(err) != Limit {
			t.Fatalf("client %d: %v", i+1, err)
		}
	}
}

func TestGroupCannotCrowdOutTheOwner(t *testing.T) {
	r := newRig(t)
	for range MaxClients - ownerReserve {
		r.connect(false).say("busy").hear("ok")
	}
	extra := &scripted{}
	r.server.admit(t.Context(), extra, false)
	if got := extra.output.String(); !strings.HasPrefix(got, "error limit ") {
		t.Errorf("one more got %q", got)
	}
	r.connect(true).say("inform").hear("ok")
}
