package agent

import "context"

// signal is news for the run loop. Signals are bits, so that sending one never
// blocks and any number of one kind count once.
type signal uint32

const (
	connectionRequested signal = 1 << iota
	informRequested
	eventRaised
	valuesChanged
	readingArrived
	networkChanged
	addressChanged
	clockChanged
	wokeUp
	rebootWanted
)

func (s signal) has(other signal) bool { return s&other != 0 }

func (a *Agent) send(s signal) {
	a.signals.Or(uint32(s))
	a.rouse()
}

// rouse has the run loop look again at what is due.
func (a *Agent) rouse() {
	select {
	case a.wake <- struct{}{}:
	default:
	}
}

func (a *Agent) sender(s signal) func() { return func() { a.send(s) } }

// betweenSessions has the run loop do work, so that the ACS never sees the
// configuration change under it (TR-069 3.7.1.1).
func (a *Agent) betweenSessions(ctx context.Context, work func(context.Context) error) error {
	result := make(chan error, 1)
	select {
	case a.work <- func(ctx context.Context) { result <- work(ctx) }:
		return <-result
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
