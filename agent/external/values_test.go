package external_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/external"
	"github.com/stbagent/stbagent/agent/state"
)

const (
	player = "Device.Player."
	mute   = player + "Mute"
	volume = player + "Volume"
)

type rig struct {
	testing.TB
	*external.Values
	model *datamodel.Model
}

func newRig(t testing.TB, f *external.Values) rig {
	number := datamodel.Spec{Type: datamodel.UnsignedInt}
	return rig{t, f, datamodel.New(state.InMemory(), func(device *datamodel.Object) {
		device.Object("Player", func(o *datamodel.Object) {
			o.String("Name", "built in")
			f.Writable(o, "Mute", datamodel.Spec{Type: datamodel.Boolean}, "false")
			f.OptionalWritable(o, "Volume", datamodel.Spec{Type: datamodel.UnsignedInt, Range: &datamodel.Range{Max: 100}})
			datamodel.Group(o, func() (string, error) { return "", errors.New("no tuner") }, func(snr string) {
				f.Param(o, "SNR", number, snr)
			})
			datamodel.Rows(o, "Port", func() ([]uint32, error) { return nil, nil }, func(t datamodel.Table, _ int, number uint32) {
				t.Row(number, func(row *datamodel.Object) { f.Writable(row, "Speed", datamodel.Spec{}, "") })
			})
			f.Object(o, "DRM", func(drm *datamodel.Object) { f.Optional(drm, "Name", datamodel.Spec{}) })
			f.Rows(o, "Stream", nil, func(row *datamodel.Object, _ uint32) {
				f.Param(row, "Packets", number, "0")
				f.Rows(row, "Track", nil, func(track *datamodel.Object, _ uint32) {
					f.Writable(track, "Language", datamodel.Spec{}, "")
				})
			})
		})
	})}
}

func changes(assignments ...string) (list []datamodel.Change) {
	for _, assignment := range assignments {
		path, value, _ := strings.Cut(assignment, "=")
		list = append(list, datamodel.Change{Path: player + path, Value: value})
	}
	return list
}

func (r rig) publish(assignments ...string) []string {
	r.Helper()
	changed, err := r.Publish(r.Context(), r.model, changes(assignments...))
	if err != nil {
		r.Fatal(err)
	}
	return changed
}

func (r rig) set(assignment string) error {
	_, err := r.model.Set(r.Context(), []datamodel.Request{{Change: changes(assignment)[0]}})
	return err
}

func (r rig) expect(want string) {
	r.Helper()
	var got []string
	err := r.model.Get(r.Context(), []string{player}, func(p *datamodel.Param) {
		if p.Path != player+"PortNumberOfEntries" {
			got = append(got, strings.TrimPrefix(p.Path, player)+"="+p.Value)
		}
	})
	if text := strings.Join(got[1:], " "); err != nil || text != want {
		r.Fatalf("got %q, %v\nwant %q", text, err, want)
	}
}

func TestNoValuesShowFallbacks(t *testing.T) {
	for _, f := range []*external.Values{nil, new(external.Values)} {
		newRig(t, f).expect("Mute=false StreamNumberOfEntries=0")
		if removed := f.Withdraw(newRig(t, f).model, "Device."); removed != nil {
			t.Errorf("withdrew %v", removed)
		}
	}
}

func TestPublishAndWithdraw(t *testing.T) {
	r := newRig(t, new(external.Values))
	r.publish("Mute=1", "SNR=007", "DRM.Name=ClearKey", "Stream.10.Packets=5", "Stream.2.Track.1.Language=de")
	r.expect("Mute=true SNR=7 DRM.Name=ClearKey StreamNumberOfEntries=2 Stream.2.Packets=0 Stream.2.TrackNumberOfEntries=1 " +
		"Stream.2.Track.1.Language=de Stream.10.Packets=5 Stream.10.TrackNumberOfEntries=0")
	if changed := r.publish("Mute=true", "SNR=8"); !slices.Equal(changed, []string{player + "SNR"}) {
		t.Errorf("changed %v", changed)
	}
	for _, path := range []string{"Stream.1", "Stream.2.", "DRM.", "Mute"} {
		r.Withdraw(r.model, player+path)
	}
	r.expect("Mute=false SNR=8 StreamNumberOfEntries=1 Stream.10.Packets=5 Stream.10.TrackNumberOfEntries=0")
	r.Withdraw(r.model, player+"Stream.*.Packets")
	r.expect("Mute=false SNR=8 StreamNumberOfEntries=0")
}

