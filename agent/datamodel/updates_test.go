package datamodel_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	dm "github.com/stbagent/stbagent/agent/datamodel"
)

func TestUpdatesSayWhoChangedWhat(t *testing.T) {
	b, ctx := newBox(t, nil), t.Context()
	var got []dm.Update
	stop := b.Subscribe(func(update dm.Update) { got = append(got, update) })
	acs := b.As(dm.ACS)
	_, setErr := acs.Set(ctx, requests("Info.Level", "07", "Info.Password", "secret"))
	_, addErr := b.As(dm.Owner).AddRow(ctx, "Device.User.")
	err := errors.Join(setErr, addErr, acs.DeleteRow(ctx, "Device.User.1."),
		acs.SetAttributes(ctx, []dm.AttributeChange{{Path: "Device.Info.", OperatorOnly: new(true)}}),
		b.Restore(map[string]*string{"Device.Info.Password": new("other")}))
	if err != nil {
		t.Fatal(err)
	}
	b.As(dm.ControlGroup).Announce([]string{"Device.Info.Free"})

	b.Announce(nil)
	b.onVolume = func(string) error { return errors.New("broken") }
	if b.set("Info.Level=2", "Info.Volume=1") == nil || b.set("Info.Level=x") == nil {
		t.Fatal("a bad write succeeded")
	}
	stop()
	b.Announce([]string{"Device.Info.Free"})

	want := []dm.Update{
		{Kind: dm.ValuesSet, By: dm.ACS, Changes: []dm.Changed{{Path: "Device.Info.Level", Value: "7", HasValue: true}, {Path: "Device.Info.Password"}}},
		{Kind: dm.RowAdded, By: dm.Owner, Changes: []dm.Changed{{Path: "Device.User.1."}}},
		{Kind: dm.RowDeleted, By: dm.ACS, Changes: []dm.Changed{{Path: "Device.User.1."}}},
		{Kind: dm.AttributesSet, By: dm.ACS, Changes: []dm.Changed{{Path: "Device.Info."}}},
		{Kind: dm.ValuesSet, By: dm.Agent, Changes: []dm.Changed{{Path: "Device.Info.Password"}}},
		{Kind: dm.ValuesPublished, By: dm.ControlGroup, Changes: []dm.Changed{{Path: "Device.Info.Free"}}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

// guest is a Caller that changes nothing and may not read the level.
type guest struct{}

func (guest) Permit(action dm.Action, path string) *dm.Error {
	if action != dm.Read || strings.HasSuffix(path, "Level") {
		return &dm.Error{Path: path, Reason: dm.Denied}
	}
	return nil
}

func TestACallersRulesCoverEveryRequest(t *testing.T) {
	b, ctx := newBox(t, nil), t.Context()
	if _, err := b.AddRow(ctx, "Device.User."); err != nil {
		t.Fatal(err)
	}
	m := b.As(guest{})
	_, setErr := m.Set(ctx, requests("Info.Code", "x"))
	_, addErr := m.AddRow(ctx, "Device.User.")
	for i, err := range []error{
		setErr, addErr, m.DeleteRow(ctx, "Device.User.1."),
		m.SetAttributes(ctx, []dm.AttributeChange{{Path: "Device.", OperatorOnly: new(true)}}),
		m.Get(ctx, []string{"Device.Info.Level"}, func(*dm.Param) {}),
	} {
		if reasonOf(err) != dm.Denied {
			t.Errorf("request %d: %v", i, err)
		}
	}
	var seen string
	m.Subscribe(func(update dm.Update) { seen += update.Changes[0].Value })
	err := errors.Join(b.set("Info.Level=42"), b.set("Info.Code=abc"), m.Get(ctx, []string{"Device.Info."}, func(p *dm.Param) { seen += " " + p.Value }))
	if err != nil || seen != "abc box 7 14 abc  5" {
		t.Errorf("the guest saw %q, %v", seen, err)
	}
}
