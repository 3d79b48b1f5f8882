package telemetry_test

import (
	"bytes"
	"context"
	"log/slog"
	"net/netip"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/agent/telemetry"
	"github.com/stbagent/stbagent/internal/httpclient"
	"github.com/stbagent/stbagent/jitter"
	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/sim"
)

const oui = "00AB12"

// rig is one box with a small data model, and no agent around its service.
type rig struct {
	*telemetry.Service
	t      *testing.T
	serial string
	box    *sim.Box
	store  *state.Store
	flash  flash
	model  *datamodel.Model
	config telemetry.Config
	policy jitter.Policy
	dial   platform.DialFunc
	// level is Device.Test.Level, and ports the number of rows of Device.Test.Port.
	level, ports atomic.Int32
	// stall, while locked, keeps Device.Test from answering.
	stall sync.RWMutex
}

type flash struct{ writes atomic.Int32 }

func (f *flash) Replace([]byte) error {
	f.writes.Add(1)
	return nil
}

func newRig(t *testing.T, serial string, dial platform.DialFunc) *rig {
	r := &rig{t: t, serial: serial, box: sim.New(serial), config: telemetry.DefaultConfig(), dial: dial}
	r.config.Groups = map[string][]string{"test": {"Device.Test."}}
	r.policy.RetryAfterMax = jitter.MaxWindow
	r.ports.Store(2)
	r.wipe()
	return r
}

func (r *rig) wipe() { r.store, _ = state.New(nil, &r.flash) }

// start is a start of the daemon.
func (r *rig) start() *rig {
	r.t.Helper()
	r.model = datamodel.New(r.store, r.declare)
	collector := netip.MustParseAddr("192.0.2.7")
	service, err := telemetry.New(&r.config, telemetry.Deps{
		Model: r.model, Store: r.store, Box: r.box, OUI: oui, ProductClass: "Box 1", Serial: func() string { return r.serial },
		Client: &httpclient.Client{Guard: httpclient.Guard{
			Dial:   r.dial,
			Lookup: func(context.Context, string, string) ([]netip.Addr, error) { return []netip.Addr{collector}, nil },
			ACS:    func() netip.Addr { return collector },
		}},
		Dial: r.dial, Jitter: func() jitter.Policy { return r.policy }, Log: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		r.t.Fatal(err)
	}
	r.Service = service
	r.model.Add(service.Declare)
	service.Sync(r.t.Context())
	r.t.Cleanup(service.Close)
	return r
}

func (r *rig) declare(device *datamodel.Object) {
	device.Object("Test", func(o *datamodel.Object) {
		r.stall.RLock()
		defer r.stall.RUnlock()
		o.Int("Level", r.level.Load())
		o.String("Label", `a "b", c`)
		o.Setting("Key", datamodel.Spec{Secret: true}, "hunter2", nil)
		o.Table("Port", func(t datamodel.Table) {
			for i := range uint32(r.ports.Load()) {
				t.Row(i+1, func(o *datamodel.Object) { o.Bool("Up", i == 0) })
			}
		})
	})
}

func (r *rig) trySet(prefix string, pairs ...string) error {
	var requests []datamodel.Request
	for i := 0; i < len(pairs); i += 2 {
		requests = append(requests, datamodel.Request{Change: datamodel.Change{Path: prefix + pairs[i], Value: pairs[i+1]}})
	}
	_, err := r.model.Set(r.t.Context(), requests, datamodel.Author{})
	r.Sync(r.t.Context())
	return err
}

func (r *rig) set(prefix string, pairs ...string) {
	r.t.Helper()
	if err := r.trySet(prefix, pairs...); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) addRow(table string, pairs ...string) (row string) {
	r.t.Helper()
	number, err := r.model.AddRow(r.t.Context(), table, datamodel.Author{})
	if err != nil {
		r.t.Fatal(err)
	}
	row = table + strconv.Itoa(int(number)) + "."
	r.set(row, pairs...)
	return row
}

func (r *rig) get(path string) (value string) {
	r.t.Helper()
	if err := r.model.Get(r.t.Context(), []string{path}, func(p *datamodel.Param) { value = p.Value }); err != nil {
		r.t.Fatal(err)
	}
	return value
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

// goroutines counts those on virtual time. runtime.NumGoroutine
// would include the rest of the process, and ones that have only just ended.
func goroutines() int {
	synctest.Wait()
	stacks := make([]byte, 1<<20)
	return bytes.Count(stacks[:runtime.Stack(stacks, true)], []byte(", synctest bubble "))
}
