// Package featuretest runs a feature on a small data model, with no agent around it.
package featuretest

import (
	"bytes"
	"context"
	"log/slog"
	"net/netip"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/internal/httpclient"
	"github.com/stbagent/stbagent/jitter"
	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/sim"
)

// OUI is that of every Rig.
const OUI = "00AB12"

// Rig is one box. Change its Host and Policy before Start.
type Rig struct {
	feature.Host
	Feature feature.Feature
	T       *testing.T
	Sim     *sim.Box
	Policy  jitter.Policy

	FlashWrites atomic.Int32
	// Level is Device.Test.Level, and Ports the number of rows of Device.Test.Port.
	Level, Ports atomic.Int32
	// Stall, while locked, keeps Device.Test from answering.
	Stall sync.RWMutex
}

// New returns a box on which every host name resolves to 192.0.2.7.
func New(t *testing.T, serial string, dial platform.DialFunc) *Rig {
	r := &Rig{T: t, Sim: sim.New(serial), Policy: jitter.Policy{RetryAfterMax: jitter.MaxWindow}}
	server := netip.MustParseAddr("192.0.2.7")
	r.Host = feature.Host{
		Box: r.Sim, OUI: OUI, ProductClass: "Box 1", Serial: serial, Dial: dial,
		HTTP: &httpclient.Client{Guard: httpclient.Guard{
			Dial:   dial,
			Lookup: func(context.Context, string, string) ([]netip.Addr, error) { return []netip.Addr{server}, nil },
			ACS:    func() netip.Addr { return server },
		}},
		Jitter: func() jitter.Policy { return r.Policy }, Log: slog.New(slog.DiscardHandler),
	}
	r.Ports.Store(2)
	r.Wipe()
	return r
}

// Wipe gives the box an empty state.
func (r *Rig) Wipe() { r.Store, _ = state.New(nil, r) }

// Replace makes the rig the flash of its own state.
func (r *Rig) Replace([]byte) error {
	r.FlashWrites.Add(1)
	return nil
}

// Start does what a start of the daemon does.
func (r *Rig) Start(construct feature.Constructor) {
	r.T.Helper()
	r.Model = datamodel.New(r.Store, r.declare)
	made, err := construct(new(r.Host))
	if err != nil {
		r.T.Fatal(err)
	}
	r.Feature = made
	r.Model.Add(made.Declare)
	r.Tell(feature.ApplySettings)
	r.T.Cleanup(made.Close)
}

// Tell passes an event to the feature.
func (r *Rig) Tell(event feature.Event) { r.Feature.Handle(r.T.Context(), event) }

func (r *Rig) declare(device *datamodel.Object) {
	device.Object("Test", func(o *datamodel.Object) {
		r.Stall.RLock()
		defer r.Stall.RUnlock()
		o.Int("Level", r.Level.Load())
		o.String("Label", `a "b", c`)
		o.Setting("Key", datamodel.Spec{Secret: true}, "hunter2", nil)
		o.Table("Port", func(t datamodel.Table) {
			for i := range uint32(r.Ports.Load()) {
				t.Row(i+1, func(o *datamodel.Object) { o.Bool("Up", i == 0) })
			}
		})
	})
}

// Expect reports a difference.
func Expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

// Goroutines counts those on virtual time. runtime.NumGoroutine
// would include the rest of the process, and ones that have only just ended.
func Goroutines() int {
	synctest.Wait()
	stacks := make([]byte, 1<<20)
	return bytes.Count(stacks[:runtime.Stack(stacks, true)], []byte(", synctest bubble "))
}
