package datamodel_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	dm "github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/state"
)

// aliasRig has a table of each kind: Link goes by number, Net by its SSID, Server is
// stored, Own has aliases of a port's, and Plain has none.
type aliasRig struct {
	*dm.Model
	t        *testing.T
	flash    []byte
	writes   int
	links    []uint32
	nets     []string
	own      []string
	listings int
	hookErr  error
}

func (r *aliasRig) Replace(content []byte) error {
	r.flash = content
	r.writes++
	return nil
}

func newAliasRig(t *testing.T) *aliasRig {
	r := &aliasRig{t: t, links: []uint32{1, 2}, nets: []string{"home", "café"}, own: []string{"a", "twin", "twin", ""}}
	r.reboot()
	return r
}

func (r *aliasRig) reboot() {
	hook := &dm.Writer{Apply: func(context.Context, []dm.Change) error { return r.hookErr }}
	rename := &dm.Writer{Apply: func(_ context.Context, changes []dm.Change) error {
		r.nets[changes[0].Path[len("Device.Net.")]-'1'] = changes[0].Value
		return nil
	}}
	listed := func(device *dm.Object, name string, items *[]string, declare func(*dm.Object, string)) {
		list := func() ([]string, error) { r.listings++; return *items, nil }
		dm.Rows(device, name, list, func(t dm.Table, i int, item string) {
			t.Row(uint32(i+1), func(row *dm.Object) { declare(row, item) })
		})
	}
	store, _ := state.New(r.flash, r)
	r.Model = dm.New(store, func(device *dm.Object) {
		device.Setting("Uplink", dm.Spec{Reference: true}, "Device.Link.1,Device.Plain.1", nil)
		dm.Rows(device, "Link", func() ([]uint32, error) { return r.links, nil }, func(t dm.Table, _ int, n uint32) {
			t.Row(n, func(row *dm.Object) {
				row.AliasNamed(fmt.Sprint("eth0.", n))
				row.Setting("MTU", dm.Spec{}, "1500", nil)
			})
		})
		listed(device, "Net", &r.nets, func(row *dm.Object, ssid string) {
			row.AliasBy("SSID")
			row.Live("SSID", dm.Spec{}, ssid, rename)
		})
		listed(device, "Own", &r.own, func(row *dm.Object, alias string) { row.String("Alias", alias) })
		listed(device, "Plain", &r.own, func(row *dm.Object, text string) { row.String("Text", text) })
		device.StoredTable("Server", dm.TableSpec{MaxRows: 2}, func(row *dm.Object, _ uint32) {
			row.Alias()
			row.Setting("Host", dm.Spec{MaxLength: 4}, "", hook)
			row.StoredTable("Port", dm.TableSpec{MaxRows: 2}, func(port *dm.Object, _ uint32) {
				port.Alias()
				port.Setting("Use", dm.Spec{Reference: true}, "", nil)
			})
			row.StoredTable("Note", dm.TableSpec{MaxRows: 2}, func(note *dm.Object, _ uint32) { note.Setting("Text", dm.Spec{}, "", nil) })
		})
	}).As(dm.ACS)
}

func (r *aliasRig) set(pairs ...string) {
	r.t.Helper()
	if _, err := r.Set(r.t.Context(), requests(pairs...)); err != nil {
		r.t.Fatal(pairs, err)
	}
}

// expect reads paths, which are apart by spaces, as a reply would name them.
func (r *aliasRig) expect(byAlias bool, paths, want string) {
	r.t.Helper()
	full := strings.Fields("Device." + strings.ReplaceAll(paths, " ", " Device."))
	naming := r.Naming(r.t.Context(), full, byAlias)
	var found []dm.Change
	err := naming.Get(r.t.Context(), full, func(p *dm.Param) { found = append(found, dm.Change{Path: p.Path, Value: naming.Value(p)}) })
	var got []string
	for _, entry := range dm.Rename(naming, found, func(c *dm.Change) *string { return &c.Path }) {
		got = append(got, entry.Path+"="+entry.Value)
	}
	if reasonOf(err) == dm.UnknownPath {
		got = []string{"unknown"}
	}
	if text := strings.ReplaceAll(strings.Join(got, " "), "Device.", ""); text != want {
		r.t.Errorf("%s: got %q (%v), want %q", paths, text, err, want)
	}
}

