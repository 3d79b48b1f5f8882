package schedule

import "time"

// Alarm is a timer that can be brought forward, but not put off.
type Alarm struct {
	timer *time.Timer
	// due is zero while the alarm is off.
	due time.Time
}

// NewAlarm returns an alarm that is off.
func NewAlarm() *Alarm {
	a := &Alarm{timer: time.NewTimer(time.Hour)}
	a.Stop()
	return a
}

// Rings delivers once. Call Stop before setting the alarm again.
func (a *Alarm) Rings() <-chan time.Time { return a.timer.C }

// SetWithin has the alarm ring after delay, unless it is to ring sooner.
func (a *Alarm) SetWithin(delay time.Duration) {
	if due := time.Now().Add(delay); a.due.IsZero() || due.Before(a.due) {
		a.due = due
		a.timer.Reset(delay)
	}
}

// Stop turns the alarm off.
func (a *Alarm) Stop() {
	a.due = time.Time{}
	a.timer.Stop()
}
