package datamodel_test

import (
	"errors"
	"syscall"
	"testing"

	dm "github.com/stbagent/stbagent/agent/datamodel"
)

// replaceUser deletes the first user, adds a named one and sets one more parameter.
func (b *box) replaceUser(t *testing.T, path, value string) error {
	_, err := b.Transact(t.Context(), func(tx *dm.Transaction) error {
		refusals := tx.DeleteRows("Device.User.1.")
		rows, more := tx.AddRows("Device.User.")
		tx.Set(dm.Request{Change: dm.Change{Path: rows[0] + "Name", Value: "ann"}}, dm.Request{Change: dm.Change{Path: "Device." + path, Value: value}})
		return errors.Join(refusals[0], more[0])
	})
	return err
}

func boxWithTwoUsers(t *testing.T) *box {
	b := newBox(t, nil)
	for range 2 {
		if _, err := b.AddRow(t.Context(), "Device.User."); err != nil {
			t.Fatal(err)
		}
	}
	if err := b.set("User.1.Name=old"); err != nil {
		t.Fatal(err)
	}
	return b
}

func TestRowsAndValuesGoToFlashInOneWrite(t *testing.T) {
	b := boxWithTwoUsers(t)
	before := b.flash.writes
	if err := b.replaceUser(t, "Info.Level", "9"); err != nil || b.flash.writes != before+1 {
		t.Errorf("%d writes, %v", b.flash.writes-before, err)
	}
	newBox(t, b.flash.content).expect(t, "Info.Level=9 User.2.Name=new User.3.Name=ann", "Device.Info.Level", "Device.User.")
}

func TestRowsAndValuesFailTogether(t *testing.T) {
	for name, fail := range map[string]func(*box) error{
		"bad value":  func(b *box) error { return b.replaceUser(t, "Info.Volume", "loud") },
		"full flash": func(b *box) error { b.flash.err = syscall.ENOSPC; return b.replaceUser(t, "Info.Volume", "9") },
		"hook": func(b *box) error {
			b.onVolume = func(string) error { return errors.New("refused") }
			return b.replaceUser(t, "Info.Volume", "9")
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := boxWithTwoUsers(t)
			b.Subscribe(func(update dm.Update) { t.Errorf("told of %v", update) })
			if fail(b) == nil {
				t.Error("it succeeded")
			}
			for _, seen := range []*box{b, newBox(t, b.flash.content)} {
				seen.expect(t, "Info.Volume=5 User.1.Name=old User.2.Name=new", "Device.Info.Volume", "Device.User.")
			}
		})
	}
}

func TestRowsAndValuesOutlastACrashTogether(t *testing.T) {
	b := boxWithTwoUsers(t)
	var atCrash []byte
	b.onVolume = func(string) error { atCrash = b.flash.content; return nil }
	if err := b.replaceUser(t, "Info.Volume", "9"); err != nil {
		t.Fatal(err)
	}
	restarted := newBox(t, atCrash)
	if err := restarted.Replay(t.Context()); err != nil {
		t.Fatal(err)
	}
	restarted.expect(t, "Info.Volume=9 User.2.Name=new User.3.Name=ann", "Device.Info.Volume", "Device.User.")
}
