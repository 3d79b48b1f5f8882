package search_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/agent/usp/search"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

type link struct {
	name, lower, seen string
	up                bool
	level             int32
	bytes             uint64
}

func declareLinks(device *datamodel.Object) {
	links := []link{
		{"eth0", "", datamodel.UnknownTime, true, -20, 1 << 63},
		{`a"].b%`, "Device.Link.1", "2026-01-01T00:00:00Z", false, 7, 9},
		{"wan", "Device.Link.2., Device.Link.1,Device.Link.*", "2026-01-01T00:00:00.5Z", true, -3, 10},
	}
	device.Table("Link", func(t datamodel.Table) {
		datamodel.Each(t, links, func(t datamodel.Table, i int, l link) {
			t.Row(uint32(i+1), func(row *datamodel.Object) {
				row.String("Name", l.name)
				row.Bool("Up", l.up)
				row.Int("Level", l.level)
				row.Value("Seen", datamodel.Spec{Type: datamodel.DateTime}, l.seen)
				row.Reference("Lower", l.lower)
				row.Value("Key", datamodel.Spec{Secret: true}, "hunter2")
				row.String("Private", "x")
				row.Command("Reset", datamodel.Command{})
				row.Event("Down", datamodel.Event{})
				row.Object("Stats", func(o *datamodel.Object) { o.Uint64("Bytes", l.bytes) })
				row.Table("Address", func(t datamodel.Table) {
					t.Row(4, func(row *datamodel.Object) { row.String("IP", "ip-"+l.name) })
				})
			})
		})
	})
}

type caller struct{}

// Permit hides one column, and one row's name.
func (caller) Permit(_ datamodel.Action, path string) *datamodel.Error {
	if strings.HasSuffix(path, "Private") || path == "Device.Link.3.Address.4.IP" {
		return &datamodel.Error{Path: path, Reason: datamodel.Denied}
	}
	return nil
}

func newModel() *datamodel.Model { return datamodel.New(state.InMemory(), declareLinks).As(caller{}) }

// cases has paths below Device.Link., and their matches there or their error.
func cases() map[string]string {
	return map[string]string{
		``: ``, `2.`: `2.`, `9.`: `7016`, `1.Nothing`: `7026`, `*.Up`: `1.Up 2.Up 3.Up`, `*.Nothing`: `7026`,
		`[Up==true].Reset()`: `1.Reset() 3.Reset()`, `[Up==0].Down!`: `2.Down!`, `[ Up != 1 ].`: `2.`,
		`[Level==07].`: `2.`, `[Level==+7].`: `2.`, `[Level<-3].`: `1.`, `[Level<=-3].`: `1. 3.`, `[Level>-4&&Up==true].`: `3.`,
		`[Level<9999999999].`: `1. 2. 3.`, `[Stats.Bytes>9].`: `1. 3.`, `[Stats.Bytes>=9223372036854775808].`: `1.`, `[Stats.Bytes>-1].`: `1. 2. 3.`,
		`[Seen>2026-01-01T00:00:00Z].`: `3.`, `[Seen<2030-01-01T00:00:00Z].`: `2. 3.`, `[Seen=="0001-01-01T00:00:00Z"].`: `1.`,
		`[Name=="a%22].b%25"].`: `2.`, `[Name=="none"].`: ``, `[Lower~="Device.Link.1"].`: `2. 3.`, `[Lower~="Device.Link"].`: ``, `[Lower~=""].`: ``,
		`[Up==true].Address.[IP=="ip-eth0"].IP`: `1.Address.4.IP`,

		`2.Lower+.Name`: `1.Name`, `1.Lower+.`: ``, `3.Lower+.`: `2.`, `3.Lower#2+.`: `1.`, `3.Lower#3+.`: ``, `3.Lower#*+.`: `1. 2.`,
		`*.Lower#*+.`: `1. 2.`, `3.Lower+.Lower+.Name`: `1.Name`, `2.Lower+.Nothing`: `7026`, `2.Level+.`: `7026`,
		`[Lower+.Name=="eth0"].`: `2.`, `[Lower#*+.Name=="eth0"].`: `2. 3.`, `[Lower+.Lower+.Stats.Bytes>0].`: `3.`,

		`[Key=="hunter2"].`: ``, `[Key!="hunter2"].`: ``, `[Key!="other"].`: ``, `[Private=="x"].`: `7026`, `[Nothing=="x"].`: `7026`,
		`[Lower+.Private=="x"].`: ``, `3.Address.[IP=="ip-wan"].`: ``, `3.Address.[IP!="ip-wan"].`: ``, `1.Stats.[Bytes==1].`: `7026`,

		`[].`: `7008`, `[Up==true]`: `7008`, `*`: `7008`, `{i}.`: `7008`, `[Up=true].`: `7008`, `[Up==true||Up==false].`: `7008`, `[Name=="x].`: `7008`,
		`[Name==eth0].`: `7008`, `[Up=="true"].`: `7008`, `[Name>"a"].`: `7008`, `[Up<1].`: `7008`, `[Level==x].`: `7008`, `[Level~=1].`: `7008`, `[Name=="%"].`: `7008`,
		`[Address.*.IP=="x"].`: `7008`, `[Address.4.IP=="x"].`: `7008`, `1.Lower#0+.`: `7008`, `1.Lower+`: `7008`, `1..`: `7008`, `1.Reset().`: `7008`,

		`2.` + strings.Repeat(`Lower+.`, 9):             `7008`,
		`[Up==1` + strings.Repeat(`&&Up==1`, 16) + `].`: `7008`,
		strings.Repeat(`a.`, 31):                        `7008`,
		strings.Repeat(`a`, 2048):                       `7008`,
	}
}