func TestRepliesNameRowsAsTheyWereAsked(t *testing.T) {
	r := newAliasRig(t)
	r.Model = r.WithAutoCreate()
	r.set("Server.[a].Port.[b].Use", "")
	for _, c := range []struct{ paths, byNumber, byAlias string }{
		{"Server.[a].Port.1.Use", "Server.[a].Port.1.Use=", "Server.[a].Port.1.Use="},
		{"Server.1.Port.[b].Use", "Server.1.Port.[b].Use=", "Server.1.Port.[b].Use="},
		{"Server.1.Port.", "Server.1.Port.1.Alias=b Server.1.Port.1.Use=", "Server.1.Port.[b].Alias=b Server.1.Port.[b].Use="},
		{"Server.*.Port.[b].Use", "Server.1.Port.[b].Use=", "Server.[a].Port.[b].Use="},
		{"Server.[a].Port.*.Use", "Server.[a].Port.1.Use=", "Server.[a].Port.[b].Use="},
		{"Link.[cpe-eth0.2].MTU Link.2.MTU", "Link.2.MTU=1500 Link.[cpe-eth0.2].MTU=1500", "Link.2.MTU=1500 Link.[cpe-eth0.2].MTU=1500"},
		{"Own.", "Own.1.Alias=a Own.2.Alias=twin Own.3.Alias=twin Own.4.Alias=", "Own.[a].Alias=a Own.2.Alias=twin Own.3.Alias=twin Own.4.Alias="},
		{"Uplink", "Uplink=Link.1,Plain.1", "Uplink=Link.[cpe-eth0.1],Plain.1"},
	} {
		r.expect(false, c.paths, c.byNumber)
		r.expect(true, c.paths, c.byAlias)
	}
	for _, path := range []string{"Server.[A].", "Server.[a]", "Server.[].", "Server.[a.", "[a].", "Own.[twin].", "Plain.[a].", "Server.[a].[b]."} {
		r.expect(false, path, "unknown")
	}
}

func TestAliasModeListsATableOnce(t *testing.T) {
	r := newAliasRig(t)
	r.own = []string{"a", "b"}
	r.expect(true, "Own. Plain.", "Own.[a].Alias=a Own.[b].Alias=b Plain.1.Text=a Plain.2.Text=b")
	if r.listings != 2 {
		t.Errorf("%d listings of two tables", r.listings)
	}
}

func TestAliasRules(t *testing.T) {
	r := newAliasRig(t)
	for _, c := range []struct {
		set  []string
		want dm.Reason
	}{
		{[]string{"Link.1.Alias", ""}, dm.BadValue},
		{[]string{"Link.1.Alias", "1st"}, dm.BadValue},
		{[]string{"Link.1.Alias", "cpe-x"}, dm.BadValue},
		{[]string{"Link.1.Alias", "a].b"}, dm.BadValue},
		{[]string{"Link.1.Alias", strings.Repeat("a", 65)}, dm.BadValue},
		{[]string{"Link.1.Alias", "my *.link", "Link.2.Alias", "b"}, 0},
		{[]string{"Link.[b].Alias", "my *.link"}, dm.DuplicateKey},
		{[]string{"Link.[b].MTU", "1", "Link.2.MTU", "2"}, dm.BadRequest},
		{[]string{"Link.[my *.link].Alias", "b", "Link.[b].Alias", "cpe-eth0.2"}, 0},
		{[]string{"Server.[new].Host", "h"}, dm.UnknownPath},
		{[]string{"Own.[a].Alias", "b"}, dm.ReadOnly},
	} {
		_, err := r.Set(t.Context(), requests(c.set...))
		if firstReason(err) != c.want || c.want == dm.DuplicateKey && !strings.Contains(err.Error(), c.set[0]) {
			t.Errorf("%q: %v", c.set, err)
		}
	}
	if _, err := r.As(dm.ControlGroup).Set(t.Context(), requests("Link.2.Alias", "c")); firstReason(err) != dm.Denied {
		t.Errorf("the control group got %v", err)
	}
	r.reboot()
	r.expect(false, "Link.*.Alias", "Link.1.Alias=b Link.2.Alias=cpe-eth0.2")
}

