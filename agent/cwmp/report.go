package cwmp

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/cwmpclient"
)

// SessionReport says how one session went.
type SessionReport struct {
	cwmpclient.Result
	// Started is on the box's wall clock.
	Started  time.Time
	Duration time.Duration
	// Events are those of its Inform, or those that it would have carried.
	Events     []event.Event
	RetryCount uint32
	// Err is nil if the session succeeded, and otherwise a *cwmpclient.Error.
	Err error
}

// publishReport puts a session in the status, and gives it its one line in the log.
func (c *Client) publishReport(report *SessionReport) {
	c.updateSnapshot(func(s *snapshot) {
		s.inSession = false
		s.last = report
		s.connected = report.Err == nil
		s.problem = ""
		if report.Err != nil {
			s.problem = report.Err.Error()
		}
	})
	if c.deps.OnSession != nil {
		c.deps.OnSession(*report)
	}
	attributes := []slog.Attr{
		slog.String("events", strings.Join(eventNames(report.Events), ", ")),
		slog.Uint64("retry_count", uint64(report.RetryCount)),
		slog.Int("rpcs", report.RPCs),
		slog.Duration("took", report.Duration.Round(10*time.Microsecond)),
	}
	level := slog.LevelInfo
	if report.Warning != "" {
		level = slog.LevelWarn
		attributes = append(attributes, slog.String("tolerated", report.Warning))
	}
	if report.Err == nil {
		c.log.LogAttrs(context.Background(), level, "session", append(attributes, slog.String("cwmp", report.Version.String()))...)
		return
	}
	wait := c.agenda.RetryAt() - c.now()
	c.log.LogAttrs(context.Background(), slog.LevelWarn, "session failed", append(attributes,
		slog.String("error", report.Err.Error()), slog.Duration("retry_in", wait.Round(time.Millisecond)))...)
}

func eventNames(events []event.Event) []string {
	names := make([]string, len(events))
	for i, e := range events {
		names[i] = string(e.Code)
	}
	return names
}