func textOf(paths []string, err *wire.Error) string {
	if err != nil {
		return fmt.Sprint(err.Code)
	}
	return strings.ReplaceAll(strings.Join(paths, " "), "Device.Link.", "")
}

func TestResolve(t *testing.T) {
	model := newModel()
	for path, want := range cases() {
		if got := textOf(search.Resolve(t.Context(), model, "Device.Link."+path)); got != want {
			t.Errorf("%.80s: got %q, want %q", path, got, want)
		}
	}
}

// Paths that share a column are answered from its index.
func TestPathsGiveTheSameTogetherAsAlone(t *testing.T) {
	var paths []search.Path
	var wanted []string
	for text, want := range cases() {
		if path, err := search.Parse("Device.Link." + text); err == nil {
			paths = append(paths, path, path)
			wanted = append(wanted, want, want)
		}
	}
	for i, result := range search.ResolveAll(t.Context(), newModel(), paths, wire.ObjectDoesNotExist) {
		if got := textOf(result.Paths, result.Err); got != wanted[i] {
			t.Errorf("%s: got %q, want %q", paths[i], got, wanted[i])
		}
	}
}

func TestCovers(t *testing.T) {
	for _, c := range []struct {
		path, exact string
		want        bool
	}{
		{"Device.", "Device.Link.8.Name", true},
		{"Device.Link.*.Name", "Device.Link.8.Name", true},
		{"Device.Link.*.Name", "Device.Link.8.Names", false},
		{"Device.Link.1.", "Device.Link.11.Name", false},
		{"Device.Link.[Up==true].", "Device.Link.3.Down!", true},
		{"Device.Link.[Up==true].", "Device.Link.2.Down!", false},
		{"Device.Link.2.Lower+.Address.", "Device.Link.1.Address.9.", true},
	} {
		path, err := search.Parse(c.path)
		if err != nil || path.Covers(t.Context(), newModel(), c.exact) != c.want {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestManyKeysAreCheapAndManyScansAreRefused(t *testing.T) {
	const rows = 3000
	model := datamodel.New(state.InMemory(), func(device *datamodel.Object) {
		device.Table("T", func(table datamodel.Table) {
			datamodel.Each(table, make([]bool, rows), func(table datamodel.Table, i int, _ bool) {
				table.Row(uint32(i+1), func(row *datamodel.Object) { row.Uint("N", uint32(i+1)) })
			})
		})
	})
	last := func(format string) string {
		paths := make([]search.Path, rows)
		for i := range paths {
			paths[i], _ = search.Parse(fmt.Sprintf(format, i+1))
		}
		result := search.ResolveAll(t.Context(), model, paths, 0)[rows-1]
		return textOf(result.Paths, result.Err)
	}
	got := []string{last("Device.T.[N>0&&N==%d]."), last("Device.T.[N<-%d]."), last("Device.T.[N!=%d].")}
	if want := []string{"Device.T.3000.", "7005", "7005"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzPath(f *testing.F) {
	for path := range cases() {
		f.Add("Device.Link." + path)
	}
	model := newModel()
	f.Fuzz(func(t *testing.T, text string) {
		matches, _ := search.Resolve(t.Context(), model, text)
		path, _ := search.Parse(text)
		for _, exact := range matches {
			again, err := search.Resolve(t.Context(), model, exact)
			if err != nil || !slices.Equal(again, []string{exact}) || !path.Covers(t.Context(), model, exact) {
				t.Errorf("%q matches %q, which is not exact or not covered", text, exact)
			}
		}
	})
}
