// Package notify keeps USP's subscriptions and sends their notifications (TR-369 7.6).
// Each controller has a recipient, which watches the model as that controller may see it.
package notify

import (
	"context"
	"sync/atomic"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/agent/usp/role"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// Sender carries messages to the controllers.
type Sender interface {
	// Send may block until ctx ends. It is called on one goroutine for each controller.
	Send(ctx context.Context, to role.Controller, msg *wire.Msg) error
}

// Deps is what a Service works with.
type Deps struct {
	Host *feature.Host
	// Model is USP's view of the tree, as the agent itself.
	Model  *datamodel.Model
	Sender Sender
}

// Service is safe for concurrent use, but Start and Close must not overlap.
type Service struct {
	Deps
	saved *state.Section[savedState]
	// writer checks the writes to the Subscription table.
	writer datamodel.Writer
	// running is nil before Start and after Close.
	running atomic.Pointer[run]
}

// run is what lasts from Start to Close.
type run struct {
	// recipients is by endpoint ID.
	recipients map[string]*recipient
	stop       func()
}

// New returns a Service that does nothing until Start.
func New(deps Deps) *Service {
	s := &Service{Deps: deps, saved: state.SectionOf[savedState](deps.Host.Store, "usp_notify")}
	s.writer.Check = s.checkReferenceLists
	return s
}

// Start takes up the stored subscriptions and notifications, and raises Boot! unless
// the agent has run before in this boot. After a factory reset, call Close and then Start.
func (s *Service) Start(ctx context.Context, controllers []role.Controller, boot Boot) {
	ctx, cancel := context.WithCancel(ctx)
	started := &run{recipients: map[string]*recipient{}}
	for _, controller := range controllers {
		started.recipients[controller.ID] = newRecipient(ctx, s, controller)
	}
	s.dropEndedRows(ctx, started.recipients)
	for _, r := range started.recipients {
		r.reload()
		r.restore(s.saved.Get().Controllers[r.controller.ID])
	}
	s.noteBoot(started.recipients, boot)

	unsubscribe := s.Model.Subscribe(func(update datamodel.Update) {
		for _, r := range started.recipients {
			r.followUpdate(update)
		}
	})
	started.stop = func() {
		unsubscribe()
		cancel()
	}
	for _, r := range started.recipients {
		r.working.Go(r.run)
	}
	s.running.Store(started)
}

// Close stops sending, and saves what the next run must repeat.
func (s *Service) Close() {
	ended := s.running.Swap(nil)
	if ended == nil {
		return
	}
	ended.stop()
	for _, r := range ended.recipients {
		r.working.Wait()
		r.save()
	}
}

func (s *Service) recipients() map[string]*recipient {
	if current := s.running.Load(); current != nil {
		return current.recipients
	}
	return nil
}

// tell changes the state of one controller's recipient, if it has one.
func (s *Service) tell(controllerID string, change func(*recipient)) {
	if r := s.recipients()[controllerID]; r != nil {
		r.update(func() { change(r) })
	}
}

// Connected says that the Connect record has gone to a controller.
func (s *Service) Connected(controllerID string) {
	s.tell(controllerID, func(r *recipient) {
		r.link.isUp = true
		r.link.since = r.now()
		r.link.hasSpoken = false
	})
}

// Disconnected says that a controller is out of reach.
func (s *Service) Disconnected(controllerID string) {
	s.tell(controllerID, func(r *recipient) { r.link.isUp = false })
}

// Serving says that a controller's request has arrived. Call done when its answer has been sent.
func (s *Service) Serving(controllerID string) (done func()) {
	r := s.recipients()[controllerID]
	if r == nil {
		return func() {}
	}
	r.countRequest(+1)
	return func() { r.countRequest(-1) }
}

// Answered takes the msg_id of a NotifyResp, whose subscription ID does not count (R-NOT.9).
func (s *Service) Answered(controllerID, msgID string) {
	s.tell(controllerID, func(r *recipient) { r.acknowledge(msgID) })
}

// OfferOnBoarding prompts a silent controller with an OnBoardRequest, unless one is waiting already.
func (s *Service) OfferOnBoarding(controllerID string) {
	s.tell(controllerID, (*recipient).offerOnBoarding)
}

// BoxChanged says that the network or the clock has changed.
func (s *Service) BoxChanged() {
	for _, r := range s.recipients() {
		r.update(func() { r.hints.boxChanged = true })
	}
}

// OperationComplete tells the subscribers of a command that it has ended. What is to
// be retried after a restart is on flash when it returns. It does not wait for the network.
func (s *Service) OperationComplete(result *wire.OperationComplete) {
	s.report(operationComplete, result.ObjectPath+result.CommandName, result)
}

// Event is OperationComplete for an event.
func (s *Service) Event(raised *wire.Event) { s.report(event, raised.ObjectPath+raised.Name, raised) }

func (s *Service) report(kind notifType, path string, what wire.Notification) {
	for _, r := range s.recipients() {
		if r.raise(kind, path, what, r.now()) {
			r.save()
		}
	}
}
