package datamodel_test

import (
	"strings"
	"testing"

	dm "github.com/stbagent/stbagent/agent/datamodel"
)

func TestPathSyntax(t *testing.T) {
	for _, c := range []struct {
		path                  dm.Path
		parent, name, generic string
	}{
		{"", "", "", ""},
		{"Device.", "", "Device", "Device."},
		{"Device.Port.12.", "Device.Port.", "12", "Device.Port.{i}."},
		{"Device.Port.1.IPv4.01.Name2", "Device.Port.1.IPv4.01.", "Name2", "Device.Port.{i}.IPv4.01.Name2"},
		{"Device.Port.4294967296.Test()", "Device.Port.4294967296.", "Test()", "Device.Port.4294967296.Test()"},
	} {
		if parent, name := c.path.Split(); parent != c.parent || name != c.name || c.path.Generic() != c.generic {
			t.Errorf("%q: %q, %q, %q", c.path, parent, name, c.path.Generic())
		}
	}
}

func TestResolve(t *testing.T) {
	b := newBox(t, nil)
	for paths, want := range map[string]string{
		"Device.Port.*.":                "Device.Port.1. Device.Port.2.",
		"Device.Port.*.Name":            "Device.Port.1.Name Device.Port.2.Name",
		"Device.Info.Free Device.Info.": "Device.Info. Device.Info.Free",
		"Device.User.*. Device.Port.3. Device.Info Device.Port.[a].Name Device.Port.{i}.": "",
	} {
		if got := strings.Join(b.Resolve(t.Context(), strings.Fields(paths)...), " "); got != want {
			t.Errorf("%s: got %q, want %q", paths, got, want)
		}
	}
	if b.reads != 0 {
		t.Errorf("resolving made %d readings", b.reads)
	}
}

func TestAWriteNamesItsRowByNumber(t *testing.T) {
	b := newBox(t, nil)
	if _, err := b.AddRow(t.Context(), "Device.User."); err != nil {
		t.Fatal(err)
	}
	for _, row := range []string{"User.*.", "User.[cpe-1].", "User.{i}.", `User.[Name=="new"].`} {
		_, setErr := b.Set(t.Context(), requests(row+"Name", "x"))
		attributesErr := b.SetAttributes(t.Context(), []dm.AttributeChange{{Path: "Device." + row, OperatorOnly: new(true)}})
		for _, err := range []error{setErr, attributesErr, b.DeleteRow(t.Context(), "Device."+row)} {
			if firstReason(err) != dm.UnknownPath {
				t.Errorf("%s: %v", row, err)
			}
		}
	}
}

func FuzzPath(f *testing.F) {
	f.Add("Device.Port.*.Name")
	f.Add("Device.User.1..[a.b].{i}.")
	b := newBox(f, nil)
	f.Fuzz(func(t *testing.T, path string) {
		if parent, name := dm.Path(path).Split(); parent+name != strings.TrimSuffix(path, ".") {
			t.Errorf("%q splits into %q and %q", path, parent, name)
		}
		for _, exact := range b.Resolve(t.Context(), path) {
			if !dm.Path(exact).IsExact() || !dm.Path(path).Selects(exact) {
				t.Errorf("%q resolves to %q", path, exact)
			}
		}
		_, _ = b.Schema(t.Context(), path) // It must only end.
	})
}
