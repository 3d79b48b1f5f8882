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
	"github.com/stbagent/stbagent/agent/usp/connection"
	"github.com/stbagent/stbagent/agent/usp/localagent"
	"github.com/stbagent/stbagent/agent/usp/role"
	"github.com/stbagent/stbagent/internal/proxy"
	"github.com/stbagent/stbagent/internal/usp/mtp"
)

// endpoint is the USP agent of one box. It is a feature.Feature and a feature.Manager.
type endpoint struct {
	host        *feature.Host
	local       *localagent.Agent
	connections *connection.Service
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

	started := host.Box.Uptime()
	e.local = &localagent.Agent{
		EndpointID: endpointID, SoftwareVersion: host.Version, Roles: config.roleRows(e.numbers),
		UpTime:           func() time.Duration { return host.Box.Uptime() - started },
		Status:           e.connections.Status,
		ExtendController: func(*datamodel.Object, string) {},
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
}

func (e *endpoint) Handle(ctx context.Context, event feature.Event) {
	e.connections.Handle(ctx, event)
	if event == feature.ApplySettings {
		if err := e.numbers.saveIn(e.savedNumbers); err != nil {
			e.host.Log.Warn("cannot save the numbers of the USP controllers", "error", err)
		}
		e.connections.Apply(ctx, e.local.Targets(e.host.Model))
	}
}

// Connected is for the connections.
func (e *endpoint) Connected(ctx context.Context, target connection.Target) {
}

func (e *endpoint) Close() {
	e.connections.Close()
	for _, each := range e.peers {
		each.queue.close()
	}
}
