package cwmp

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/cwmpclient"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/httpclient"
)

// runSession runs one session and records what follows from it.
func (c *Client) runSession(ctx context.Context) (completed bool) {
	began := c.now()
	settings := c.settings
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
		AllowCleartextBasic: c.config.ACS.AllowCleartextBasic, Compression: c.compression.next(c.server.Compression(), began),

		Dial: c.acs.Dial, TLS: c.deps.TLS, Trace: c.deps.Trace, UserAgent: "stbagent",
		Proxy: c.deps.Proxy, Tunnel: c.tunnel, Resumption: &c.resumption,
		IsSecret: c.isSecretFunc(ctx), Refused: c.logRefusal,
	}
	stopFollowing := c.model.Subscribe(e.followACSWrite)
	report.Result, report.Err = cwmpclient.Run(ctx, options, e)
	stopFollowing()
	c.tunnel = report.Tunnel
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
		c.compression.succeeded(report.Compressed)
		c.succeeded(e, report.Version)
	} else {
		c.failed(e, &report)
	}
	c.logSaveError(c.events.Checkpoint(c.agenda.RetryCount(), false))
	c.fallback.sessionEnded(accessOf(settings), report.Err == nil)
	c.judgeNetworkChange(ctx, began, &report)
	c.publishReport(&report)
	c.lastSessionWasBootstrap = slices.Contains(e.events, event.Event{Code: event.Bootstrap})
	c.reconfigure(ctx)
	return report.Err == nil
}

func (c *Client) succeeded(e *exchange, agreed soap.Version) {
	now := c.now()
	c.version.succeeded(agreed)
	c.agenda.Succeeded(now, c.server.Current().Retry, e.hasUndelivered())
	c.scheduleRest(e)
	if e.heartbeat {
		c.heartbeat.Advance(c.heartbeatPeriod(), c.deps.Box) // A heartbeat that fell due meanwhile is dropped (TR-069 O.2.2).
	}
	if c.heartbeatDue && c.heartbeatPeriod().Interval > 0 || e.heartbeat && c.hasEvents() {
		c.agenda.DueForEvent()
	}
	c.lastContact = now
	c.networkWasDown = false
	c.discovery.forgetFailures()
	c.reportFailures = 0
}

func (c *Client) failed(e *exchange, report *SessionReport) {
	now := c.now()
	settings := c.server.Current()
	c.agenda.Failed(now, settings.Retry, settings.Jitter, report.RetryAfter)
	c.heartbeatFailed = e.heartbeat
	c.networkWasDown = httpclient.IsLocalOutage(report.Err)
	// Neither the version nor the Inform's size is blamed until an uncompressed session has failed.
	if !report.Compressed {
		c.version.failed(e, report, now)
	} else if c.compression.failed(report.Err, now) {
		c.log.Warn("the ACS does not take compressed requests", "uncompressed_for", refusedCompressionPeriod)
	}
	e.noteReportFailure()
	if !report.Informed {
		c.acs.MoveOn()
	}
	if !report.Informed && !report.Compressed {
		c.shrinkInform(e, report.Err)
	}
	c.discovery.setUnreachable(!c.wasReached(e, report) || c.stoppedAtProxy(report))
}

// stoppedAtProxy reports whether the answer to an Inform is one that a proxy gives for an ACS that is gone.
func (c *Client) stoppedAtProxy(report *SessionReport) bool {
	failure, _ := errors.AsType[*cwmpclient.Error](report.Err)
	return c.deps.Proxy != nil && !report.Informed && failure.Status >= http.StatusInternalServerError
}
