package agent

import (
	"context"
	"errors"
	"net/netip"

	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/trial"
)

// This file joins the feature that serves USP controllers, if there is one, to what CWMP also uses.

// joinManager finds that feature.
func (a *Agent) joinManager() error {
	for _, each := range a.features {
		if manager, ok := each.(feature.Manager); ok {
			a.manager = manager
		}
	}
	if acs := &a.config.ACS; a.manager == nil && acs.URL == "" && !acs.DHCPDiscovery {
		return errors.New("acs.url is required, since no feature has a controller")
	}
	return nil
}

// writeAndAnswer is feature.Host.Write. The lock is not held for the answer, so a
// controller that is slow to take it holds up no other writer.
func (a *Agent) writeAndAnswer(ctx context.Context, write func(context.Context), answer func()) error {
	err := a.betweenSessions(ctx, func(ctx context.Context) error {
		a.unanswered.Add(1)
		write(ctx)
		return nil
	})
	if err != nil {
		return err
	}
	answer()
	a.unanswered.Add(-1)
	a.cwmp.SettingsChanged()
	return nil
}

// networkMustStay holds a network change back while it could cut off an answer, or meet a shutdown.
func (a *Agent) networkMustStay() bool { return a.unanswered.Load() > 0 || a.power.ShutdownIsPending() }

// callManagers tests a network change on every connection.
func (a *Agent) callManagers() {
	a.cwmp.TestNetworkChange()
	if a.manager != nil {
		a.manager.Reconnect()
	}
}

// retryManagers follows a network change that was undone.
func (a *Agent) retryManagers() {
	a.cwmp.RetryEvents()
	if a.manager != nil {
		a.manager.RetryNow()
	}
}

func (a *Agent) controllerAttempts() (attempts trial.Attempts, hasControllers bool) {
	if a.manager == nil {
		return trial.Attempts{}, false
	}
	return a.manager.Attempts(), true
}

// operatorAddress is the ACS's or, on a box without one, the controllers'. It may be invalid.
func (a *Agent) operatorAddress() netip.Addr {
	if a.manager != nil && !a.cwmp.HasACS() {
		return a.manager.Address()
	}
	return a.cwmp.ACSAddress()
}
