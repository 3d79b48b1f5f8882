package agent

import (
	"context"
	"errors"

	"github.com/stbagent/stbagent/agent/autonomous"
	"github.com/stbagent/stbagent/agent/backup"
	"github.com/stbagent/stbagent/agent/cwmp"
	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/deployment"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/progress"
	"github.com/stbagent/stbagent/agent/uploadrequest"
)

// addTransferObjects adds what is built on the transfer queue: backups, uploads
// that parameters start, and the progress that the box's software is told.
func (a *Agent) addTransferObjects() {
	config, deps, oui := a.config, &a.deps, string(a.config.Device.OUI)
	backups := backup.New(backup.Deps{
		Model: a.model.As(datamodel.ACS), Store: deps.Store, Log: deps.Log, Serial: a.serial, Write: a.writeAndApply,
		Product: backup.Product{OUI: oui, ProductClass: config.Device.ProductClass, Root: config.DataModel.Root.String()},
	}, a.transfers)
	a.uploads = uploadrequest.New(uploadrequest.Deps{
		Model: a.model, Store: deps.Store, Transfers: a.transfers, Log: deps.Log, OUI: oui,
		Ended: func() error { return a.cwmp.RaiseVendorEvent(string(uploadEnded(oui))) },
	})
	a.progress = progress.New(a.model, oui, a.transfers, a.power)
	a.model.Add(backups.Declare, a.uploads.Declare, a.progress.Declare, a.autonomous.Declare)
}

func (a *Agent) newAutonomous(bootID string) *autonomous.Service {
	return autonomous.New(autonomous.Deps{
		Store: a.deps.Store, Model: a.model, Root: a.config.DataModel.Root, Box: a.deps.Box, BootID: bootID, Log: a.deps.Log,
		ReportReady: func() { a.cwmp.TransferCompleted() },
	})
}

// ReportTransfer durably queues the report of a transfer that the box's software has made by itself.
func (a *Agent) ReportTransfer(t autonomous.Transfer) error {
	if !a.cwmp.HasACS() {
		return cwmp.ErrNoACS
	}
	return a.autonomous.Add(t)
}

// joinModules gives the protocols the feature that manages software modules, if there is one.
func (a *Agent) joinModules() error {
	configured := len(a.config.Transfers.Modules.Command) > 0
	if configured && (a.deps.supervisor() == nil || a.deps.Installer == noInstaller{}) {
		return errNoInstaller
	}
	for _, each := range a.features {
		if manager, ok := each.(deployment.Manager); ok {
			a.deployments = manager
			a.cwmp.ManageModules(manager)
			return nil
		}
	}
	if configured {
		return errors.New("software_modules.command: the feature modules is not in this build")
	}
	return nil
}

func (a *Agent) deploymentEnded() {
	if len(a.deployments.Reports("")) > 0 {
		a.cwmp.TransferCompleted()
	}
	a.tellFeatures(feature.DeploymentEnded)
}

// uploadEnded is the event that follows an upload which parameters have started.
func uploadEnded(oui string) event.Code { return event.Code("X " + oui + " UploadComplete") }

// eventParameters says what an Inform carries along with one of the agent's own events.
func (a *Agent) eventParameters(code event.Code) []string {
	if oui := string(a.config.Device.OUI); code == uploadEnded(oui) {
		return uploadrequest.OutcomePaths(oui)
	}
	return nil
}

// writeAndApply changes settings between sessions, and puts them into effect.
func (a *Agent) writeAndApply(ctx context.Context, write func(context.Context) error) error {
	return a.betweenSessions(ctx, func(ctx context.Context) error {
		if err := write(ctx); err != nil {
			return err
		}
		a.cwmp.Reconfigure(ctx)
		return nil
	})
}