func TestAnAliasStaysWithItsThing(t *testing.T) {
	r := newAliasRig(t)
	r.set("Net.[cpe-home].Alias", "main", "Link.1.Alias", "wan")
	r.nets, r.links = []string{"café", "café"}, []uint32{2}
	r.reboot()
	r.expect(false, "Net.*.Alias Link.*.Alias", "Link.2.Alias=cpe-eth0.2 Net.1.Alias=cpe-caf Net.2.Alias=cpe-caf-2")
	r.expect(false, "Net.[main].", "unknown")
	r.nets, r.links = []string{"café", "home"}, []uint32{1, 2}
	r.expect(true, "Net.*.SSID Link.[wan].MTU", "Link.[wan].MTU=1500 Net.[cpe-caf].SSID=café Net.[main].SSID=home")

	r.set("Net.[main].SSID", "den")
	r.set("Net.1.SSID", "bar")
	r.expect(true, "Net.*.SSID", "Net.[cpe-caf].SSID=bar Net.[main].SSID=den")
	r.nets[1] = "home" // As when a network change is undone.
	r.expect(true, "Net.*.SSID", "Net.[cpe-caf].SSID=bar Net.[main].SSID=home")

	r.links = []uint32{2}
	r.set("Link.2.Alias", "wan")
	r.links = []uint32{1, 2}
	r.expect(false, "Link.*.Alias", "Link.1.Alias=cpe-eth0.1 Link.2.Alias=wan")
}

func TestRowsThatComeAndGoDoNotFillTheState(t *testing.T) {
	r := newAliasRig(t)
	for n := uint32(100); n < 300; n++ {
		r.links = []uint32{n}
		writes := r.writes
		r.expect(true, "Link.*.MTU", fmt.Sprintf("Link.[cpe-eth0.%d].MTU=1500", n))
		if r.writes != writes {
			t.Fatal("a read wrote to the flash")
		}
		r.set(fmt.Sprintf("Link.%d.Alias", n), fmt.Sprint("name", n))
	}
	if kept := strings.Count(string(r.flash), `"name`); kept != 65 || !strings.Contains(string(r.flash), "name298") {
		t.Errorf("%d aliases are kept", kept)
	}
}

func TestAutoCreateIsAllOrNothing(t *testing.T) {
	r := newAliasRig(t)
	r.Model = r.WithAutoCreate()
	var added []string
	r.Subscribe(func(u dm.Update) {
		if u.Kind == dm.RowAdded {
			added = append(added, u.Paths()...)
		}
	})
	for _, c := range []struct {
		set  []string
		want dm.Reason
	}{
		{[]string{"Server.[a].Host", "too long"}, dm.BadValue},
		{[]string{"Server.[a].Colour", "x"}, dm.UnknownPath},
		{[]string{"Server.[a].Port.1.Use", ""}, dm.UnknownPath},
		{[]string{"Server.[a].Note.[n].Text", "x"}, dm.UnknownPath},
		{[]string{"Server.7.Port.[p].Use", ""}, dm.UnknownPath},
		{[]string{"Server.[cpe-1].Host", "x"}, dm.UnknownPath},
		{[]string{"Link.[new].MTU", "1"}, dm.UnknownPath},
		{[]string{"Server.[a].Host", "x", "Server.[b].Host", "x", "Server.[c].Host", "x"}, dm.TableFull},
	} {
		if _, err := r.Set(t.Context(), requests(c.set...)); firstReason(err) != c.want || r.writes != 0 {
			t.Errorf("%q: %v, after %d writes", c.set, err, r.writes)
		}
	}
	r.hookErr = errors.New("busy")
	if _, err := r.Set(t.Context(), requests("Server.[a].Host", "x")); reasonOf(err) != dm.Unavailable || strings.Contains(string(r.flash), "Server") {
		t.Errorf("%v left %s", err, r.flash)
	}
	r.hookErr = nil
	writes := r.writes
	r.set("Uplink", "Device.Server.[a].Port.[q]", "Server.[a].Port.[p].Use", "", "Server.[a].Port.[q].Use", "")
	if got := strings.Join(added, " "); got != "Device.Server.1. Device.Server.1.Port.1. Device.Server.1.Port.2." || r.writes != writes+1 {
		t.Errorf("added %s in %d writes", got, r.writes-writes)
	}
	r.reboot()
	r.expect(false, "Uplink Server.[a].Port.*.Alias", "Uplink=Server.1.Port.2 Server.[a].Port.1.Alias=p Server.[a].Port.2.Alias=q")
}

