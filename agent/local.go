package agent

import (
	"context"
	"errors"
	"net/netip"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/external"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/platform"
)

// This file, with status.go, is the agent as software on the box sees it: a control.Backend.

// Model is the box's parameter tree. Write to it through Set.
func (a *Agent) Model() *datamodel.Model { return a.model }

// External takes the values that software on the box supplies.
func (a *Agent) External() *external.Values { return &a.external }

// Set writes as the box's owner. It waits for an open session to end.
func (a *Agent) Set(ctx context.Context, requests []datamodel.Request) error {
	return a.SetAs(ctx, datamodel.Owner, requests)
}

// SetAs is Set for any caller but the ACS.
func (a *Agent) SetAs(ctx context.Context, caller datamodel.Caller, requests []datamodel.Request) error {
	return a.betweenSessions(ctx, func(ctx context.Context) error {
		if _, err := a.model.As(caller).Set(ctx, requests); err != nil {
			a.logRefusal(caller, err)
			return err
		}
		_, err := a.trials.Advance(ctx)
		a.cwmp.Reconfigure(ctx)
		return err
	})
}

// Inform opens a session now, unless the ACS has asked the box to stay away.
func (a *Agent) Inform() error { return a.cwmp.InformNow() }

// Ready says that the box's software is up; see Config.WaitForReady.
func (a *Agent) Ready() { a.cwmp.Ready() }

// RaiseEvent durably queues a vendor event.
func (a *Agent) RaiseEvent(name string) error {
	code, err := a.declared.EventCode(name)
	if err != nil {
		return err
	}
	for _, each := range a.features {
		if listener, ok := each.(feature.VendorEventListener); ok {
			listener.VendorEvent(code)
		}
	}
	return a.cwmp.RaiseVendorEvent(code)
}

// DHCP takes the payload of a vendor option from the box's DHCP client.
func (a *Agent) DHCP(option int, payload []byte) error { return a.cwmp.DHCP(option, payload) }

// FindAddress works out the box's address without a session. It may ask DNS.
func (a *Agent) FindAddress(ctx context.Context) (netip.Addr, error) { return a.cwmp.FindAddress(ctx) }

// Reset forgets all that the ACS has set. It runs no hook.
func (a *Agent) Reset(ctx context.Context) error {
	return a.betweenSessions(ctx, func(ctx context.Context) error {
		release, ok := a.transfers.BarInstallers()
		if !ok {
			return errors.New("an installer is running")
		}
		defer release()
		return a.reset(ctx)
	})
}

// SetBusy says whether a viewer would notice an installer, a reboot or a "When Idle" download.
func (a *Agent) SetBusy(busy bool) {
	a.busy.Store(busy)
	a.transfers.SetBusy(busy)
}

// Standby says that the box is going into standby. It returns once the last
// status is published. The agent carries on for as long as the box lets it run.
func (a *Agent) Standby() error {
	if err := a.cwmp.CheckStandby(); err != nil {
		return err
	}
	a.power.Standby()
	return nil
}

// Wake says that the box has left standby.
func (a *Agent) Wake() error {
	// CWMP is told first, so that it never sees a box that is neither in standby nor waking.
	if inStandby, _ := a.power.InStandby(); inStandby {
		a.cwmp.Woke()
		a.boxChanged(platform.NetworkChanged)
		a.transfers.Recheck()
	}
	a.power.Wake()
	return nil
}
