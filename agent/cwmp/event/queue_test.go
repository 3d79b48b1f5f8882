package event

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/platform/sim"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, store *state.Store, bootID, registration string) *Queue {
	t.Helper()
	q := NewQueue(store)
	must(t, q.Start(bootID, nil, false))
	_, err := q.Register(registration)
	must(t, err)
	return q
}

func takeAll(q *Queue) Batch { return q.Take(0, func(Code) bool { return false }) }

func deliver(t *testing.T, q *Queue, want string) {
	t.Helper()
	if got := fmt.Sprint(List(takeAll(q).Events)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	must(t, q.Delivered(Delivery{}))
}

func TestBootstrapDiscardsOtherEvents(t *testing.T) {
	store := state.InMemory()
	q := start(t, store, "1", "a")
	deliver(t, q, "[{0 BOOTSTRAP } {1 BOOT }]")
	q.Raise(Periodic)
	must(t, q.RaiseDurably("X 00AB12 Alarm"))
	for _, url := range []string{"b", "a"} {
		if changed, err := q.Register(url); !changed || err != nil {
			t.Errorf("moving to %s: %v, %v", url, changed, err)
		}
	}
	deliver(t, start(t, store, "1", "a"), "[{0 BOOTSTRAP }]")
	deliver(t, start(t, store, "2", "c"), "[{0 BOOTSTRAP } {1 BOOT }]")
}

func TestRebootEventsOutlastAnotherBoot(t *testing.T) {
	store := state.InMemory()
	q := start(t, store, "1", "a")
	deliver(t, q, "[{0 BOOTSTRAP } {1 BOOT }]")
	must(t, NewQueue(store).Start("2", []string{"k", "k"}, false))
	deliver(t, start(t, store, "3", "a"), "[{1 BOOT } {M Reboot k} {M Reboot k}]")
}

func TestScheduledInforms(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, box := state.InMemory(), sim.New("1")
		q := start(t, store, "1", "a")
		must(t, errors.Join(q.Schedule("moved", time.Minute, box), q.Schedule("moved", time.Hour, box)))
		box.SetClock(time.Unix(0, 0), false)
		must(t, q.Schedule("clockless", 30*time.Minute, box))
		if left, _ := q.NextScheduledInform(box); left != 30*time.Minute {
			t.Errorf("next in %v", left)
		}

		box.Reboot()
		q = start(t, store, "2", "a")
		if left, isScheduled := q.NextScheduledInform(box); isScheduled {
			t.Errorf("with no clock after a reboot, next in %v", left)
		}
		box.SetClock(time.Now().Add(2*time.Hour), true)
		must(t, q.RaiseScheduledInforms(box))
		deliver(t, q, "[{0 BOOTSTRAP } {1 BOOT } {3 SCHEDULED } {M ScheduleInform moved}]")

		for range maxStored {
			must(t, q.Schedule("", time.Hour, box))
		}
		if err := q.Schedule("", time.Hour, box); !errors.Is(err, ErrFull) {
			t.Errorf("one too many: %v", err)
		}
	})
}

func TestEventsThatDoNotFitFollowWithTheirSingleEvents(t *testing.T) {
	q := start(t, state.InMemory(), "1", "a")
	must(t, q.saved.SaveBestEffort(func(s *saved) {
		s.Pending = []Event{{Code: Scheduled}, {MScheduleInform, "a"}, {MScheduleInform, "b"}, {MReboot, "c"}, {MReboot, "d"}, {MReboot, "e"}}
	}))
	batch := q.Take(maxPerInform-6, func(Code) bool { return false })
	if got := fmt.Sprint(batch.Events); got != "[{0 BOOTSTRAP } {1 BOOT } {3 SCHEDULED } {M ScheduleInform a} {M Reboot c} {M Reboot d}]" {
		t.Errorf("first %s", got)
	}
	must(t, q.Delivered(Delivery{}))
	deliver(t, q, "[{1 BOOT } {3 SCHEDULED } {M ScheduleInform b} {M Reboot e}]")
	deliver(t, q, "[]")
}

// TestNoEventIsLostOrRepeated runs seeded random histories against a plain set
// of the events that are undelivered.
func TestNoEventIsLostOrRepeated(t *testing.T) {
	codes := []Code{Periodic, DiagnosticsComplete, ConnectionRequest, "X 00AB12 A", "X 00AB12 B"}
	for seed := range uint64(200) {
		random, store, boot := rand.New(rand.NewPCG(seed, 0)), state.InMemory(), 0
		q := start(t, store, "0", "a")
		undelivered := map[Code]bool{Bootstrap: true, Boot: true}
		raise := func() {
			for range random.IntN(3) {
				code := codes[random.IntN(len(codes))]
				if undelivered[code] = true; code[0] == 'X' {
					must(t, q.RaiseDurably(code))
				} else {
					q.Raise(code)
				}
			}
		}
		for range 40 {
			raise()
			batch, sent := takeAll(q), undelivered
			undelivered = map[Code]bool{}
			list := List(batch.Events)
			if len(list) != len(sent) || slices.ContainsFunc(list, func(e Event) bool { return !sent[e.Code] }) {
				t.Fatalf("seed %d: sent %v, undelivered %v", seed, list, sent)
			}
			raise()
			if random.IntN(2) == 0 {
				must(t, errors.Join(q.Delivered(Delivery{}), q.Checkpoint(0, false)))
				continue
			}
			q.Return(batch)
			must(t, q.Checkpoint(1, false))
			for code := range sent {
				if code != ConnectionRequest {
					undelivered[code] = true
				}
			}
			if random.IntN(3) == 0 { // A power cut.
				boot++
				q = start(t, store, fmt.Sprint(boot), "a")
				delete(undelivered, DiagnosticsComplete)
				delete(undelivered, ConnectionRequest)
				undelivered[Boot] = true
			}
		}
	}
}

func TestEventThatRecursDuringFailedSessionsIsStoredOnce(t *testing.T) {
	q := start(t, state.InMemory(), "1", "a")
	deliver(t, q, "[{0 BOOTSTRAP } {1 BOOT }]")
	for range 2 * maxStored {
		batch := takeAll(q)
		must(t, q.RaiseDurably("X 00AB12 A"))
		q.Return(batch)
	}
	must(t, q.RaiseDurably("X 00AB12 B"))
	deliver(t, q, "[{X 00AB12 A } {X 00AB12 B }]")
	deliver(t, q, "[]")
}
