package agent_test

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/agent/bulkdata"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/diagnostics"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/memnet"
	"github.com/stbagent/stbagent/lab/acstest"
	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/sim"
)

const (
	server   = "Device.ManagementServer."
	info     = "Device.DeviceInfo."
	jitterAt = server + "X_00AB12_Jitter."
)

// rig is one simulated box and its ACS, on virtual time.
type rig struct {
	*agent.Agent
	t            *testing.T
	config       agent.Config
	box          *sim.Box
	acs          *acstest.ACS
	network      memnet.Network
	parts        []datamodel.Part
	installer    platform.Installer
	tls          func(host string) *tls.Config
	runner       platform.Runner // It takes the place of the hookRecorder.
	seed         uint64
	moreFeatures []feature.Constructor
	stop         func()

	mu       sync.Mutex
	flash    []byte
	writes   int
	flashErr error
	dialErr  error
	hookErr  error
	hooks    []string
	onHook   func()
	onWrite  func() // It is called with mu held.
	reports  []agent.SessionReport
}

// virtual runs a test with a rig whose delays and periodic Inform are off.
func virtual(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, config: agent.DefaultConfig(), box: sim.New("SN1"), acs: new(acstest.ACS), stop: func() {}}
		r.config.ACS.URL = r.acs.Start(t, r.network.Listen, "192.0.2.1:80")
		r.config.Device.Manufacturer, r.config.Device.OUI, r.config.Device.ProductClass = "Acme", "00AB12", "Box"
		r.config.Jitter.BootMax, r.config.Periodic.Enable, r.config.ConnectionRequests.ConnectionRequest.UDP = 0, false, false
		r.config.Hooks = platform.Hooks{Reboot: platform.Command{"reboot"}, FactoryReset: platform.Command{"wipe"}}
		r.config.DownloadDir = t.TempDir()
		defer func() { r.stop() }()
		test(t, r)
	})
}

func (r *rig) locked(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

// Replace makes the rig the box's flash.
func (r *rig) Replace(content []byte) (err error) {
	r.locked(func() {
		if err = r.flashErr; err == nil {
			r.flash = content
			r.writes++
			if r.onWrite != nil {
				r.onWrite()
			}
		}
	})
	return err
}

type hookRecorder struct{ *rig }

func (h hookRecorder) Run(_ context.Context, command platform.Command, _ []byte) (_ []byte, err error) {
	h.locked(func() { h.hooks, err = append(h.hooks, command[0]), h.hookErr })
	if h.onHook != nil {
		h.onHook()
	}
	return nil, err
}

func (r *rig) dial(ctx context.Context, network, address string) (_ net.Conn, err error) {
	if r.locked(func() { err = r.dialErr }); err != nil {
		return nil, &net.OpError{Op: "dial", Net: network, Err: err}
	}
	return r.network.Dial(ctx, network, address)
}

// start starts the daemon, after stopping one that runs.
func (r *rig) start() {
	r.t.Helper()
	r.stop()
	store, err := state.New(r.flash, r)
	r.must(err)
	r.seed++
	ctx, cancel := context.WithCancel(context.Background())
	r.Agent, err = agent.New(ctx, new(r.config), agent.Deps{
		Box: r.box, System: sim.NewSystem(r.box), Media: r.box.Media(), Store: store, Parts: r.parts,
		Features: append([]feature.Constructor{diagnostics.New, bulkdata.New}, r.moreFeatures...),
		Dial:     r.dial, Listen: r.network.Listen, Runner: cmp.Or[platform.Runner](r.runner, hookRecorder{r}), Installer: r.installer, TLS: r.tls, Seed: r.seed,
		Log:       slog.New(slog.NewTextHandler(r.t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
		OnSession: func(report agent.SessionReport) { r.locked(func() { r.reports = append(r.reports, report) }) },
	})
	r.must(err)
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	r.stop = func() { cancel(); running.Wait() }
}

// register starts the agent and sees its first session through.
func (r *rig) register(requests ...soap.Message) acstest.Session {
	r.t.Helper()
	r.acs.Queue(requests...)
	r.start()
	return r.next("0 BOOTSTRAP", "1 BOOT")
}

// powerCut boots the box again, and loses what the agent would save at exit.
func (r *rig) powerCut() {
	synctest.Wait()
	var kept []byte
	r.locked(func() { kept = r.flash })
	r.stop()
	r.flash = kept
	r.box.Reboot()
	r.start()
}

// next waits for a session that has exactly these events.
func (r *rig) next(events ...string) acstest.Session {
	r.t.Helper()
	session := r.acs.Next(r.t)
	synctest.Wait()
	if !slices.Equal(session.Events(), events) {
		r.t.Fatalf("session with %q, want %q", session.Events(), events)
	}
	return session
}

// quiet requires that no session opens for a while.
func (r *rig) quiet(length time.Duration) {
	r.t.Helper()
	synctest.Wait()
	before := len(r.sessions())
	time.Sleep(length)
	synctest.Wait()
	if all := r.sessions(); len(all) > before {
		r.t.Fatalf("unexpected session with %v", all[before].Events)
	}
}

func (r *rig) sessions() (reports []agent.SessionReport) {
	r.locked(func() { reports = slices.Clone(r.reports) })
	return reports
}

func (r *rig) written() (writes int) {
	synctest.Wait()
	r.locked(func() { writes = r.writes })
	return writes
}

func (r *rig) expectHooks(want ...string) {
	r.t.Helper()
	synctest.Wait()
	r.locked(func() {
		if !slices.Equal(r.hooks, want) {
			r.t.Errorf("hooks %q ran, want %q", r.hooks, want)
		}
	})
}

// call makes requests in a session of their own.
func (r *rig) call(requests ...soap.Message) []soap.Message {
	r.t.Helper()
	r.acs.Queue(requests...)
	r.must(r.Inform())
	return r.next("X 00AB12 Inform").Replies
}

func (r *rig) value(path string) (value string) {
	r.t.Helper()
	r.must(r.Model().Get(context.Background(), []string{path}, func(p *datamodel.Param) { value = p.Value }))
	return value
}

func (r *rig) setLocally(path, value string) {
	r.t.Helper()
	r.must(r.Set(context.Background(), []datamodel.Request{{Change: datamodel.Change{Path: path, Value: value}}}))
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// set takes names and values in turn.
func set(pairs ...string) *soap.SetParameterValues {
	request := new(soap.SetParameterValues)
	for pair := range slices.Chunk(pairs, 2) {
		request.ParameterList = append(request.ParameterList, soap.ParameterValue{Name: pair[0], Value: pair[1]})
	}
	return request
}

func notifyAt(level int, path string) *soap.SetParameterAttributes {
	return &soap.SetParameterAttributes{ParameterList: []soap.AttributeChange{{Name: path, NotificationChange: true, Notification: level}}}
}

// outcome is "ok", or a fault's codes such as "9003 9008 9007".
func outcome(reply soap.Message) string {
	fault, isFault := reply.(*soap.Fault)
	if !isFault {
		return "ok"
	}
	codes := []string{fmt.Sprint(fault.Code)}
	for _, offender := range fault.Parameters {
		codes = append(codes, fmt.Sprint(offender.Code))
	}
	return strings.Join(codes, " ")
}

func within(t *testing.T, what string, got, low, high time.Duration) {
	t.Helper()
	if got < low || got > high {
		t.Errorf("%s: %v, want %v to %v", what, got, low, high)
	}
}
