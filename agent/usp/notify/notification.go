package notify

import (
	"crypto/rand"
	"time"

	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// notification is a Notify that has yet to be sent, or to be answered.
type notification struct {
	msgID string
	// cause is nil for an OnBoardRequest.
	cause *subscription
	what  wire.Notification
	// age runs from when it happened.
	age state.Stopwatch
	// size is what it takes on the wire.
	size int

	// due is the uptime of the next attempt, and firstDue that of the first.
	due, firstDue time.Duration
	attempts      int
	// spread is how long the first attempt was put off.
	spread time.Duration

	// isSaved is set if the flash has it, or an earlier value of the same parameter.
	isSaved bool
	// isRestored is set on a value from an earlier run, which may be out of date.
	isRestored bool
	// isVoluntary is set on an OnBoardRequest that no controller has asked for.
	isVoluntary bool
}

func (r *recipient) newNotification(cause *subscription, what wire.Notification, due time.Duration) *notification {
	host := r.service.Host
	n := &notification{msgID: rand.Text(), cause: cause, what: what, age: state.StartStopwatch(host.BootID, host.Box), due: due, firstDue: due}
	n.spread = due - r.now()
	n.size = len(r.encode(n))
	return n
}

func (n *notification) msg() *wire.Msg {
	notify := &wire.Notify{SendResp: n.isRetried(), Notification: n.what}
	if n.cause != nil {
		notify.SubscriptionID = n.cause.id
	}
	return &wire.Msg{ID: n.msgID, Body: notify}
}

func (n *notification) row() string {
	if n.cause == nil {
		return ""
	}
	return n.cause.row
}

func (n *notification) isOnBoardRequest() bool { return n.cause == nil }

func (n *notification) isRetried() bool { return n.cause == nil || n.cause.retry }

// importance says what a full queue drops first: the lowest.
type importance uint8

const (
	ofPeriodic importance = iota
	ofValue
	ofRow
	ofVendorEvent
	// ofOutcome is for how a command, a transfer or a boot went, which no Get can tell afterwards.
	ofOutcome
	ofOnBoarding
)

func (n *notification) importance() importance {
	switch what := n.what.(type) {
	case *wire.ValueChange:
		return ofValue
	case *wire.ObjectCreation, *wire.ObjectDeletion:
		return ofRow
	case *wire.OnBoardRequest:
		return ofOnBoarding
	case *wire.Event:
		if what.ObjectPath+what.Name == periodicPath {
			return ofPeriodic
		}
		if isVendorEventName(what.Name) {
			return ofVendorEvent
		}
	}
	return ofOutcome
}

// isChange is true of what can happen every second, and so must not cost a flash write each time.
func (n *notification) isChange() bool { return n.importance() <= ofRow }

// outlastsRestart is also true of a Boot! that is sent only once, since the next run would not raise it again.
func (n *notification) outlastsRestart() bool {
	if n.cause == nil {
		return !n.isVoluntary
	}
	_, isBoot := asBoot(n.what)
	return n.cause.persistent && (n.cause.retry || isBoot) && n.importance() != ofPeriodic
}

// isOutdatedBy reports whether a newer notification says all that n does.
func (n *notification) isOutdatedBy(newer *notification) bool {
	if n.row() != newer.row() {
		return false
	}
	switch what := newer.what.(type) {
	case *wire.ValueChange:
		own, isValue := n.what.(*wire.ValueChange)
		return isValue && own.Path == what.Path
	case *wire.OnBoardRequest:
		return true
	}
	_, isBoot := asBoot(newer.what)
	return isBoot && isPlainBoot(n.what) || n.importance() == ofPeriodic && newer.importance() == ofPeriodic
}
