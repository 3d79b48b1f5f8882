package commands

import (
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/agent/usp/operate"
	"github.com/stbagent/stbagent/internal/schedule"
)

// timers is the operate.Queue of Device.ScheduleTimer(), which outlasts a reboot.
type timers struct {
	host  *feature.Host
	saved *state.Section[savedTimers]
	// wake leads to a call of report.
	wake func()

	mu    sync.Mutex
	alarm *time.Timer
}

type savedTimers struct {
	// Timers are by the number of their Request.
	Timers map[uint32]timer `json:"timers,omitempty"`
}

type timer struct {
	Age   state.Stopwatch `json:"age"`
	Delay time.Duration   `json:"delay"`
}

func newTimers(host *feature.Host, wake func()) *timers {
	return &timers{host: host, saved: state.SectionOf[savedTimers](host.Store, "usp_timers"), wake: wake}
}

func (t *timers) declare(device *datamodel.Object) {
	if !device.Wants("ScheduleTimer()") {
		return
	}
	delay := mandatory(datamodel.DurationSetting("DelaySeconds", datamodel.Between(1, math.MaxUint32), time.Second, 0))
	device.Command("ScheduleTimer", queued(datamodel.Definitions(delay), func(order *operate.Order, inputs datamodel.Arguments) error {
		order.AfterAnswer(t.wake)
		return t.add(order.Number, delay.In(inputs))
	}))
}

func (t *timers) add(number uint32, delay time.Duration) error {
	return t.saved.Commit(func(saved *savedTimers) error {
		if saved.Timers == nil {
			saved.Timers = map[uint32]timer{}
		}
		saved.Timers[number] = timer{Age: state.StartStopwatch(t.host.Box.BootID(), t.host.Box), Delay: delay}
		return nil
	})
}

func (t *timers) Holds(number uint32) bool {
	_, holds := t.saved.Get().Timers[number]
	return holds
}

func (t *timers) Cancel(number uint32) error {
	return t.saved.Commit(func(saved *savedTimers) error {
		delete(saved.Timers, number)
		return nil
	})
}

// report calls ended for each timer whose time has come, and sets the alarm for the next.
func (t *timers) report(ended func(number uint32)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.alarm != nil {
		t.alarm.Stop()
	}
	t.editAges(func(age state.Stopwatch) state.Stopwatch { return age.Synced(t.host.Box) })
	wait := schedule.Never
	timers := t.saved.Get().Timers
	for _, number := range slices.Sorted(maps.Keys(timers)) {
		if left := timers[number].Delay - timers[number].Age.Read(t.host.Box); left > 0 {
			wait = min(wait, left)
			continue
		}
		ended(number)
		t.record(func(saved *savedTimers) { delete(saved.Timers, number) })
	}
	if wait != schedule.Never {
		t.alarm = time.AfterFunc(wait, t.wake)
	}
}

// resume carries the timers into this boot. It must come before the first report.
func (t *timers) resume() {
	t.editAges(func(age state.Stopwatch) state.Stopwatch { return age.Resumed(t.host.Box.BootID(), t.host.Box) })
}

// close saves the time counted so far, where the clock could not supply it after a reboot.
func (t *timers) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.alarm != nil {
		t.alarm.Stop()
	}
	t.editAges(func(age state.Stopwatch) state.Stopwatch {
		if age.Origin.IsZero() || age.Behind {
			return age.Checkpoint(t.host.Box)
		}
		return age
	})
}

func (t *timers) editAges(next func(state.Stopwatch) state.Stopwatch) {
	if len(t.saved.Get().Timers) == 0 {
		return
	}
	t.record(func(saved *savedTimers) {
		for number, each := range saved.Timers {
			each.Age = next(each.Age)
			saved.Timers[number] = each
		}
	})
}

func (t *timers) record(change func(*savedTimers)) {
	if err := t.saved.SaveBestEffort(change); err != nil {
		t.host.Log.Warn("a timer cannot be saved", "error", err)
	}
}
