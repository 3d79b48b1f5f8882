// Package agent assembles and runs the management agent of one box.
//
//	config := agent.DefaultConfig() // then set ACS.URL and Device
//	a, err := agent.New(ctx, &config, agent.Deps{Box: box, Store: store})
//	a.Run(ctx)
//
// An idle agent is one goroutine and one timer, so a process can hold thousands.
package agent

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/stbagent/stbagent/agent/autonomous"
	"github.com/stbagent/stbagent/agent/boot"
	"github.com/stbagent/stbagent/agent/cwmp"
	"github.com/stbagent/stbagent/agent/cwmp/management"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/deployment"
	"github.com/stbagent/stbagent/agent/external"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/agent/objects/declared"
	"github.com/stbagent/stbagent/agent/objects/tr106"
	"github.com/stbagent/stbagent/agent/objects/tr135"
	"github.com/stbagent/stbagent/agent/objects/tr181"
	"github.com/stbagent/stbagent/agent/power"
	"github.com/stbagent/stbagent/agent/progress"
	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/agent/trial"
	"github.com/stbagent/stbagent/agent/uploadrequest"
	"github.com/stbagent/stbagent/internal/httpclient"
	"github.com/stbagent/stbagent/internal/proxy"
	"github.com/stbagent/stbagent/platform"
)

// Feature is an optional part of an agent; see Deps.Features.
type Feature = feature.Feature

// Agent manages one box. Its exported methods are safe for concurrent use.
type Agent struct {
	config *Config
	deps   Deps
	serial string

	model      *datamodel.Model
	external   external.Values
	declared   *declared.Vendor
	transfers  *transfer.Service
	autonomous *autonomous.Service
	power      *power.Service
	trials     *trial.Service
	uploads    *uploadrequest.Service
	progress   *progress.Reporter
	readiness  *boot.Readiness
	cwmp       *cwmp.Client
	features   []Feature
	// deployments is nil in a build without software modules.
	deployments deployment.Manager
	// manager is nil on a box without USP controllers.
	manager feature.Manager

	// writeLock is held by whoever changes settings. CWMP holds it for a whole
	// session, so that the ACS never sees them change under it (TR-069 3.7.1.1).
	// It is free only while Run runs. Readers do not take it.
	writeLock *semaphore.Weighted
	// lifetime is Run's context, and nil before Run.
	lifetime atomic.Pointer[context.Context]
	busy     atomic.Bool
	// unanswered counts the controllers' writes whose answers are still to be sent.
	unanswered atomic.Int32
}

// New identifies the box, waiting for a source that errs, and assembles its
// agent. Nothing is sent before Run. The agent keeps config and only reads it.
func New(ctx context.Context, config *Config, deps Deps) (*Agent, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	if len(config.Hooks.InstallFirmware) > 0 && deps.Installer == nil || len(config.Transfers.Downloads) > 0 && deps.supervisor() == nil {
		return nil, errNoInstaller
	}
	deps = deps.withDefaults()
	if err := deps.loadTLS(config); err != nil {
		return nil, err
	}
	acsProxy, err := proxy.Parse(config.ACS.Proxy)
	if err != nil {
		return nil, err
	}
	serial, err := identify(ctx, config, &deps)
	if err != nil {
		return nil, err
	}
	deps.Log.Info("box identified", "serial", serial.Value, "source", serial.Source)
	a := &Agent{config: config, deps: deps, serial: serial.Value, model: datamodel.New(deps.Store), writeLock: semaphore.NewWeighted(1)}
	a.writeLock.TryAcquire(1)
	a.model.Subscribe(a.logUpdate) // The agent lasts as long as the model.

	guard := httpclient.Guard{Dial: deps.Dial, Lookup: deps.Lookup, ACS: a.operatorAddress}
	client := &httpclient.Client{Guard: guard, Proxy: acsProxy, TLS: deps.TLS}
	thisBoot := bootID(deps.Box)
	a.addServices(client, thisBoot)
	if err := a.addFeatures(client, thisBoot); err != nil {
		return nil, err
	}
	if err := a.addObjects(ctx); err != nil {
		return nil, err
	}
	for _, path := range a.model.DropInvalid(ctx) {
		deps.Log.Warn("a stored value is not valid, and is back at its default", "parameter", path)
	}
	return a, nil
}

