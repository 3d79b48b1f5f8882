package datamodel_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	dm "github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/state"
)

// flash is a state.Medium that a test can fill up or read back.
type flash struct {
	content []byte
	err     error
	writes  int
}

func (f *flash) Replace(content []byte) error {
	if f.err == nil {
		f.content = content
		f.writes++
	}
	return f.err
}

// box is a small tree with one of everything.
type box struct {
	*dm.Model
	flash    *flash
	reads    int
	readErr  error
	volume   string
	onVolume func(value string) error
}

func newBox(t testing.TB, content []byte) *box {
	b := &box{flash: &flash{content: content}, volume: "5", onVolume: func(string) error { return nil }}
	store, err := state.New(content, b.flash)
	if err != nil {
		t.Fatal(err)
	}
	player := &dm.Writer{Apply: func(_ context.Context, changes []dm.Change) error {
		if err := b.onVolume(changes[0].Value); err != nil {
			return err
		}
		b.volume = changes[0].Value
		return nil
	}}
	percent := dm.Spec{Type: dm.UnsignedInt, Range: &dm.Range{Max: 100}}
	b.Model = dm.New(store, func(device *dm.Object) {
		device.Object("Info", func(o *dm.Object) {
			o.String("Name", "box")
			dm.Group(o, func() (uint32, error) { b.reads++; return 7, b.readErr }, func(n uint32) {
				o.Uint("Free", n)
				o.Value("Total", dm.Spec{Type: dm.UnsignedInt, Notify: dm.NotifyNeverActive}, fmt.Sprint(2*n))
			})
		})
		dm.Rows(device, "Port", func() ([]string, error) { return []string{"a", "b"}, b.readErr }, func(t dm.Table, i int, name string) {
			t.Row(uint32(i+1), func(o *dm.Object) { o.String("Name", name) })
		})
	}, func(device *dm.Object) {
		device.Object("Info", func(o *dm.Object) {
			o.Setting("Level", percent, "1", nil)
			o.Setting("Code", dm.Spec{MaxLength: 3, Notify: dm.NotifyAlwaysActive}, "", nil)
			o.Setting("Password", dm.Spec{Secret: true}, "factory", nil)
			o.Live("Volume", percent, b.volume, player)
		})
		device.StoredTable("User", dm.TableSpec{MaxRows: 2}, func(row *dm.Object, _ uint32) { row.Setting("Name", dm.Spec{}, "new", nil) })
	})
	return b
}

func (b *box) get(paths ...string) (string, error) {
	var found []string
	err := b.Get(context.Background(), paths, func(p *dm.Param) {
		found = append(found, strings.TrimPrefix(p.Path, "Device.")+"="+p.Value)
	})
	return strings.Join(found, " "), err
}

func (b *box) set(assignments ...string) error {
	var requests []dm.Request
	for _, assignment := range assignments {
		path, value, _ := strings.Cut(assignment, "=")
		requests = append(requests, dm.Request{Change: dm.Change{Path: "Device." + path, Value: value}})
	}
	_, err := b.Set(context.Background(), requests)
	return err
}

func (b *box) expect(t *testing.T, want string, paths ...string) {
	t.Helper()
	if got, err := b.get(paths...); got != want || err != nil {
		t.Errorf("%q: got %q, %v; want %q", paths, got, err, want)
	}
}

func reasonOf(err error) dm.Reason {
	if refusal, ok := errors.AsType[*dm.Error](err); ok {
		return refusal.Reason
	}
	return 0
}

func TestGet(t *testing.T) {
	b := newBox(t, nil)
	b.expect(t, "Info.Name=box Info.Password=", "Device.Info.Password", "Device.Info.Name")
	if b.reads != 0 {
		t.Errorf("%d readings that nobody asked for", b.reads)
	}
	b.expect(t, "Info.Free=7 Info.Total=14", "Device.Info.Free", "Device.Info.Total", "Device.Info.Free")
	if b.reads != 1 {
		t.Errorf("one request made %d readings", b.reads)
	}
	b.expect(t, "Port.1.Name=a Port.2.Name=b", "Device.Port.*.Name", "Device.Port.1.")
	b.expect(t, "", "Device.User.", "Device.User.*.Name")
	whole, _ := b.get("Device.")
	b.expect(t, whole, "")
	for _, path := range []string{"Device", "Device.Info", "Device.Info.Name.", "Device.info.", "Device.Port.3.", "Device.Port.01.Name",
		"Device.Port.*.", "Device.Port.*", "Device.Port.*.*.Name", "Device.User.*.*.Name", "Device.*.Name", ".", "Device..", "Other.", strings.Repeat("a.", 1000)} {
		if _, err := b.get("Device.Info.Name", path); reasonOf(err) != dm.UnknownPath {
			t.Errorf("%q: %v", path, err)
		}
	}
}

