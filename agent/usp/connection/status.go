package connection

import (
	"time"

	"github.com/stbagent/stbagent/agent/trial"
	"github.com/stbagent/stbagent/internal/usp/mtp"
)

// Status describes one connection.
type Status struct {
	Connected bool
	// Since is the uptime at which Connected last changed, or the link was made.
	Since time.Duration
	// Err says why the last attempt failed, or the last connection ended. It is nil
	// while connected and before the first attempt, and holds no secret.
	Err error
	// RetryCount is the number of the retry that comes next, and zero while connected.
	RetryCount int
	// ClientID and MQTT are those of the latest connection to a broker.
	ClientID string
	MQTT     mtp.Session

	attempts trial.Attempts
}

// updateStatus is for the link's own goroutine.
func (l *link) updateStatus(change func(*Status)) {
	status := *l.status.Load()
	change(&status)
	l.status.Store(&status)
}

func (l *link) noteConnected(began time.Duration, c *connection) {
	l.host.Log.Info("connected for USP", "server", c.target.Server.String())
	l.updateStatus(func(s *Status) {
		*s = Status{Connected: true, Since: l.host.Box.Uptime(), ClientID: c.clientID, MQTT: c.MQTT, attempts: s.attempts}
		s.attempts.Reached = began
	})
	l.attemptEnded(nil)
}

// noteFailure logs only the first of a series of failures, since they may go on for days.
func (l *link) noteFailure(began time.Duration, err error, retry int) {
	if before := l.status.Load().attempts; before.Failed <= before.Reached {
		l.host.Log.Warn("cannot connect for USP; retrying", "server", l.target.Load().Server.String(), "error", err)
	}
	l.updateStatus(func(s *Status) {
		s.Err = err
		s.RetryCount = retry
		s.attempts.Failed = began
	})
	l.attemptEnded(err)
}

func (l *link) attemptEnded(err error) {
	if l.host.OnConnect != nil {
		l.host.OnConnect(err)
	}
	l.host.WorkEnded()
}

func (l *link) noteEnded(c *connection, err error, retry int) {
	l.host.Log.Info("a USP connection has ended", "server", c.target.Server.String(), "cause", err)
	l.updateStatus(func(s *Status) {
		s.Connected = false
		s.Since = l.host.Box.Uptime()
		s.Err = err
		s.RetryCount = retry
	})
}
