package control

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent/autonomous"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/external"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/agent/status"
)

const acsURL = "https://acs.example.net/cwmp"

// fakeAgent has a real model and published values, and notes the other calls.
type fakeAgent struct {
	model    *datamodel.Model
	external external.Values
	served   atomic.Int32

	mu    sync.Mutex
	calls []string
}

func newFakeAgent(store *state.Store) *fakeAgent {
	a := &fakeAgent{}
	a.model = datamodel.New(store, func(device *datamodel.Object) {
		device.Setting("Note", datamodel.Spec{}, "", nil)
		device.Setting("PIN", datamodel.Spec{Secret: true}, "", nil)
		a.external.Writable(device, "Mute", datamodel.Spec{Type: datamodel.Boolean}, "false")
		device.Object("BulkData", func(o *datamodel.Object) { o.Setting("URL", datamodel.Spec{}, "https://collector.example.net", nil) })
		device.Object("ManagementServer", func(o *datamodel.Object) {
			o.Setting("URL", datamodel.Spec{}, acsURL, nil)
			o.Setting("Username", datamodel.Spec{}, "box", nil)
			o.Setting("PeriodicInformInterval", datamodel.Spec{Type: datamodel.UnsignedInt}, "60", nil)
		})
		device.StoredTable("List", datamodel.TableSpec{MaxRows: 1}, func(*datamodel.Object, uint32) {})
	})
	a.model.Subscribe(func(update datamodel.Update) {
		if update.Kind == datamodel.ValuesPublished {
			_ = a.note("published", update.Paths())
		}
	})
	return a
}

func (a *fakeAgent) note(args ...any) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.calls = append(a.calls, strings.TrimSpace(fmt.Sprintln(args...)))
	return nil
}

func (a *fakeAgent) expectCalls(t *testing.T, want string) {
	t.Helper()
	a.mu.Lock()
	defer a.mu.Unlock()
	if got := strings.Join(a.calls, "; "); got != want {
		t.Fatalf("calls: got %q, want %q", got, want)
	}
	a.calls = nil
}

func (a *fakeAgent) Model() *datamodel.Model      { return a.model }
func (a *fakeAgent) External() *external.Values   { return &a.external }
func (a *fakeAgent) Inform() error                { return a.note("inform") }
func (a *fakeAgent) RaiseEvent(code string) error { return a.note("event", code) }
func (a *fakeAgent) Reset(context.Context) error  { return a.note("reset") }
func (a *fakeAgent) Standby() error               { return a.note("standby") }
func (a *fakeAgent) Ready()                       { _ = a.note("ready") }
func (a *fakeAgent) Wake() error                  { return a.note("wake") }
func (a *fakeAgent) SetBusy(busy bool)            { _ = a.note("busy", busy) }
func (a *fakeAgent) DHCP(n int, p []byte) error   { return a.note("dhcp", n, p) }

func (a *fakeAgent) ReportTransfer(t autonomous.Transfer) error {
	return a.note("transferred", t.FileType)
}

func (a *fakeAgent) Status() Status {
	const failure = "connecting to acs.example.net:443: refused"
	return Status{
		Serial: "S1", ACSURL: acsURL, Reason: failure,
		LastSession:       &status.LastSession{Error: failure},
		ConnectionRequest: status.ConnectionRequest{URL: "http://192.0.2.1:7547/cwmp", Others: []status.RequestMethod{{Address: "box@acs.example.net/stb"}}},
	}
}

func (a *fakeAgent) SetAs(ctx context.Context, caller datamodel.Caller, requests []datamodel.Request) error {
	_, err := a.model.As(caller).Set(ctx, requests)
	return err
}

// rig serves unbuffered pipes, on which a client that stops reading blocks the
// very next write.
type rig struct {
	*fakeAgent
	t      *testing.T
	server *server
}

func newRig(t *testing.T) *rig { return newRigOn(t, state.InMemory()) }

func newRigOn(t *testing.T, store *state.Store) *rig {
	agent := newFakeAgent(store)
	r := &rig{agent, t, newServer(agent, slog.New(slog.DiscardHandler), func() { agent.served.Add(1) })}
	t.Cleanup(r.server.running.Wait)
	return r
}

// wire is a client that speaks the protocol by hand.
type wire struct {
	net.Conn
	t  *testing.T
	in *bufio.Reader
}

func (r *rig) connect(owner bool) wire {
	near, far := net.Pipe()
	r.t.Cleanup(func() { near.Close() })
	r.server.admit(r.t.Context(), far, owner)
	return wire{near, r.t, bufio.NewReader(near)}
}

func (w wire) say(line string) wire {
	w.t.Helper()
	if _, err := io.WriteString(w, line+"\n"); err != nil {
		w.t.Fatal(err)
	}
	return w
}

// hear takes a final * as any text.
func (w wire) hear(lines ...string) {
	w.t.Helper()
	for _, want := range lines {
		got, err := w.in.ReadString('\n')
		if start, open := strings.CutSuffix(want, "*"); got != want+"\n" && (!open || !strings.HasPrefix(got, start)) {
			w.t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	}
}

// setInBackground writes as the ACS would, while the test plays the claimant.
func (r *rig) setInBackground(path, value string) <-chan error {
	result := make(chan error, 1)
	go func() {
		result <- r.SetAs(r.t.Context(), datamodel.ACS, []datamodel.Request{{Change: datamodel.Change{Path: path, Value: value}}})
	}()
	return result
}

// scripted is a connection that says a fixed text and then hangs up.
type scripted struct {
	net.Conn
	*strings.Reader
	output strings.Builder
}

func (s *scripted) Read(p []byte) (int, error)     { return s.Reader.Read(p) }
func (s *scripted) Write(p []byte) (int, error)    { return s.output.Write(p) }
func (*scripted) Close() error                     { return nil }
func (*scripted) SetWriteDeadline(time.Time) error { return nil }

func (r *rig) setAsACS(path, value string) {
	r.t.Helper()
	if err := <-r.setInBackground(path, value); err != nil {
		r.t.Fatal(err)
	}
}
