package agent

import (
	"context"
	"errors"
	"slices"

	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/external"
)

// This file, with standby.go, status.go and discovery.go, is the agent as
// software on the box sees it: a control.Backend.

// Model is the box's parameter tree. Write to it through Set.
func (a *Agent) Model() *datamodel.Model { return a.model }

// Feed takes the values that software on the box supplies. Call Published afterwards.
func (a *Agent) Feed() *external.Feed { return &a.feed }

// Published says that these parameters have new values, so that an active
// notification need not wait for the next poll.
func (a *Agent) Published(paths []string) {
	a.telemetry.Published()
	if slices.ContainsFunc(paths, a.model.IsWatched) {
		a.send(valuesChanged)
	}
}

// Set writes as the subscriber. It waits for an open session to end.
func (a *Agent) Set(ctx context.Context, requests []datamodel.Request) error {
	return a.betweenSessions(ctx, func(ctx context.Context) error {
		if _, err := a.model.Set(ctx, requests, datamodel.Author{Subscriber: true}); err != nil {
			return err
		}
		a.reconfigure(ctx)
		a.scan(ctx)
		a.diagnostics.StartRequested(ctx)
		return nil
	})
}

// Watch calls notify, which must not block, with what the ACS changes.
func (a *Agent) Watch(notify func([]datamodel.Change)) (stop func()) {
	a.show(func(v *view) { v.watchers = append(slices.Clip(v.watchers), &notify) })
	return func() {
		a.show(func(v *view) {
			v.watchers = slices.DeleteFunc(slices.Clone(v.watchers), func(w *func([]datamodel.Change)) bool { return w == &notify })
		})
	}
}

func (a *Agent) tellWatchers(changes []datamodel.Change) {
	for _, notify := range a.viewed().watchers {
		if len(changes) > 0 {
			(*notify)(changes)
		}
	}
}

// Inform opens a session now, unless the ACS has asked the box to stay away.
// No standard event says "a person asked", so it carries a vendor's.
func (a *Agent) Inform() error {
	if settings := a.server.Current(); !settings.Enabled || settings.URL == "" {
		return errors.New(whyOff(settings))
	}
	a.events.Raise(event.Code("X " + string(a.config.Device.OUI) + " Inform"))
	a.send(informRequested)
	return nil
}

// RaiseEvent durably queues a vendor event.
func (a *Agent) RaiseEvent(name string) error {
	code, err := a.vendor.EventCode(name)
	if err == nil {
		err = a.events.RaiseDurably(event.Code(code))
	}
	if err == nil {
		a.send(eventRaised)
	}
	return err
}

// Reset forgets all that the ACS has set. It runs no hook.
func (a *Agent) Reset(ctx context.Context) error {
	return a.betweenSessions(ctx, func(ctx context.Context) error {
		if !a.transfers.BarInstallers() {
			return errors.New("a firmware installer is running")
		}
		defer a.transfers.AllowInstallers()
		return a.reset(ctx)
	})
}

// SetBusy says whether a viewer would notice a "When Idle" download.
func (a *Agent) SetBusy(busy bool) {
	a.show(func(v *view) { v.busy = busy })
	a.transfers.SetBusy(busy)
}