// bootID makes one up only for a box that has none, since that waits for the kernel's entropy.
func bootID(box platform.Box) string {
	if id := box.BootID(); id != "" {
		return id
	}
	return rand.Text()
}

// addServices joins the services to each other and to CWMP. A callback is a
// closure where its target is made later.
func (a *Agent) addServices(client *httpclient.Client, bootID string) {
	config, deps := a.config, &a.deps
	a.transfers = transfer.New(config.Transfers, transfer.Deps{
		Store: deps.Store, Box: deps.Box, Client: client, Runner: deps.Runner, Installer: deps.Installer, Supervisor: deps.supervisor(), Log: deps.Log,
		SignedClient: &httpclient.Client{Guard: client.Guard, Proxy: client.Proxy, TLS: deps.SignedDownloadTLS},
		Hooks:        config.Hooks, ProductClass: config.Device.ProductClass, Dir: config.DownloadDir, Logs: deps.Logs, Configs: deps.Configs,
		ResultReady:    func() { a.cwmp.TransferCompleted() },
		InstallerEnded: func() { a.power.Recheck() },
		Reboot:         func() { a.power.RebootForUpgrade() },
		Progressed:     func() { a.progress.Update() },
	})
	a.power = power.New(power.Deps{
		Store: deps.Store, Clock: deps.Box, BootID: bootID, Runner: deps.Runner, Hooks: config.Hooks, Log: deps.Log,
		BarInstallers: a.transfers.BarInstallers,
		Changed:       func() { a.progress.Update() },
		Announce:      a.announce,
		ResetAgent:    func(ctx context.Context) error { return a.betweenSessions(ctx, a.reset) },
		Idle:          func() { a.cwmp.Recheck() },
	})
	a.trials = trial.New(trial.Deps{
		Store: deps.Store, Model: a.model, Clock: deps.Box, Log: deps.Log, OUI: string(config.Device.OUI), Timeout: config.Vendor.NetworkTimeout,
		BootID:       bootID,
		ReportedBoot: func() string { return a.cwmp.ReportedBoot() },
		MustWait:     a.networkMustStay,
		Call:         a.callManagers,
		Controllers:  a.controllerAttempts,
		ReportUndone: func() { a.cwmp.ReportNetworkUndone() },
		RetryReport:  a.retryManagers,
	})
	a.autonomous = a.newAutonomous(bootID)
	a.readiness = boot.NewReadiness(config.WaitForReady)
	a.cwmp = cwmp.New(cwmp.Deps{
		Config: &config.Config, ConnectionRequests: config.ConnectionRequests, PollInterval: config.Notifications.PollInterval,
		InformParameters: config.Vendor.InformParameters, EventParameters: a.eventParameters, Readiness: a.readiness,
		Serial: a.serial, BootID: bootID, Seed: deps.Seed, Box: deps.Box, Log: deps.Log,
		Store: deps.Store, Model: a.model.For(datamodel.CWMP), WriteLock: a.writeLock, Transfers: a.transfers, Autonomous: a.autonomous, Power: a.power, Trials: a.trials,
		Dial: deps.Dial, Listen: deps.Listen, ListenPacket: deps.ListenPacket, Lookup: deps.Lookup, ResolveGuarded: client.Guard.Resolve,
		Proxy: client.Proxy, TLS: deps.TLS, Trace: deps.Trace, OnSession: deps.OnSession, OnIdle: deps.OnIdle,
		OnReconfigure: func() { a.tellFeatures(feature.ApplySettings) }, HasControllers: func() bool { return a.manager != nil },
		ControllerMayWrite: func(path string) bool { return a.manager.MayWrite(path) },
	})
}

