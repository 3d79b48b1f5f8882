package declared_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/external"
	"github.com/stbagent/stbagent/agent/objects/declared"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/platform"
)

const x = "Device.X_00AB12_Box."

type (
	parameters = []declared.Parameter
	objects    = []declared.Object
)

// rig is a small built-in tree, and a runner of make-believe commands.
type rig struct {
	testing.TB
	declared.Env
	vendor *declared.Vendor
	log    strings.Builder

	mu   sync.Mutex
	runs []string
	// thaw ends the command "freeze", which nothing can kill.
	thaw chan struct{}
}

func (r *rig) Run(ctx context.Context, command platform.Command, input []byte) ([]byte, error) {
	r.mu.Lock()
	r.runs = append(r.runs, command[0]+"<"+string(input))
	r.mu.Unlock()
	switch command[0] {
	case "print":
		return []byte(command[1]), nil
	case "fail":
		return nil, errors.New("exit status 1")
	case "hang":
		<-ctx.Done()
		return nil, context.Cause(ctx)
	case "freeze":
		<-r.thaw
	}
	return input, nil
}

func prints(output string) platform.Command { return platform.Command{"print", output} }

func run(name string) platform.Command { return platform.Command{name} }

func tryRig(t testing.TB, store *state.Store, runner platform.Runner, config declared.Config) (r *rig, err error) {
	r = &rig{TB: t, thaw: make(chan struct{})}
	if runner == nil {
		runner = r
	}
	r.Env = declared.Env{External: new(external.Values), Runner: runner, Log: slog.New(slog.NewTextHandler(&r.log, nil)), OUI: "00AB12"}
	r.IsReserved = isReserved
	r.Model = datamodel.New(store, func(device *datamodel.Object) {
		device.Object("DeviceInfo", func(o *datamodel.Object) {
			o.String("X_00AB12_BuiltIn", "")
			r.External.Optional(o, "X_00AB12_Later", datamodel.Spec{})
		})
		device.Table("Audio", func(t datamodel.Table) {
			t.Row(1, func(o *datamodel.Object) {
				r.External.Writable(o, "Mute", datamodel.Spec{Type: datamodel.Boolean}, "false")
				r.External.Writable(o, "Name", datamodel.Spec{}, "")
			})
		})
	})
	r.vendor, err = declared.Install(t.Context(), config, r.Env)
	return r, err
}

// isReserved leaves Device.New. to stand for what a later release builds in.
func isReserved(generic string) bool { return !strings.HasPrefix(generic, "Device.New.") }

func newRigOn(t testing.TB, store *state.Store, runner platform.Runner, config declared.Config) *rig {
	t.Helper()
	r, err := tryRig(t, store, runner, config)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func newRig(t testing.TB, config declared.Config) *rig {
	t.Helper()
	return newRigOn(t, state.InMemory(), nil, config)
}

func full(path string) string {
	if strings.HasPrefix(path, "Device.") {
		return path
	}
	return x + path
}

func (r *rig) get(paths ...string) (string, error) {
	for i := range paths {
		paths[i] = full(paths[i])
	}
	var got []string
	err := r.Model.Get(r.Context(), paths, func(p *datamodel.Param) {
		got = append(got, strings.TrimPrefix(p.Path, x)+"="+p.Value)
	})
	return strings.Join(got, " "), err
}

func (r *rig) expect(want string, paths ...string) {
	r.Helper()
	if got, err := r.get(paths...); err != nil || got != want {
		r.Fatalf("%v: got %q, %v\nwant %q", paths, got, err, want)
	}
}

func (r *rig) expectUnavailable(path, cause string) {
	r.Helper()
	var refusal *datamodel.Error
	if _, err := r.get(path); !errors.As(err, &refusal) || refusal.Reason != datamodel.Unavailable || !strings.Contains(refusal.Detail, cause) {
		r.Fatalf("%s: got %v, want unavailable with %q", path, err, cause)
	}
}

func (r *rig) expectRuns(want string) {
	r.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if got := strings.Join(r.runs, " "); got != want {
		r.Fatalf("ran %q, want %q", got, want)
	}
	r.runs = nil
}

func (r *rig) trySet(assignments ...string) error {
	var requests []datamodel.Request
	for _, assignment := range assignments {
		path, value, _ := strings.Cut(assignment, "=")
		requests = append(requests, datamodel.Request{Change: datamodel.Change{Path: full(path), Value: value}})
	}
	_, err := r.Model.Set(r.Context(), requests)
	return err
}

func (r *rig) set(assignments ...string) {
	r.Helper()
	if err := r.trySet(assignments...); err != nil {
		r.Fatal(err)
	}
}

func expectError(t testing.TB, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

// expectSoundTree checks that each value is listed once, is valid and can be read by name.
func (r *rig) expectSoundTree() {
	seen := map[string]bool{}
	err := r.Model.Get(r.Context(), []string{""}, func(p *datamodel.Param) {
		_, invalid := p.Canonical(p.Value)
		if _, err := r.get(p.Path); err != nil || invalid != nil || seen[p.Path] {
			r.Fatalf("%s=%q: %v, %v, listed before: %v", p.Path, p.Value, err, invalid, seen[p.Path])
		}
		seen[p.Path] = true
	})
	if err != nil {
		r.Fatal(err)
	}
}
