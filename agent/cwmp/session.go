package cwmp

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/cwmpclient"
	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// maxRemembered bounds what isSecretFunc keeps of names that an ACS makes up.
const maxRemembered = 2000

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

// runSession runs one session and records what follows from it.
func (c *Client) runSession(ctx context.Context) (completed bool) {
	began, settings := c.now(), c.settings
	e := &exchange{client: c, ctx: ctx, version: c.offeredVersion(), heartbeat: c.heartbeatGoesFirst()}
	report := SessionReport{Started: c.deps.Box.Now(), RetryCount: c.agenda.RetryCount()}
	c.agenda.Open(e.heartbeat)
	c.updateSnapshot(func(s *snapshot) { s.inSession = true })
	e.hold = c.transfers.Hold()
	defer e.hold.Release()
	e.gatherEvents()

	options := cwmpclient.Options{
		URL: settings.URL, Username: settings.Username, Password: settings.Password,
		Version: e.version, Timeout: c.config.ACS.Timeout, AllowDowngrade: c.config.ACS.AllowDowngrade,
		AllowCleartextBasic: c.config.ACS.AllowCleartextBasic,

		Dial: c.acs.Dial, TLS: c.deps.TLS, Trace: c.deps.Trace, UserAgent: "stbagent",
		IsSecret: c.isSecretFunc(ctx),
	}
	stopFollowing := c.model.Subscribe(e.followACSWrite)
	report.Result, report.Err = cwmpclient.Run(ctx, options, e)
	stopFollowing()
	report.Events = e.events
	report.Duration = c.now() - began
	if !report.Informed && !e.heartbeat {
		c.events.Return(e.batch)
	}
	if ctx.Err() != nil && report.Err != nil {
		// The agent is stopping. It saves the retry count, so the next run retries.
		c.agenda.Failed(c.now(), settings.Retry, settings.Jitter, 0)
		return false
	}

	if report.Err == nil {
		c.succeeded(e, report.Version)
	} else {
		c.failed(e, &report)
	}
	c.logSaveError(c.events.Checkpoint(c.agenda.RetryCount(), false))
	c.noteOutcome(accessOf(settings), report.Err)
	c.publishReport(&report)
	c.reconfigure(ctx)
	return report.Err == nil
}

func (c *Client) succeeded(e *exchange, agreed soap.Version) {
	now := c.now()
	c.version.succeeded(agreed)
	c.agenda.Succeeded(now, c.server.Current().Retry, e.hasLeftover())
	c.sendRest(e)
	if e.heartbeat {
		c.heartbeat.Advance(c.heartbeatRhythm(), c.deps.Box) // One that fell due meanwhile is dropped (TR-069 O.2.2).
	}
	if c.heartbeatDue && c.heartbeatRhythm().Interval > 0 || e.heartbeat && c.hasEvents() {
		c.agenda.DueForEvent()
	}
	c.lastContact = now
	c.unreachableSince = nil
	c.networkWasDown = false
	c.rediscoveries = 0
	c.reportFailures = 0
}

func (c *Client) failed(e *exchange, report *SessionReport) {
	now, settings := c.now(), c.server.Current()
	c.agenda.Failed(now, settings.Retry, settings.Jitter, report.RetryAfter)
	c.heartbeatFailed = e.heartbeat
	c.networkWasDown = isLocalOutage(report.Err)
	c.version.failed(e, report, now)
	if report.Informed && len(e.results) > 0 {
		c.reportFailures++
	}
	if !report.Informed {
		c.acs.MoveOn()
		c.shrinkInform(e, report.Err)
	}
	if c.wasReached(e, report) {
		c.unreachableSince = nil
	} else if c.unreachableSince == nil {
		c.unreachableSince = &now
	}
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
	if report.Warning != "" {
		attributes = append(attributes, slog.String("tolerated", report.Warning))
	}
	if report.Err == nil {
		c.log.LogAttrs(context.Background(), slog.LevelInfo, "session", append(attributes, slog.String("cwmp", report.Version.String()))...)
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

// isSecretFunc tells the trace which values to hide. It asks the model once for each
// column of a table, since a reply can have thousands of rows.
func (c *Client) isSecretFunc(ctx context.Context) func(path string) bool {
	known := map[string]bool{}
	return func(path string) bool {
		column := datamodel.Path(path).Generic()
		secret, asked := known[column]
		if !asked {
			secret = c.model.HasSecret(ctx, column)
			if len(known) < maxRemembered {
				known[column] = secret
			}
		}
		return secret
	}
}
