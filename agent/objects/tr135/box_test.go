package tr135

import (
	"context"
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/external"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/platform"
)

// box is the service under test. Its methods take paths below the service.
type box struct {
	t        testing.TB
	external external.Values
	model    *datamodel.Model
	sources  Sources
}

func newBox(t testing.TB, media platform.Media, config Config) *box {
	b := &box{t: t}
	b.sources = Sources{Config: config, OUI: "00AB12", Media: media, External: &b.external}
	b.model = datamodel.New(state.InMemory(), New(b.sources))
	return b
}

func (b *box) values(path string) map[string]string {
	b.t.Helper()
	values := map[string]string{}
	err := b.model.Get(b.t.Context(), []string{Path + path}, func(p *datamodel.Param) { values[p.Path[len(Path):]] = p.Value })
	if err != nil {
		b.t.Fatal(err)
	}
	return values
}

// expect compares a subtree with NAME=VALUE entries that are relative to it.
func (b *box) expect(path string, want ...string) {
	b.t.Helper()
	got := b.values(path)
	for _, entry := range want {
		name, value, _ := strings.Cut(entry, "=")
		if have, exists := got[path+name]; !exists || have != value {
			b.t.Errorf("%s%s is %q (exists: %t), want %q", path, name, have, exists, value)
		}
		delete(got, path+name)
	}
	maps.DeleteFunc(got, func(path, _ string) bool { return strings.HasSuffix(path, datamodel.AliasName) })
	if len(got) > 0 {
		b.t.Errorf("unexpected: %v", got)
	}
}

func (b *box) publish(entries ...string) error {
	var changes []datamodel.Change
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		changes = append(changes, datamodel.Change{Path: Path + name, Value: value})
	}
	_, err := b.external.Publish(b.t.Context(), b.model, changes)
	return err
}

func (b *box) mustPublish(entries ...string) {
	b.t.Helper()
	if err := b.publish(entries...); err != nil {
		b.t.Fatal(err)
	}
}

func (b *box) set(path, value string) error {
	_, err := b.model.Set(b.t.Context(), []datamodel.Request{{Change: datamodel.Change{Path: Path + path, Value: value}}})
	return err
}

// claim returns the writes that reach the player.
func (b *box) claim(prefix string) *[]datamodel.Change {
	b.t.Helper()
	var taken []datamodel.Change
	_, err := b.external.Claim(Path+prefix, func(_ context.Context, changes []datamodel.Change) error {
		taken = append(taken, changes...)
		return nil
	})
	if err != nil {
		b.t.Fatal(err)
	}
	return &taken
}

func reasonOf(err error) datamodel.Reason {
	if rejection, ok := errors.AsType[datamodel.Rejection](err); ok {
		return rejection[0].Reason
	}
	if refusal, ok := errors.AsType[*datamodel.Error](err); ok {
		return refusal.Reason
	}
	return 0
}

func fixed(t testing.TB, entries ...string) Config {
	t.Helper()
	config := Config{Fixed: make([]Fixed, len(entries))}
	for i, entry := range entries {
		if err := config.Fixed[i].UnmarshalText([]byte(entry)); err != nil {
			t.Fatal(err)
		}
	}
	return config
}

// fakeMedia has at most one tuner, which is itself.
type fakeMedia struct {
	info      platform.TunerInfo
	reception platform.Reception
	err       error
	asked     int
	outputs   []platform.HDMIOutput
}

func (m *fakeMedia) Tuners() []platform.Tuner {
	if m.info.Systems == nil {
		return nil
	}
	return []platform.Tuner{m}
}

func (m *fakeMedia) HDMIOutputs() []platform.HDMIOutput { return m.outputs }

func (*fakeMedia) Number() uint32 { return 2 }

func (*fakeMedia) Device() string { return "/dev/dvb0.frontend0" }

func (m *fakeMedia) Info(context.Context) (platform.TunerInfo, error) { return m.info, nil }

func (m *fakeMedia) Reception(context.Context) (platform.Reception, error) {
	m.asked++
	return m.reception, m.err
}
