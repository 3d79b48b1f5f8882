package agent

import (
	"fmt"
	"slices"
	"time"

	"github.com/stbagent/stbagent/agent/status"
	"github.com/stbagent/stbagent/agent/transfer"
)

// Status is the agent at a glance.
type Status = status.Status

// Status never waits for a session.
func (a *Agent) Status() Status {
	s := a.cwmp.Status()
	if a.manager != nil {
		s.Controllers = a.manager.Controllers()
	}
	if s.NoACS {
		s.Connected = slices.ContainsFunc(s.Controllers, func(c status.Controller) bool { return c.Connected })
		if !s.Connected {
			s.Reason = "no controller is in reach"
		}
	}
	s.Version = a.deps.Version
	s.Serial = a.serial
	s.Standby, _ = a.power.InStandby()
	s.Busy = a.busy.Load()
	for _, job := range a.transfers.List() {
		s.Transfers = append(s.Transfers, status.Transfer{
			CommandKey: job.CommandKey, FileType: job.FileType, Upload: job.Kind == transfer.Upload, State: describeTransfer(job),
		})
	}
	if err := a.deps.Store.Err(); err != nil {
		s.StateError = err.Error()
	}
	return s
}

func describeTransfer(job transfer.Status) string {
	text := string(job.Stage)
	switch {
	case job.StartsIn > 0:
		text += fmt.Sprintf(", starts in %v", job.StartsIn.Round(time.Second))
	case job.ViewerWait > 0:
		text += fmt.Sprintf(", waits for the viewer for up to %v", job.ViewerWait.Round(time.Second))
	case job.Stage == transfer.Transferring && job.Size > 0:
		text += fmt.Sprintf(", %d of %d bytes", job.Received, job.Size)
	}
	if job.Error != "" {
		text += ": " + job.Error
	}
	return text
}
