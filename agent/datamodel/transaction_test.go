package datamodel_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"

	dm "github.com/stbagent/stbagent/agent/datamodel"
)

var settings = []string{"Device.Info.Level", "Device.Info.Code", "Device.Info.Volume"}

func TestEveryOffenderIsNamedAndNothingChanges(t *testing.T) {
	b := newBox(t, nil)
	err := b.set("Info.Code=ok", "Info.Name=x", "Info.Level=101", "Info.Nope=1", "Port.*.Name=x", "Info.=1")
	rejection, _ := errors.AsType[dm.Rejection](err)
	var reasons []dm.Reason
	for _, offender := range rejection {
		reasons = append(reasons, offender.Reason)
	}
	if want := []dm.Reason{dm.ReadOnly, dm.BadValue, dm.UnknownPath, dm.UnknownPath, dm.UnknownPath}; !slices.Equal(reasons, want) {
		t.Errorf("reasons %v from %v", reasons, err)
	}
	if err := b.set("Info.Code=a", "Info.Code=a"); reasonOf(err) != dm.BadRequest {
		t.Errorf("one name twice: %v", err)
	}
	if b.flash.content != nil {
		t.Errorf("refused requests wrote %s", b.flash.content)
	}
}

func TestWriteIsAppliedAgainAfterACrash(t *testing.T) {
	b := newBox(t, nil)
	var atCrash []byte
	b.onVolume = func(string) error { atCrash = b.flash.content; return nil }
	if err := b.set("Info.Volume=9", "Info.Level=9"); err != nil {
		t.Fatal(err)
	}
	for content, want := range map[string]string{string(atCrash): "9", string(b.flash.content): "5"} {
		restarted := newBox(t, []byte(content))
		if err := restarted.Replay(t.Context()); err != nil {
			t.Fatal(err)
		}
		restarted.expect(t, "Info.Level=9 Info.Code= Info.Volume="+want, settings...)
	}
}

// TestTransactionsAreAtomic runs seeded random requests, failures and restarts
// against a plain copy of what has been acknowledged.
func TestTransactionsAreAtomic(t *testing.T) {
	for seed := range uint64(50) {
		random, b := rand.New(rand.NewPCG(seed, 0)), newBox(t, nil)
		want := [3]string{"1", "", "5"}
		for range 60 {
			next, valid := want, true
			var assignments []string
			refuseVolume := random.IntN(5) == 0
			for _, i := range random.Perm(3)[:1+random.IntN(3)] {
				next[i] = fmt.Sprint(random.IntN(100))
				if random.IntN(10) == 0 {
					next[i], valid = "5000", false
				}
				valid = valid && (i != 2 || !refuseVolume || next[i] == want[i])
				assignments = append(assignments, settings[i][len("Device."):]+"="+next[i])
			}
			b.onVolume = func(value string) error {
				if refuseVolume && value != want[2] {
					return errors.New("refused")
				}
				return nil
			}
			if b.flash.err = nil; random.IntN(8) == 0 {
				b.flash.err = syscall.ENOSPC
			}
			err := b.set(assignments...)
			if b.flash.err == nil && (err == nil) != valid {
				t.Fatalf("seed %d: %v gave %v", seed, assignments, err)
			}
			if err == nil {
				want = next
			}
			if random.IntN(4) == 0 {
				volume := b.volume
				b = newBox(t, b.flash.content)
				b.volume = volume
				if err := b.Replay(t.Context()); err != nil {
					t.Fatal(err)
				}
			}
			b.expect(t, fmt.Sprintf("Info.Level=%s Info.Code=%s Info.Volume=%s", want[0], want[1], want[2]), settings...)
		}
	}
}
