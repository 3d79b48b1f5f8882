package notify

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/usp/role"
	"github.com/stbagent/stbagent/agent/usp/search"
	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/internal/usp/wire"
	"github.com/stbagent/stbagent/jitter"
)

const (
	periodicName = "Periodic!"
	periodicPath = localAgentPath + periodicName
)

// recipient does the work for one controller, on one goroutine with one timer. Its instants are uptimes.
type recipient struct {
	// ctx ends at Close.
	ctx        context.Context
	service    *Service
	controller role.Controller
	// model is as the controller sees it.
	model   *datamodel.Model
	wake    chan struct{}
	working sync.WaitGroup

	// Only run uses these.
	random         *rand.Rand
	periodic       schedule.Recurrence
	nextPoll       time.Duration
	nextPublishing time.Duration

	// saving keeps snapshots of the queue in order. It is taken before mu.
	saving sync.Mutex

	// watching is held for a whole reading of the model. It is taken before mu.
	watching sync.Mutex
	watcher  watcher
	// ended has the rows that are over but still there, as they stay on a flash that takes no write.
	ended map[string]bool

	mu sync.Mutex
	// subscriptions and ends are replaced, never changed. ends is by row.
	subscriptions []*subscription
	ends          map[string]time.Duration
	hints         hints
	// published has the paths that the box's software has supplied, and whether each was a pulse.
	published     map[string]bool
	queue         queue
	link          link
	flash         flashState
	isOnBoard     bool
	isOverflowing bool
}

func newRecipient(ctx context.Context, s *Service, controller role.Controller) *recipient {
	host := s.Host
	identity := host.OUI + "-" + host.ProductClass + "-" + host.Serial + " " + controller.ID
	model := s.Model.As(controller)
	return &recipient{
		ctx: ctx, service: s, controller: controller, model: model, wake: make(chan struct{}, 1),
		periodic: schedule.Recurrence{Identity: identity, Purpose: periodicName},
		nextPoll: schedule.Never,
		watcher:  watcher{model: model},
		ended:    map[string]bool{},
		random:   jitter.NewSource(identity+" notify", host.Seed),
	}
}

func (r *recipient) now() time.Duration { return r.service.Host.Box.Uptime() }

// update makes a change under the lock, and has run look at it.
func (r *recipient) update(change func()) {
	r.mu.Lock()
	change()
	r.mu.Unlock()
	r.signal()
}

func (r *recipient) signal() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

func (r *recipient) run() {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-timer.C:
		case <-r.wake:
		case <-r.ctx.Done():
			return
		}
		if next := r.step(); next == schedule.Never {
			timer.Stop()
		} else {
			timer.Reset(next - r.now())
		}
	}
}

// step does what is due, and returns when to look again.
func (r *recipient) step() time.Duration {
	hints := r.takeHints()
	if hints.boxChanged {
		r.reload() // A clock that is set tells the age of the rows from before the boot.
	}
	nextEnd := r.expire()
	nextScan := r.scanIfDue(hints)
	nextPeriodic := r.raisePeriodic(hints.boxChanged)
	nextSend := r.sendDue()
	nextSave := r.saveIfDue()
	return min(nextEnd, nextScan, nextPeriodic, nextSend, nextSave)
}

func (r *recipient) raisePeriodic(boxChanged bool) time.Duration {
	var period schedule.Period
	if len(r.subscribers(event, periodicPath)) > 0 {
		period = r.period()
	}
	if r.periodic.Advance(period, r.service.Host.Box) > 0 {
		due := r.now()
		if boxChanged {
			// A clock step or a resume hits many boxes at once.
			due += r.service.Host.Jitter().Window(jitter.ClockStep).Draw(r.random)
		}
		r.raise(event, periodicPath, &wire.Event{ObjectPath: localAgentPath, Name: periodicName}, due)
	}
	return r.periodic.Next()
}

// subscribers returns the subscriptions that cover a command or an event.
func (r *recipient) subscribers(kind notifType, path string) (found []*subscription) {
	if r.model.Permit(datamodel.Read, path) != nil {
		return nil
	}
	r.mu.Lock()
	subscriptions := r.subscriptions
	r.mu.Unlock()
	covers := func(reference search.Path) bool { return reference.Covers(r.ctx, r.model, path) }
	for _, s := range subscriptions {
		if s.kind == kind && slices.ContainsFunc(s.references, covers) {
			found = append(found, s)
		}
	}
	return found
}

// raise queues the end of a command, or an event, for each subscription that covers it.
func (r *recipient) raise(kind notifType, path string, what wire.Notification, due time.Duration) (mustSave bool) {
	for _, s := range r.subscribers(kind, path) {
		n := r.newNotification(s, what, due)
		mustSave = mustSave || n.outlastsRestart()
		r.update(func() { r.enqueue(n) })
	}
	return mustSave
}

// enqueue is called under the lock.
func (r *recipient) enqueue(n *notification) {
	if n.cause != nil && findRow(r.subscriptions, n.cause.row) == nil {
		return // Its row went while the model was being read.
	}
	r.isOverflowing = r.isOverflowing && len(r.queue) > 0
	dropped := r.queue.add(n)
	r.forget(dropped...)
	if dropped != nil && !r.isOverflowing {
		r.isOverflowing = true
		r.service.Host.Log.Warn("too many notifications are waiting, and the least important are dropped", "controller", r.controller.ID)
	}
}