func TestFailingSource(t *testing.T) {
	b := newBox(t, nil)
	b.readErr = errors.New("no answer")
	b.expect(t, "Info.Name=box Info.Level=1 Info.Code= Info.Password= Info.Volume=5 UserNumberOfEntries=0", "")
	for _, path := range []string{"Device.Info.Free", "Device.PortNumberOfEntries", "Device.Port.1.Name"} {
		if _, err := b.get(path); reasonOf(err) != dm.Unavailable {
			t.Errorf("%q: %v", path, err)
		}
	}
}

func TestNames(t *testing.T) {
	b := newBox(t, nil)
	if _, err := b.AddRow(t.Context(), "Device.User."); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		path      string
		nextLevel bool
		want      string
	}{
		{"", true, "{Device. false}"},
		{"Device.", true, "{Device.Info. false} {Device.PortNumberOfEntries false} {Device.Port. false} {Device.UserNumberOfEntries false} {Device.User. true}"},
		{"Device.User.", false, "{Device.User. true} {Device.User.1. true} {Device.User.1.Name true}"},
		{"Device.Port.", true, "{Device.Port.1. false} {Device.Port.2. false}"},
		{"Device.Info.Free", false, "{Device.Info.Free false}"},
	} {
		if names, err := b.Names(t.Context(), c.path, c.nextLevel); fmt.Sprint(names) != "["+c.want+"]" || err != nil {
			t.Errorf("%q, %v: %v, %v", c.path, c.nextLevel, names, err)
		}
	}
	if _, err := b.Names(t.Context(), "Device.Info.Name", true); reasonOf(err) != dm.BadRequest {
		t.Errorf("next level of a parameter: %v", err)
	}
	if b.reads != 0 {
		t.Errorf("listing names made %d readings", b.reads)
	}
}

func TestRowsAreNeverRenumbered(t *testing.T) {
	b, ctx := newBox(t, nil), t.Context()
	add := func() (uint32, error) { return b.AddRow(ctx, "Device.User.") }
	first, _ := add()
	second, _ := add()
	if _, err := add(); first != 1 || second != 2 || reasonOf(err) != dm.TableFull {
		t.Fatalf("rows %d and %d, then %v", first, second, err)
	}
	if err := errors.Join(b.set("User.2.Name=gone"), b.DeleteRow(ctx, "Device.User.2.")); err != nil {
		t.Fatal(err)
	}
	b = newBox(t, b.flash.content)
	if third, err := add(); third != 3 || err != nil || strings.Contains(string(b.flash.content), "gone") {
		t.Errorf("row %d, %v, state %s", third, err, b.flash.content)
	}
	for _, path := range []string{"Device.User.", "Device.User.2.", "Device.User.1", "Device.User.*.", "Device.Port.1.", ""} {
		if err := b.DeleteRow(ctx, path); reasonOf(err) != dm.UnknownPath {
			t.Errorf("delete %q: %v", path, err)
		}
	}
	for _, path := range []string{"Device.User", "Device.User.1.", "Device.Port.", "Device.Info."} {
		if _, err := b.AddRow(ctx, path); reasonOf(err) != dm.UnknownPath {
			t.Errorf("add to %q: %v", path, err)
		}
	}
}

func TestAttributes(t *testing.T) {
	b := newBox(t, nil)
	level := func(path string, n dm.Notification) dm.AttributeChange {
		return dm.AttributeChange{Path: path, Notification: &n}
	}
	levels := func() (all []dm.Notification) {
		_ = b.Describe(t.Context(), []string{"Device.Info."}, func(p *dm.Param) {
			n, _ := b.AttributesOf(p)
			all = append(all, n)
		})
		return all
	}
	err := b.SetAttributes(t.Context(), []dm.AttributeChange{level("Device.Info.Free", dm.Active), level("Device.Info.", dm.Passive),
		level("Device.Info.Name", dm.Active), {Path: "Device.Info.Level", OperatorOnly: new(true)}})
	want := []dm.Notification{dm.Active, dm.Passive, dm.Passive, dm.Passive, dm.Active, dm.Passive, dm.Passive}
	if err != nil || !slices.Equal(levels(), want) {
		t.Errorf("levels %v, %v", levels(), err)
	}
	if err := b.SetAttributes(t.Context(), []dm.AttributeChange{level("", dm.Active)}); reasonOf(err) != dm.NotifyRefused || !slices.Equal(levels(), want) {
		t.Errorf("a refused request gave %v and left %v", err, levels())
	}
	_, err = b.As(dm.Owner).Set(t.Context(), []dm.Request{{Change: dm.Change{Path: "Device.Info.Level", Value: "2"}}})
	if rejection, _ := errors.AsType[dm.Rejection](err); len(rejection) != 1 || rejection[0].Reason != dm.Denied {
		t.Errorf("the subscriber's write gave %v", err)
	}
}

