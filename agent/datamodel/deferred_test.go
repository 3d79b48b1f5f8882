package datamodel_test

import (
	"context"
	"testing"

	dm "github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/state"
)

func TestAnImportLeavesTheWayBack(t *testing.T) {
	const path = "Device.VLAN"
	writer := &dm.Writer{DeferTo: "vlan", Apply: func(context.Context, []dm.Change) error {
		t.Error("a deferred write was applied")
		return nil
	}}
	m := dm.New(state.InMemory(), func(device *dm.Object) { device.Setting("VLAN", dm.Spec{}, "1", writer) })
	expect := func(m *dm.Model, want string) {
		t.Helper()
		var got string
		if err := m.Get(t.Context(), []string{path}, func(p *dm.Param) { got = p.Value }); err != nil || got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
	if _, err := m.Set(t.Context(), requests("VLAN", "7")); err != nil {
		t.Fatal(err)
	}
	if err := m.Settle(m.Deferred(), true); err != nil {
		t.Fatal(err)
	}

	backup := dm.Contents{Values: map[string]string{path: "99"}}
	if leftOut, err := m.Import(t.Context(), backup, dm.ImportScope{}); err != nil || len(leftOut) != 1 {
		t.Errorf("without trust: %v, %v", leftOut, err)
	}
	if _, err := m.Import(t.Context(), backup, dm.ImportScope{Trusted: true}); err != nil {
		t.Fatal(err)
	}
	expect(m, "99")
	expect(m.WithoutDeferred(), "7")
	if err := m.Settle(m.Deferred(), false); err != nil {
		t.Fatal(err)
	}
	expect(m, "7")
}

func TestAnImportOfADeferredValueDoesNotSettleIt(t *testing.T) {
	const path = "Device.VLAN"
	writer := &dm.Writer{DeferTo: "vlan"}
	m := dm.New(state.InMemory(), func(device *dm.Object) { device.Setting("VLAN", dm.Spec{}, "1", writer) })
	if _, err := m.Set(t.Context(), requests("VLAN", "99")); err != nil {
		t.Fatal(err)
	}
	if _, err := m.Import(t.Context(), dm.Contents{Values: map[string]string{path: "99"}}, dm.ImportScope{}); err != nil {
		t.Fatal(err)
	}
	if err := m.Settle(m.Deferred(), false); err != nil {
		t.Fatal(err)
	}
	if value, isStored := m.Stored(path); isStored {
		t.Errorf("%s is stored after the undo", value)
	}
}
