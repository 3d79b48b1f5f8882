package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/stbagent/stbagent/agent/control"
	"github.com/stbagent/stbagent/agent/status"
)

// formatStatus says first whether the agent is connected, and leaves out empty rows.
func formatStatus(s control.Status) string {
	var out strings.Builder
	row := func(label, text string) {
		if text != "" {
			fmt.Fprintf(&out, "%-20s%s\n", label, printable(text))
		}
	}
	if s.Connected {
		row("Status", "connected")
	} else {
		row("Status", withDetail("not connected", ": ", s.Reason))
	}
	row("State", strings.TrimPrefix(s.StateError, "state ")) // The label has that word.
	if s.ACSURL != "" {
		row("ACS", withDetail(s.ACSURL, ", ", describeURLSource(s.ACSSource)))
	}
	row("Serial", s.Serial)
	row("Address", s.Address)
	for _, controller := range s.Controllers {
		row("Controller", describeController(controller))
	}
	if !s.NoACS {
		row("Last session", describeLastSession(s))
		row("Next session", describeNextSession(s))
		row("Pending events", cmp.Or(strings.Join(s.PendingEvents, ", "), "none"))
	}
	if len(s.Transfers) == 0 {
		row("Transfers", "none")
	}
	for _, t := range s.Transfers {
		label := "Download"
		if t.Upload {
			label = "Upload"
		}
		row(label, fmt.Sprintf("%s, key %q: %s", t.FileType, t.CommandKey, t.State))
	}
	if request := s.ConnectionRequest; request.Listening {
		row("Connection request", withDetail("listening", " at ", request.URL))
	} else if !s.NoACS {
		row("Connection request", withDetail("not listening", ": ", request.Reason))
	}
	for _, method := range s.ConnectionRequest.Others {
		if method.Connected {
			row(method.Name, "connected as "+method.Address)
		} else {
			row(method.Name, withDetail("not connected", ": ", method.Reason))
		}
	}
	if s.Standby {
		row("Box", "in standby")
	}
	if s.Busy {
		row("Viewer", "watching, so When Idle downloads wait")
	}
	row("Version", s.Version)
	return out.String()
}

func withDetail(text, separator, detail string) string {
	if detail == "" {
		return text
	}
	return text + separator + detail
}

func describeController(c status.Controller) string {
	state := withDetail("not connected", ": ", c.Reason)
	if c.Connected {
		state = "connected"
	}
	if c.ID == "" {
		return state // The control group is told no more.
	}
	return c.ID + " at " + c.Server + ", " + state
}

func describeURLSource(source status.URLSource) string {
	switch source {
	case status.FromFile:
		return "from the configuration"
	case status.FromACS:
		return "set by the ACS"
	case status.FromDHCP:
		return "from DHCP"
	}
	return string(source)
}

func describeLastSession(s control.Status) string {
	last := s.LastSession
	if last == nil {
		return "none yet"
	}
	result := "succeeded"
	if last.Error != "" {
		result = "failed"
		if last.Error != s.Reason {
			result += ": " + last.Error
		}
	}
	when := max(s.Now.Sub(last.Time), 0).Round(time.Second).String() + " ago"
	return withDetail(when, ", ", strings.Join(last.Events, ", ")) + ", " + result
}

func describeNextSession(s control.Status) string {
	text := "none planned"
	switch next := s.NextSession; {
	case s.InSession:
		text = "in progress"
	case next != nil:
		text = withDetail("in "+max(next.Time.Sub(s.Now), 0).Round(time.Second).String(), ", ", next.Reason)
	}
	if s.RetryCount > 0 {
		text += fmt.Sprintf(" (retry %d)", s.RetryCount)
	}
	return text
}
