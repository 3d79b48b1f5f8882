package agent

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects/declared"
	"github.com/stbagent/stbagent/cwmpclient"
	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// maxRemembered bounds what secrecy keeps of names that an ACS makes up.
const maxRemembered = 2000

// holdSession runs one session and books what follows from it.
func (a *Agent) holdSession(ctx context.Context) {
	began, settings := a.now(), a.settings
	e := &exchange{agent: a, ctx: ctx, version: a.offeredVersion(), heartbeat: a.heartbeatGoesFirst()}
	report := SessionReport{Started: a.deps.Box.Now(), RetryCount: a.agenda.RetryCount()}
	a.agenda.Open(e.heartbeat)
	a.show(func(v *view) { v.inSession = true })
	a.transfers.SessionStarted()
	e.gatherEvents()

	options := cwmpclient.Options{
		URL: settings.URL, Username: settings.Username, Password: settings.Password,
		Version: e.version, Timeout: a.config.ACS.Timeout, AllowDowngrade: a.config.ACS.AllowDowngrade,
		AllowCleartextBasic: a.config.ACS.AllowCleartextBasic,

		Dial: a.acs.Dial, TLS: a.deps.TLS, Trace: a.deps.Trace, UserAgent: "stbagent",
		IsSecret: a.secrecy(declared.Promptly(ctx, nil)),
	}
	report.Result, report.Err = cwmpclient.Run(ctx, options, e)
	report.Events, report.Duration = e.events, a.now()-began
	if !report.Informed && !e.heartbeat {
		a.events.Return(e.batch)
	}
	if ctx.Err() != nil && report.Err != nil {
		// The agent is stopping. It saves the retry count, so the next run retries.
		a.agenda.Failed(a.now(), settings.Retry, settings.Jitter, 0)
		return
	}

	if report.Err == nil {
		a.succeeded(e, report.Version)
	} else {
		a.failed(e, &report)
	}
	a.unsaved(a.events.Checkpoint(a.agenda.RetryCount(), false))
	a.noteOutcome(accessOf(settings), report.Err)
	a.announce(&report)
	a.reconfigure(ctx)
	a.transfers.SessionEnded(report.Informed)
	a.diagnostics.StartRequested(ctx)
}

func (a *Agent) succeeded(e *exchange, agreed soap.Version) {
	now := a.now()
	a.versionSucceeded(agreed)
	a.agenda.Succeeded(now, a.server.Current().Retry, e.hasLeftover())
	a.sendRest(e)
	if e.heartbeat {
		a.heartbeat.Advance(a.heartbeatRhythm(), a.deps.Box) // One that fell due meanwhile is dropped (TR-069 O.2.2).
	}
	if a.heartbeatDue && a.heartbeatRhythm().Interval > 0 || e.heartbeat && a.hasEvents() {
		a.agenda.Want()
	}
	a.lastContact, a.unreachableSince, a.networkWasDown, a.promisesDue = now, nil, false, 0
	a.rediscoveries = 0
	a.reportFailures = 0
}

func (a *Agent) failed(e *exchange, report *SessionReport) {
	now, settings := a.now(), a.server.Current()
	a.agenda.Failed(now, settings.Retry, settings.Jitter, report.RetryAfter)
	a.heartbeatFailed, a.networkWasDown = e.heartbeat, isLocalOutage(report.Err)
	a.versionFailed(e, report)
	if report.Informed && len(e.reports) > 0 {
		a.reportFailures++
	}
	if !report.Informed {
		a.acs.MoveOn()
		a.shrinkInform(e, report.Err)
	}
	if a.wasReached(e, report) {
		a.unreachableSince = nil
	} else if a.unreachableSince == nil {
		a.unreachableSince = &now
	}
}

// announce gives a session its one line in the log.
func (a *Agent) announce(report *SessionReport) {
	a.show(func(v *view) {
		v.inSession, v.connected, v.problem, v.last = false, report.Err == nil, "", report
		if report.Err != nil {
			v.problem = report.Err.Error()
		}
	})
	if a.deps.OnSession != nil {
		a.deps.OnSession(*report)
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
		a.log.LogAttrs(context.Background(), slog.LevelInfo, "session", append(attributes, slog.String("cwmp", report.Version.String()))...)
		return
	}
	wait := a.agenda.RetryAt() - a.now()
	a.log.LogAttrs(context.Background(), slog.LevelWarn, "session failed", append(attributes,
		slog.String("error", report.Err.Error()), slog.Duration("retry_in", wait.Round(time.Millisecond)))...)
}

func eventNames(events []event.Event) []string {
	names := make([]string, len(events))
	for i, e := range events {
		names[i] = string(e.Code)
	}
	return names
}

// secrecy tells the trace which values to hide. It asks the model once for each
// column of a table, since a walk may run a vendor's command.
func (a *Agent) secrecy(ctx context.Context) func(path string) bool {
	known := map[string]bool{}
	return func(path string) bool {
		column := strings.Join(slices.DeleteFunc(strings.Split(path, "."), func(segment string) bool {
			return strings.Trim(segment, "0123456789") == ""
		}), ".")
		secret, asked := known[column]
		if !asked {
			// A name that the model does not know may be a misspelt secret.
			err := a.model.Describe(ctx, []string{path}, func(p *datamodel.Param) { secret = secret || p.Secret })
			secret = secret || err != nil
			if len(known) < maxRemembered {
				known[column] = secret
			}
		}
		return secret
	}
}