func TestAttributeChangeReachesRowsThatHaveGone(t *testing.T) {
	b := newBox(t, nil)
	change := func(c dm.AttributeChange) {
		t.Helper()
		if err := b.SetAttributes(t.Context(), []dm.AttributeChange{c}); err != nil {
			t.Fatal(err)
		}
	}
	const name = "Device.Port.1.Name"
	change(dm.AttributeChange{Path: "Device.Port.", Notification: new(dm.Active), OperatorOnly: new(true)})
	b.readErr = errors.New("unplugged")
	change(dm.AttributeChange{Path: "Device.Info.", Notification: new(dm.Off)})
	if !b.IsWatched(name) {
		t.Error("a change elsewhere ended the watch")
	}
	change(dm.AttributeChange{Path: "Device.", Notification: new(dm.Off)})
	if level, operatorOnly := b.AttributesOf(&dm.Param{Path: name}); level != dm.Off || !operatorOnly {
		t.Errorf("with all notifications off: %v, %v", level, operatorOnly)
	}
	change(dm.AttributeChange{Path: "Device.", OperatorOnly: new(false)})
	if strings.Contains(string(b.flash.content), "Port") {
		t.Errorf("the state keeps %s", b.flash.content)
	}
}

func TestCanonical(t *testing.T) {
	const refused = "refused"
	for _, c := range []struct {
		spec       dm.Spec
		text, want string
	}{
		{dm.Spec{Type: dm.Boolean}, " 1\n", "true"},
		{dm.Spec{Type: dm.Boolean}, "false", "false"},
		{dm.Spec{Type: dm.Boolean}, "yes", refused},
		{dm.Spec{Type: dm.Int}, "-007", "-7"},
		{dm.Spec{Type: dm.Int}, "2147483648", refused},
		{dm.Spec{Type: dm.UnsignedInt}, "+4294967295", "4294967295"},
		{dm.Spec{Type: dm.UnsignedInt}, "", refused},
		{dm.Spec{Type: dm.UnsignedLong, Range: &dm.Range{Max: 9}}, "18446744073709551615", refused},
		{dm.Spec{Type: dm.DateTime}, "1970-01-01T01:09:17.716+01:00", "1970-01-01T00:09:17.716Z"},
		{dm.Spec{Type: dm.DateTime}, "0001-01-01T00:00:00", dm.UnknownTime},
		{dm.Spec{Type: dm.DateTime}, "0001-01-01T03:17:05Z", "0001-01-01T03:17:05Z"},
		{dm.Spec{Type: dm.DateTime}, "9999-12-31T23:00:00-02:00", refused},
		{dm.Spec{MaxLength: 2}, "éé", "éé"},
		{dm.Spec{MaxLength: 2}, " ab", refused},
		{dm.Spec{Enum: []string{"Up"}}, "up", refused},
		{dm.Spec{Type: dm.HexBinary, MaxLength: 2}, "0aFf", "0AFF"},
		{dm.Spec{Type: dm.Base64}, "aG\nk=", "aGk="},
	} {
		got, err := c.spec.Canonical(c.text)
		if err != nil {
			got = refused
		}
		if got != c.want {
			t.Errorf("%v %q: got %q, want %q", c.spec.Type, c.text, got, c.want)
		}
	}
}

func TestSelects(t *testing.T) {
	for path, want := range map[string]bool{"": true, "Device.": true, "Device.Port.*.": true, "Device.Port.1.Name": true,
		"Device.Port": false, "Device.Port.2.": false, "Device.Port.1.Name.": false} {
		if dm.Path(path).Selects("Device.Port.1.Name") != want {
			t.Errorf("%q: want %v", path, want)
		}
	}
}