func (a *Agent) addFeatures(client *httpclient.Client, bootID string) error {
	config, deps := a.config, &a.deps
	host := &feature.Host{
		Model: a.model, Root: config.DataModel.Root, Store: deps.Store, Log: deps.Log,
		OUI: string(config.Device.OUI), ProductClass: config.Device.ProductClass, Serial: a.serial,
		Box: deps.Box, System: deps.System, Files: deps.Files,
		HTTP: client, Dial: deps.Dial, Resolver: deps.Resolver,
		Power: a.power, Transfers: a.transfers, Runner: deps.Runner, Modules: config.Transfers.Modules,
		Deployments: func() deployment.Manager { return a.deployments }, ReportReady: a.deploymentEnded,
		Jitter: a.cwmp.Jitter, Boot: a.cwmp.BootFacts, Readiness: a.readiness, Seed: deps.Seed, DiagnosticsComplete: a.cwmp.DiagnosticsCompleted,
		ConnectionRequests: a.cwmp.ConnectionRequests(), WorkEnded: a.cwmp.Recheck,
		Write: a.writeAndAnswer, OnConnect: deps.OnConnect, Version: deps.Version,
		BootID: bootID, PollInterval: config.Notifications.PollInterval, VendorEvents: config.Vendor.EventCodes(string(config.Device.OUI)),
	}
	for _, construct := range deps.Features {
		made, err := construct(host)
		if err != nil {
			return err
		}
		if made != nil {
			a.features = append(a.features, made)
		}
	}
	return errors.Join(a.joinManager(), a.joinModules())
}

func (a *Agent) addObjects(ctx context.Context) (err error) {
	config, deps, root := a.config, &a.deps, a.config.DataModel.Root
	info := &management.Info{Config: &config.Config, Box: deps.Box, Serial: a.serial}
	a.model.Add(info.Declare, a.cwmp.Declare, a.trials.Declare, a.transfers.Declare(root))
	a.addTransferObjects()
	for _, each := range a.features {
		a.model.Add(each.Declare)
	}
	readings := tr181.Sources{System: deps.System, Clock: deps.Box, External: &a.external}
	service := tr135.Sources{Config: config.STBService, OUI: string(config.Device.OUI), Media: deps.Media, External: &a.external}
	service.Sampler = tr135.NewSampler(service, a.model, deps.Box)
	a.features = append(a.features, service.Sampler)
	switch {
	case deps.System == nil:
	case root == objects.Device1:
		a.model.Add(tr106.New(readings, a.cwmp.Address, tr106.Summary{
			Profiles: a.device1Profiles(),
			Services: service.Summary,
		}))
	default:
		a.model.Add(tr181.New(readings))
	}
	a.model.Add(tr135.New(service))
	a.model.Add(deps.Parts...)
	a.model.ExplainAbsence(a.external.WhyAbsent)

	a.declared, err = declared.Install(ctx, config.Vendor, declared.Env{
		Model: a.model, External: &a.external, Trials: a.trials, Runner: deps.Runner, Log: deps.Log, OUI: string(config.Device.OUI),
		IsReserved: declared.Reserved(root, string(config.Device.OUI)), Aliases: root == objects.Device2,
	})
	if err != nil {
		return fmt.Errorf("vendor.%w", err)
	}
	a.external.AllowUndeclared(a.model, deps.Log)
	return nil
}

func (a *Agent) device1Profiles() []string {
	profiles := []string{"GatewayInfo:1", "UDPConnReq:1"}
	for _, each := range a.features {
		if claimer, ok := each.(feature.ProfileClaimer); ok {
			profiles = append(profiles, claimer.Profiles()...)
		}
	}
	return profiles
}
