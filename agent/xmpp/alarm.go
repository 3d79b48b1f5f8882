package xmpp

import "time"

// alarm is a timer that can be brought forward, but not put off.
type alarm struct {
	timer *time.Timer
	// due is zero while the alarm is off.
	due time.Time
}

func newAlarm() *alarm {
	a := &alarm{timer: time.NewTimer(time.Hour)}
	a.stop()
	return a
}

func (a *alarm) rings() <-chan time.Time { return a.timer.C }

// setWithin has the alarm ring after delay, unless it is to ring sooner.
func (a *alarm) setWithin(delay time.Duration) {
	if due := time.Now().Add(delay); a.due.IsZero() || due.Before(a.due) {
		a.due = due
		a.timer.Reset(delay)
	}
}

func (a *alarm) stop() {
	a.due = time.Time{}
	a.timer.Stop()
}
