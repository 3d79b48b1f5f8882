package cwmp

import (
	"cmp"
	"slices"

	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/agent/cwmp/management"
	"github.com/stbagent/stbagent/agent/status"
	"github.com/stbagent/stbagent/internal/redact"
	"github.com/stbagent/stbagent/internal/schedule"
)

// Status has the fields that concern the ACS. It never waits for a session.
func (c *Client) Status() status.Status {
	shared := c.snapshot()
	settings := c.server.Current()
	if settings.NoACS {
		return status.Status{Now: c.deps.Box.Now(), NoACS: true}
	}
	s := status.Status{
		Now:    c.deps.Box.Now(),
		ACSURL: redact.URL(settings.URL), ACSSource: c.urlSource(settings.URL),
		InSession: shared.inSession, RetryCount: int(shared.retryCount),
		PendingEvents: eventNames(event.List(slices.Concat(c.events.Pending(), transferEvents(c.transfers.Completions(), c.config.ACS.Version)))),
	}
	s.ConnectionRequest.URL = c.requests.URL()
	s.ConnectionRequest.Listening, s.ConnectionRequest.Reason = c.requests.Listening()
	s.ConnectionRequest.Others = c.requests.MethodsInUse()
	switch {
	case !settings.Enabled || settings.URL == "":
		s.Reason = whyOff(settings)
	case shared.connected:
		s.Connected = true
	default:
		s.Reason = cmp.Or(shared.problem, "no session yet")
	}
	if shared.address.IsValid() {
		s.Address = shared.address.String()
	}
	if last := shared.last; last != nil {
		s.LastSession = &status.LastSession{Time: last.Started, Events: eventNames(last.Events)}
		if last.Err != nil {
			s.LastSession.Error = last.Err.Error()
		}
	}
	if next := shared.next; next.At != schedule.Never && !shared.inSession {
		s.NextSession = &status.NextSession{Time: s.Now.Add(max(0, next.At-c.now())), Reason: string(next.Why)}
	}
	return s
}

func whyOff(settings management.Settings) string {
	if settings.NoACS {
		return ErrNoACS.Error()
	}
	if !settings.Enabled {
		return "EnableCWMP is false"
	}
	return "waiting for an ACS URL from DHCP"
}

func (c *Client) urlSource(url string) status.URLSource {
	switch _, stored := c.model.Stored(management.URLPath); {
	case url == "":
		return ""
	case url == c.discovery.url():
		return status.FromDHCP
	case stored:
		return status.FromACS
	}
	return status.FromFile
}