func TestOneBadValueSpoilsThePublication(t *testing.T) {
	r := newRig(t, new(external.Values))
	for bad, want := range map[string]string{
		"Volume=101":                  "from 0 to 100",
		"Name=x":                      "cannot be published",
		"StreamNumberOfEntries=1":     "cannot be published",
		"Colour=red":                  "no such parameter",
		"Stream.0.Packets=1":          "no such parameter",
		"Stream.01.Packets=1":         "no such parameter",
		"Stream.*.Packets=1":          "no such parameter",
		"Stream.4294967296.Packets=1": "no such parameter",
		"Stream.{i}.Packets=1":        "no such parameter",
		"Port.2.Speed=1":              "no such parameter",
		"Stream.1.=1":                 "no such parameter",
		"Mute=false":                  "named twice",
	} {
		_, err := r.Publish(t.Context(), r.model, changes("Mute=true", "Stream.1.Packets=1", bad))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", bad, err, want)
		}
	}
	r.expect("Mute=false StreamNumberOfEntries=0")
}

func streams(count int) (list []string) {
	for i := range count {
		list = append(list, fmt.Sprintf("Stream.%d.Packets=1", i+1))
	}
	return list
}

func TestLimits(t *testing.T) {
	r := newRig(t, new(external.Values))
	r.publish(streams(external.MaxValues)...)
	if _, err := r.Publish(t.Context(), r.model, changes("Mute=true")); err == nil {
		t.Error("a full store took another value")
	}
	r.publish("Stream.1.Packets=2")
	r.Withdraw(r.model, player)
	if _, err := r.Publish(t.Context(), r.model, changes("DRM.Name="+strings.Repeat("x", external.MaxBytes))); err == nil {
		t.Error("the store took too many bytes")
	}
	r.publish("DRM.Name=" + strings.Repeat("x", external.MaxBytes-100))
}

func TestWritesNeedAClaim(t *testing.T) {
	r := newRig(t, new(external.Values))
	r.publish("Volume=10", "SNR=1")
	if r.set("Mute=true") == nil {
		t.Fatal("an unclaimed parameter took a write")
	}
	var got []datamodel.Change
	release, err := r.Claim(player, func(_ context.Context, c []datamodel.Change) error {
		got = append(got, c...)
		switch c[0].Value {
		case "13":
			return errors.New("unlucky")
		case "99":
			r.publish("Volume=80")
		}
		return nil
	})
	if err = errors.Join(err, r.set("Mute=1"), r.set("Volume=20")); err != nil {
		t.Fatal(err)
	}
	if r.set("SNR=2") == nil || r.set("Volume=13") == nil {
		t.Error("a read-only parameter or a refused write succeeded")
	}
	if want := changes("Mute=true", "Volume=20", "Volume=13", "Volume=20"); !slices.Equal(got, want) {
		t.Errorf("the claimant got %v, want %v", got, want)
	}
	r.expect("Mute=false Volume=20 SNR=1 StreamNumberOfEntries=0")

	err = r.set("Volume=99")
	if value, _ := r.Value(volume); err != nil || value != "80" {
		t.Errorf("got %q, %v; want the claimant's own 80", value, err)
	}
	for _, overlap := range []string{"Device.", player, mute} {
		if _, err := r.Claim(overlap, nil); err == nil {
			t.Errorf("%s was claimed twice", overlap)
		}
	}
	release()
	if r.set("Mute=true") == nil {
		t.Error("a released parameter took a write")
	}
}

func TestWhatCouldExist(t *testing.T) {
	r := newRig(t, new(external.Values))
	for path, claimable := range map[string]bool{
		"": true, "Volume": true, "Stream.": true, "Stream.7.Track.3.Language": true, "Port.": true, "Port.2.": false,
		"SNR": false, "Name": false, "DRM.": false, "Stream": false, "Nothing.": false,
	} {
		if err := external.CheckClaim(t.Context(), r.model, player+path); (err == nil) != claimable {
			t.Errorf("%q: %v", path, err)
		}
	}
	var children []string
	for _, node := range external.Find(t.Context(), r.model, player) {
		if parent, name := datamodel.Path(node.Path).Split(); parent == player {
			children = append(children, name)
		}
	}
	slices.Sort(children)
	if got := strings.Join(children, " "); got != "DRM Mute Name Port PortNumberOfEntries SNR Stream StreamNumberOfEntries Volume" {
		t.Errorf("children: %s", got)
	}
}

func BenchmarkPublish100(b *testing.B) {
	r := newRig(b, new(external.Values))
	values := changes(streams(100)...)
	for b.Loop() {
		if _, err := r.Publish(b.Context(), r.model, values); err != nil {
			b.Fatal(err)
		}
	}
}