func TestRowsAreAddedAndDeletedByAlias(t *testing.T) {
	r := newAliasRig(t)
	for _, c := range []struct {
		path string
		want dm.Reason
	}{
		{"Server.[a.b].", 0}, {"Server.[a.b].", dm.UnknownPath}, {"Server.[1].", dm.UnknownPath}, {"Server.[cpe-2].", dm.UnknownPath},
		{"Server.[b]", dm.UnknownPath}, {"Server.[x].Port.[p].", dm.UnknownPath}, {"Server.[a.b].Note.[n].", dm.UnknownPath},
		{"Link.[x].", dm.UnknownPath}, {"Server.[a.b].Port.", 0}, {"Server.1.Port.[p].", 0}, {"Server.1.Port.[q].", dm.TableFull},
	} {
		if _, err := r.AddRow(t.Context(), "Device."+c.path); reasonOf(err) != c.want {
			t.Errorf("%s: %v", c.path, err)
		}
	}
	r.expect(true, "Server.*.Port.*.Use", "Server.[a.b].Port.[cpe-1].Use= Server.[a.b].Port.[p].Use=")
	r.set("Server.1.Port.[p].Use", "Device.Link.1")
	if err := r.DeleteRow(t.Context(), "Device.Server.[a.b]."); err != nil || strings.Contains(string(r.flash), "Server.1.") {
		t.Errorf("%v left %s", err, r.flash)
	}
}

func TestReferencesAndAttributesStayWithARenamedRow(t *testing.T) {
	r := newAliasRig(t)
	r.set("Link.1.Alias", "wan")
	r.set("Uplink", "Device.Link.[wan].,Device.Link.2")
	if err := r.SetAttributes(t.Context(), []dm.AttributeChange{{Path: "Device.Link.[wan].MTU", Notification: new(dm.Active)}}); err != nil {
		t.Fatal(err)
	}
	r.set("Link.1.Alias", "lan", "Link.2.Alias", "wan")
	r.reboot()
	r.expect(false, "Uplink", "Uplink=Link.1.,Link.2")
	r.expect(true, "Uplink", "Uplink=Link.[lan].,Link.2")
	if !r.IsWatched("Device.Link.1.MTU") || r.IsWatched("Device.Link.2.MTU") {
		t.Error("the notification has moved")
	}
	if weak := r.WithNumbers(t.Context(), "Device.Link.[wan]"); weak != "Device.Link.2" {
		t.Errorf("a weak reference leads to %s", weak)
	}
	if _, err := r.Set(t.Context(), requests("Uplink", "Device.Link.[gone]")); firstReason(err) != dm.BadValue {
		t.Errorf("an unknown alias gave %v", err)
	}
}

func TestAliasesAreExportedAndImported(t *testing.T) {
	r := newAliasRig(t)
	r.set("Link.1.Alias", "wan", "Net.1.Alias", "main")
	backup, _ := json.Marshal(r.Export(t.Context()))
	restore := func(text string) error {
		var wanted dm.Contents
		if err := json.Unmarshal([]byte(text), &wanted); err != nil {
			t.Fatal(err)
		}
		_, err := r.Import(t.Context(), wanted, dm.ImportScope{})
		return err
	}
	r.set("Link.1.Alias", "lan", "Link.2.Alias", "wan")
	r.nets = []string{"café", "home"}
	for _, bad := range []string{`{"alias":"1"}`, `{"alias":"cpe-eth0.2","row":1}`, `{"alias":"a","row":1},{"alias":"a","row":2}`} {
		if restore(`{"aliases":{"Device.Link.":[`+bad+`]}}`) == nil {
			t.Errorf("%s was taken", bad)
		}
	}
	if err := restore(string(backup)); err != nil {
		t.Fatal(err)
	}
	r.expect(false, "Link.*.Alias Net.[main].SSID", "Link.1.Alias=wan Link.2.Alias=cpe-eth0.2 Net.[main].SSID=home")
}

// Whatever a path is, each name in its reply leads back to the parameter that it stands for.
func FuzzAliasedPath(f *testing.F) {
	for _, seed := range []string{"Link.[cpe-eth0.1].", "Server.[a.b].Port.[*].Use", "Server.*.Port.[p].", "[.[.].]", "Net.[cpe-caf]", "Server.[a.b].[x]."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, below string) {
		r, ctx, path := newAliasRig(t), t.Context(), "Device."+below
		// Most paths are refused.
		_, _ = r.AddRow(ctx, path)
		_, _ = r.WithAutoCreate().Set(ctx, requests(below, path))
		naming := r.Naming(ctx, []string{path}, true)
		names, _ := naming.Names(ctx, path, false)
		entries := make([]dm.Change, len(names))
		for i, name := range names {
			entries[i] = dm.Change{Path: name.Path, Value: name.Path}
		}
		for _, entry := range dm.Rename(naming, entries, func(c *dm.Change) *string { return &c.Path }) {
			if exact := r.WithNumbers(ctx, entry.Path); exact != entry.Value {
				t.Errorf("%s stands for %s, but leads to %s", entry.Path, entry.Value, exact)
			}
		}
	})
}
