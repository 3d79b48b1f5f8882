// Package usp is the box's side of TR-369: it takes the records of the configured
// controllers, and turns their messages into calls on the agent's services.
package usp

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/agent/usp/commands"
	"github.com/stbagent/stbagent/agent/usp/connection"
	"github.com/stbagent/stbagent/agent/usp/localagent"
	"github.com/stbagent/stbagent/agent/usp/notify"
	"github.com/stbagent/stbagent/agent/usp/role"
	"github.com/stbagent/stbagent/internal/proxy"
	"github.com/stbagent/stbagent/internal/usp/mtp"
)

// endpoint is the USP agent of one box. It is a feature.Feature and a feature.Manager.
type endpoint struct {
	host        *feature.Host
	local       *localagent.Agent
	connections *connection.Service
	notify      *notify.Service
	commands    *commands.Service
	// started is false until the first ApplySettings after a start or a factory reset.
	started bool
	// peers is by endpoint ID.
	peers      map[string]*peer
	badRecords *warnings

	numbers      rowNumbers
	savedNumbers *state.Section[rowNumbers]
}

// peer is a controller, and what the endpoint holds for it.
type peer struct {
	role.Controller
	// model is the tree as the controller sees it.
	model    *datamodel.Model
	queue    *queue
	refusals *warnings
}

// New returns the feature's constructor, which reads config but does not keep it.
func New(config *Config) feature.Constructor {
	return func(host *feature.Host) (feature.Feature, error) {
		if !config.HasControllers() {
			return nil, nil
		}
		if err := config.checkLimits(); err != nil {
			return nil, err
		}
		if host.Root == objects.Device1 {
			return nil, errors.New("usp.controllers: USP needs data_model.root Device:2, since Device:1 has no USP variant")
		}
		return newEndpoint(config, host)
	}
}

func newEndpoint(config *Config, host *feature.Host) (feature.Feature, error) {
	e := &endpoint{
		host: host, peers: map[string]*peer{}, badRecords: &warnings{log: host.Log, clock: host.Box},
		savedNumbers: state.SectionOf[rowNumbers](host.Store, "usp_rows"),
	}
	e.numbers = e.savedNumbers.Get().withRowsOf(config)
	endpointID := cmp.Or(config.EndpointID, defaultEndpointID(host.OUI, host.Serial))
	tunnel, err := proxy.Parse(config.Proxy)
	if err != nil {
		return nil, err
	}
	dialer := mtp.Dialer{Dial: tunnel.Through(host.Dial), EndpointID: endpointID, Limits: mtp.Limits{MaxRecord: maxRecord}}
	e.connections = connection.New(host, dialer, e)
	e.notify = notify.New(notify.Deps{Host: host, Model: host.Model.For(datamodel.USP), Sender: e})
	e.commands = commands.New(host, e.notify)

	started := host.Box.Uptime()
	e.local = &localagent.Agent{
		EndpointID: endpointID, SoftwareVersion: host.Version, Roles: config.roleRows(e.numbers),
		UpTime:           func() time.Duration { return host.Box.Uptime() - started },
		Status:           e.connections.Status,
		ExtendController: e.notify.DeclareController,
	}
	if err := config.addControllers(e.local, e.numbers, host.Box); err != nil {
		return nil, err
	}
	for _, row := range e.local.Controllers {
		e.addPeer(row)
	}
	return e, nil
}

func (e *endpoint) addPeer(row localagent.Controller) {
	controller := role.Controller{
		ID: row.ID, Path: datamodel.RowPath(role.ControllerTable, row.Number), Connection: row.Connection, Role: e.local.RulesOf(row),
		Subscriptions: e.notify,
	}
	e.peers[row.ID] = &peer{
		Controller: controller, model: e.host.Model.For(datamodel.USP).As(controller),
		queue: newQueue(e.host.WorkEnded), refusals: &warnings{log: e.host.Log, clock: e.host.Box},
	}
}

// Declare keeps the feature's objects from the ACS.
func (e *endpoint) Declare(device *datamodel.Object) {
	if !device.IsFor(datamodel.USP) {
		return
	}
	e.local.Declare(device)
	e.notify.Declare(device)
	e.commands.Declare(device)
}

func (e *endpoint) Handle(ctx context.Context, event feature.Event) {
	e.connections.Handle(ctx, event)
	e.commands.Handle(ctx, event)
	switch event {
	case feature.ApplySettings:
		if !e.started {
			e.start(ctx)
		}
		e.connections.Apply(ctx, e.local.Targets(e.host.Model))
	case feature.ClockOrNetworkChanged:
		e.notify.BoxChanged()
	case feature.FactoryReset:
		e.notify.Close()
		e.started = false
	}
}

// start takes up the stored state, before any connection is made.
func (e *endpoint) start(ctx context.Context) {
	e.started = true
	if err := e.savedNumbers.SaveBestEffort(func(saved *rowNumbers) { *saved = e.numbers }); err != nil {
		e.host.Log.Warn("cannot save the numbers of the USP controllers", "error", err)
	}
	var controllers []role.Controller
	for _, row := range e.local.Controllers {
		controllers = append(controllers, e.peers[row.ID].Controller)
	}
	e.commands.DropOrdersOfOthers(controllers)
	e.notify.Start(ctx, controllers, e.commands.Boot())
}

// VendorEvent makes the endpoint a feature.VendorEventListener.
func (e *endpoint) VendorEvent(code string) { e.notify.VendorEvent(code) }

// Connected is for the connections.
func (e *endpoint) Connected(_ context.Context, target connection.Target) {
	for _, controller := range target.Controllers {
		e.notify.Connected(controller.ID)
		e.commands.Connected(e.peers[controller.ID].Controller)
	}
}

// Disconnected is for the connections.
func (e *endpoint) Disconnected(target connection.Target) {
	for _, controller := range target.Controllers {
		e.notify.Disconnected(controller.ID)
	}
}

// Close ends the connections first, since that ends whatever waits to send.
func (e *endpoint) Close() {
	e.connections.Close()
	for _, each := range e.peers {
		each.queue.close()
	}
	e.commands.Close()
	e.notify.Close()
}
