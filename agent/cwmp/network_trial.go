package cwmp

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/stbagent/stbagent/agent/cwmp/event"
)

func (c *Client) networkChangeEvent() event.Code {
	return event.Code("X " + string(c.config.Device.OUI) + " NetworkChange")
}

func (c *Client) networkUndoneEvent() event.Code { return c.networkChangeEvent() + "Undone" }

// TestNetworkChange opens a session, to see whether the ACS is still in reach.
// The caller holds WriteLock.
func (c *Client) TestNetworkChange() {
	c.events.Raise(c.networkChangeEvent())
	c.send(eventRaised)
}

// ReportNetworkUndone tells the ACS that a network change was given up.
func (c *Client) ReportNetworkUndone() {
	if err := c.RaiseVendorEvent(string(c.networkUndoneEvent())); err != nil {
		// The flash or the queue is full. The event is still worth sending from memory.
		c.events.Raise(c.networkUndoneEvent())
		c.send(eventRaised)
	}
}

// ReportedBoot is the id of the last boot that the ACS has been told of.
func (c *Client) ReportedBoot() string { return c.events.BootReported() }

// RetryEvents opens a session if events are waiting for one.
func (c *Client) RetryEvents() { c.send(eventRaised) }

// tryNetworkChange applies, keeps or undoes network settings, and returns when to look again.
func (c *Client) tryNetworkChange(ctx context.Context) time.Duration {
	if !c.settings.Enabled || c.settings.URL == "" {
		c.deps.Trials.SessionEnded(ctx, c.now(), errors.New(whyOff(c.settings)))
	}
	next, _ := c.deps.Trials.Advance(ctx) // The service logs and reports a failure.
	return next
}

// judgeNetworkChange counts a session for a change on trial. An accepted Inform
// shows that the ACS is in reach, however the session went on.
func (c *Client) judgeNetworkChange(ctx context.Context, began time.Duration, report *SessionReport) {
	failure := report.Err
	if report.Informed {
		failure = nil
	}
	c.deps.Trials.SessionEnded(ctx, began, failure)
}

// informParameters adds the state of a network change, or of whatever else an event tells of.
func (e *exchange) informParameters() []string {
	c := e.client
	paths := slices.Clip(c.deps.InformParameters)
	for _, each := range e.events {
		if each.Code == c.networkChangeEvent() || each.Code == c.networkUndoneEvent() {
			paths = append(paths, c.deps.Trials.ObjectPath())
		}
		paths = append(paths, c.deps.EventParameters(each.Code)...)
	}
	return paths
}
