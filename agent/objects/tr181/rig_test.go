package tr181

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/external"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/sim"
)

// rig is a model over a simulated system whose readings a test can replace and count.
type rig struct {
	platform.System
	t        *testing.T
	box      *sim.Box
	external *external.Values
	model    *datamodel.Model

	links     []platform.Link
	addresses []platform.LinkAddress
	status    platform.LinkStatus
	// celsius is nil for a sensor that fails.
	celsius *int32

	reads  map[string]int
	writes int
}

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{t: t, box: sim.New("A"), external: &external.Values{}, status: platform.LinkUp, celsius: new(int32(50)), reads: map[string]int{}}
	r.System = sim.NewSystem(r.box)
	r.links, r.addresses = r.System.Links(), r.System.Addresses()
	store, err := state.New(nil, r)
	if err != nil {
		t.Fatal(err)
	}
	r.model = datamodel.New(store, New(Sources{System: r, Clock: r.box, External: r.external}))
	return r
}

func (r *rig) Replace([]byte) error { r.writes++; return nil }

func counted[T any](r *rig, reading string, value T) T {
	r.reads[reading]++
	return value
}

func (r *rig) Links() []platform.Link            { return counted(r, "links", r.links) }
func (r *rig) Addresses() []platform.LinkAddress { return counted(r, "addresses", r.addresses) }
func (r *rig) NameServers() []netip.Addr         { return counted(r, "servers", r.System.NameServers()) }
func (r *rig) ProcessIDs() []uint32              { return counted(r, "processes", r.System.ProcessIDs()) }
func (r *rig) TimeZone() string                  { return counted(r, "zone", r.System.TimeZone()) }

func (r *rig) Traffic() map[string]platform.Traffic {
	return counted(r, "traffic", r.System.Traffic())
}

func (r *rig) Process(id uint32) (platform.Process, error) {
	return counted(r, fmt.Sprint("process ", id), r.System).Process(id)
}

func (r *rig) LinkState(name string) platform.LinkState {
	linkState := counted(r, name, r.System.LinkState(name))
	linkState.Status = r.status
	return linkState
}

func (r *rig) Celsius(uint32) (int32, error) {
	if counted(r, "celsius", r.celsius) == nil {
		return 0, errors.New("no reading")
	}
	return *r.celsius, nil
}

// get takes paths below the root object, and gives values by their full path.
func (r *rig) get(path string) map[string]string {
	r.t.Helper()
	values := map[string]string{}
	if err := r.model.Get(r.t.Context(), []string{datamodel.RootPath + path}, func(p *datamodel.Param) { values[p.Path] = p.Value }); err != nil {
		r.t.Error(err)
	}
	return values
}

// expect takes pairs of the form Name=value.
func (r *rig) expect(object string, pairs ...string) {
	r.t.Helper()
	for _, pair := range pairs {
		name, want, _ := strings.Cut(pair, "=")
		if got := r.get(object + name)[datamodel.RootPath+object+name]; got != want {
			r.t.Errorf("%s%s is %q, want %q", object, name, got, want)
		}
	}
}

func (r *rig) set(path, value string) error {
	_, err := r.model.Set(r.t.Context(), []datamodel.Request{{Change: datamodel.Change{Path: datamodel.RootPath + path, Value: value}}})
	return err
}

func (r *rig) mustSet(path, value string) {
	r.t.Helper()
	if err := r.set(path, value); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) publish(path, value string) {
	r.t.Helper()
	if _, err := r.external.Publish(r.t.Context(), r.model, []datamodel.Change{{Path: datamodel.RootPath + path, Value: value}}); err != nil {
		r.t.Fatal(err)
	}
}

// claimAll takes every write, and returns the list that they are added to.
func (r *rig) claimAll() *[]datamodel.Change {
	r.t.Helper()
	var taken []datamodel.Change
	_, err := r.external.Claim(datamodel.RootPath, func(_ context.Context, changes []datamodel.Change) error {
		taken = append(taken, changes...)
		return nil
	})
	if err != nil {
		r.t.Fatal(err)
	}
	return &taken
}
