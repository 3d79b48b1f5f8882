// Package commands puts the agent's services into the data model as the commands of
// TR-181 for USP, and reports their ends. The work is that of agent/power, agent/transfer
// and the software modules, which CWMP uses too. Diagnostics declare their own commands.
package commands

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/usp/notify"
	"github.com/stbagent/stbagent/agent/usp/operate"
	"github.com/stbagent/stbagent/agent/usp/role"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// requester is stored with what a controller has ordered from a service.
const requester = "usp"

// Notifier tells the subscribers. It does not wait for the network.
type Notifier interface {
	OperationComplete(*wire.OperationComplete)
	Event(*wire.Event)
	// OfferOnBoarding sends an OnBoardRequest, which needs no subscription and asks for an answer.
	OfferOnBoarding(controllerID string)
}

// Service is safe for concurrent use. While no command is under way it has no goroutine or timer.
type Service struct {
	host     *feature.Host
	notifier Notifier
	requests *operate.Service
	timers   *timers
	images   *images
	boot     notify.Boot
	// heard says that a controller which may order upgrades has sent a message.
	heard atomic.Bool

	// reporting is held while results are taken from the services.
	reporting sync.Mutex
	// reports is false until a controller has connected. Until then results stay with the
	// services, on flash, where a rollback can still turn an upgrade's success into a failure.
	reports bool
	// unanswered has the numbers of the requests that may end before their answers are sent.
	unanswered map[uint32]bool
}

// New must be called while the features are made.
func New(host *feature.Host, notifier Notifier) *Service {
	s := &Service{host: host, notifier: notifier, images: newImages(host), boot: bootOf(host), unanswered: map[uint32]bool{}}
	s.timers = newTimers(host, s.collect)
	s.timers.resume()
	s.requests = operate.New(operate.Deps{
		Model: host.Model, Store: host.Store, Log: host.Log, Completed: notifier.OperationComplete,
		Queues: []operate.Queue{s.timers, transferQueue{host.Transfers}, moduleQueue(host.Deployments)},
	})
	host.Transfers.AddRequester(requester, s.collectSoon)
	return s
}

// Declare is a datamodel.Part.
func (s *Service) Declare(device *datamodel.Object) {
	if !device.IsFor(datamodel.USP) {
		return
	}
	s.declarePower(device)
	s.timers.declare(device)
	device.Object("DeviceInfo", func(info *datamodel.Object) {
		s.declareFirmware(info)
		s.declareFiles(info)
	})
	device.Object("LocalAgent", declareTransferComplete)
	s.declareModules(device)
	s.requests.Declare(device)
}

// Operate is that of operate.Service.
func (s *Service) Operate(ctx context.Context, model *datamodel.Model, by role.Controller, request *wire.Operate) (response *wire.OperateResp, answered func(), err *wire.Error) {
	s.beginReports()
	return s.requests.Operate(ctx, model, by, request)
}

// DropOrdersOfOthers is that of operate.Service.
func (s *Service) DropOrdersOfOthers(known []role.Controller) { s.requests.DropOrdersOfOthers(known) }

// Handle is that of a feature.
func (s *Service) Handle(_ context.Context, event feature.Event) {
	switch event {
	case feature.ApplySettings:
		s.images.followVersion()
	case feature.ClockOrNetworkChanged, feature.DeploymentEnded:
		s.collectSoon()
	case feature.FactoryReset:
		s.requests.Stop()
	}
}

// Close stops what is running. The next start reports that as failed.
func (s *Service) Close() {
	s.reporting.Lock()
	s.reports = false
	s.reporting.Unlock()
	s.timers.close()
	s.requests.Stop()
}

// Connected says that the connection to a controller is up.
func (s *Service) Connected(controller role.Controller) {
	s.beginReports()
	s.host.Transfers.Hold().Release() // After a boot, transfers wait for this, so that they are spread as the connections are.
	s.promptIfSilent(controller)
}

func (s *Service) beginReports() {
	s.reporting.Lock()
	defer s.reporting.Unlock()
	if !s.reports {
		s.reports = true
		s.requests.FailInterrupted()
	}
	s.reportEnded()
}

// collect reports what has ended.
func (s *Service) collect() {
	s.reporting.Lock()
	defer s.reporting.Unlock()
	if s.reports {
		s.reportEnded()
	}
}

// collectSoon is for a service's callback, which may hold a lock that collect needs.
func (s *Service) collectSoon() { go s.collect() }

// holdReport keeps a request's result back until answered is called.
func (s *Service) holdReport(number uint32) (answered func()) {
	s.reporting.Lock()
	defer s.reporting.Unlock()
	s.unanswered[number] = true
	return func() {
		s.reporting.Lock()
		delete(s.unanswered, number)
		s.reporting.Unlock()
		s.collect()
	}
}

func (s *Service) reportEnded() {
	s.reportModules()
	s.timers.report(func(number uint32) { s.requests.Complete(number, nil, nil) })
	for _, result := range s.host.Transfers.ResultsFor(requester) {
		s.reportTransfer(result)
		s.host.Transfers.Acknowledge(result)
	}
}
