package agent

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/stbagent/stbagent/agent/control"
	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/agent/cwmp/management"
	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/internal/redact"
	"github.com/stbagent/stbagent/internal/schedule"
)

// Status is the agent at a glance.
func (a *Agent) Status() control.Status {
	v, settings, now := a.viewed(), a.server.Current(), a.deps.Box.Now()
	status := control.Status{
		Version: a.deps.Version, Serial: a.serial, Now: now,
		ACSURL: redact.URL(settings.URL), ACSSource: a.urlSource(settings.URL),
		InSession: v.inSession, RetryCount: int(v.retryCount), Standby: v.standby, Busy: v.busy,
		PendingEvents: eventNames(event.List(slices.Concat(a.events.Pending(), transferEvents(a.transfers.Reports())))),
	}
	status.ConnectionRequest.URL = a.reach.URL()
	status.ConnectionRequest.Listening, status.ConnectionRequest.Reason = a.reach.Listening()
	switch {
	case !settings.Enabled || settings.URL == "":
		status.Reason = whyOff(settings)
	case v.connected:
		status.Connected = true
	default:
		status.Reason = cmp.Or(v.problem, "no session yet")
	}
	if v.address.IsValid() {
		status.Address = v.address.String()
	}
	if v.last != nil {
		status.LastSession = &control.LastSession{Time: v.last.Started, Events: eventNames(v.last.Events)}
		if v.last.Err != nil {
			status.LastSession.Error = v.last.Err.Error()
		}
	}
	if v.next.At != schedule.Never && !v.inSession {
		status.NextSession = &control.NextSession{Time: now.Add(max(0, v.next.At-a.now())), Reason: string(v.next.Why)}
	}
	for _, job := range a.transfers.List() {
		status.Transfers = append(status.Transfers, control.Transfer{
			CommandKey: job.CommandKey, FileType: job.FileType, Upload: job.Method == transfer.Upload, State: progress(job),
		})
	}
	if err := a.deps.Store.Err(); err != nil {
		status.StateError = err.Error()
	}
	return status
}

func whyOff(settings management.Settings) string {
	if !settings.Enabled {
		return "EnableCWMP is false"
	}
	return "waiting for an ACS URL from DHCP"
}

func (a *Agent) urlSource(url string) control.URLSource {
	switch _, stored := a.model.Stored(management.URLPath); {
	case url == "":
		return ""
	case url == a.discovered.Get().URL:
		return control.FromDHCP
	case stored:
		return control.FromACS
	}
	return control.FromFile
}

func progress(job transfer.Status) string {
	text := string(job.Stage)
	switch {
	case job.StartsIn > 0:
		text += fmt.Sprintf(", starts in %v", job.StartsIn.Round(time.Second))
	case job.Stage == transfer.Transferring && job.Size > 0:
		text += fmt.Sprintf(", %d of %d bytes", job.Received, job.Size)
	}
	if job.Error != "" {
		text += ": " + job.Error
	}
	return text
}
