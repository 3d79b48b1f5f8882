package notify

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// A changed value or row is saved only if it goes unanswered for saveAfter. After
// saveBurst such writes in a row, there is one in each saveInterval.
const (
	saveAfter    = 3 * time.Second
	saveBurst    = 5
	saveInterval = 15 * time.Minute
)

type savedState struct {
	// Boot is the ID of the last boot that Boot! was raised for, and SoftwareVersion what ran then.
	Boot            string `json:"boot,omitempty"`
	SoftwareVersion string `json:"software_version,omitempty"`
	// Controllers is by endpoint ID.
	Controllers map[string]savedController `json:"controllers,omitempty"`
}

type savedController struct {
	OnBoard bool `json:"on_board,omitempty"`
	// Waiting is by msg_id.
	Waiting map[string]savedNotification `json:"waiting,omitempty"`
}

type savedNotification struct {
	Position int `json:"position"`
	// Row is the subscription's, and empty for an OnBoardRequest.
	Row string          `json:"row,omitempty"`
	Age state.Stopwatch `json:"age"`
	// Record is as it travels, a form that the standard keeps stable.
	Record []byte `json:"record"`
}

// flashState says how the queue differs from what is stored.
type flashState struct {
	// mustWrite is set for a difference that is worth a write, and isStale for one that can go with another write.
	mustWrite, isStale bool
	// paidUntil moves on by saveInterval with each write for changes.
	paidUntil time.Duration
}

func (r *recipient) encode(n *notification) []byte {
	return wire.Encode(&wire.Record{Version: wire.Version, ToID: r.controller.ID, FromID: "agent", Body: n.msg()})
}

// decode returns nil for a record that is damaged.
func decode(data []byte) wire.Notification {
	if record, err := wire.Decode(data); err == nil {
		if msg, isMsg := record.Body.(*wire.Msg); isMsg {
			if notify, isNotify := msg.Body.(*wire.Notify); isNotify {
				return notify.Notification
			}
		}
	}
	return nil
}

// restore queues what the last run could not deliver. The retries start again from the first (R-NOT.4).
func (r *recipient) restore(saved savedController) {
	r.mu.Lock()
	defer r.mu.Unlock()
	host := r.service.Host
	r.isOnBoard = saved.OnBoard
	if !r.isOnBoard {
		r.offerOnBoarding()
	}
	byPosition := func(a, b string) int { return cmp.Compare(saved.Waiting[a].Position, saved.Waiting[b].Position) }
	for _, msgID := range slices.SortedFunc(maps.Keys(saved.Waiting), byPosition) {
		stored := saved.Waiting[msgID]
		cause := findRow(r.subscriptions, stored.Row)
		what := decode(stored.Record)
		if what == nil || cause == nil && stored.Row != "" {
			continue
		}
		n := r.newNotification(cause, what, r.now())
		n.msgID = msgID
		n.age = stored.Age.Resumed(host.BootID, host.Box)
		n.isSaved = true
		n.isRestored = true
		r.enqueue(n)
	}
}

// forget notes, under the lock, that notifications have left the queue. To hear of a change
// twice after a power cut does no harm, so that is not worth a write.
func (r *recipient) forget(gone ...*notification) {
	for _, n := range gone {
		r.flash.isStale = r.flash.isStale || n.isSaved
		r.flash.mustWrite = r.flash.mustWrite || n.isSaved && !n.isChange()
	}
}

// snapshot returns what is to be stored. Unless it is for a write, it adds nothing to what is there.
func (r *recipient) snapshot(forWrite bool) savedController {
	r.mu.Lock()
	defer r.mu.Unlock()
	saved := savedController{OnBoard: r.isOnBoard, Waiting: map[string]savedNotification{}}
	for _, n := range r.queue {
		n.isSaved = n.outlastsRestart() && (forWrite || n.isSaved)
		if n.isSaved {
			saved.Waiting[n.msgID] = savedNotification{Position: len(saved.Waiting), Row: n.row(), Age: n.age, Record: r.encode(n)}
		}
	}
	r.flash.isStale = false
	r.flash.mustWrite = r.flash.mustWrite && !forWrite
	return saved
}

// save writes the queue, unless the flash has it already.
func (r *recipient) save() { r.store(true) }

func (r *recipient) store(write bool) {
	r.saving.Lock()
	defer r.saving.Unlock()
	snapshot := r.snapshot(write)
	r.service.store(write, func(saved *savedState) {
		// Start has stored both, so without them there has been a factory reset, which this queue must not outlast.
		if saved.Boot != "" && saved.Controllers != nil {
			saved.Controllers[r.controller.ID] = snapshot
		}
	})
}

// store makes a change now, or leaves it for the next write of the state.
func (s *Service) store(write bool, change func(*savedState)) {
	if !write {
		s.saved.SaveLater(change)
	} else if err := s.saved.SaveBestEffort(change); err != nil {
		s.Host.Log.Warn("notifications are kept in memory only", "error", err)
	}
}

// saveIfDue returns when it next will be.
func (r *recipient) saveIfDue() time.Duration {
	r.mu.Lock()
	now := r.now()
	next := r.nextSave()
	write := r.flash.mustWrite || next <= now
	if next <= now {
		r.flash.paidUntil = max(r.flash.paidUntil, now) + saveInterval
	}
	isStale := r.flash.isStale
	r.mu.Unlock()
	if write || isStale {
		r.store(write)
	}
	if write {
		return schedule.Never
	}
	return next
}

func (r *recipient) nextSave() time.Duration {
	next := schedule.Never
	for _, n := range r.queue {
		if !n.isSaved && n.outlastsRestart() {
			next = min(next, n.firstDue+saveAfter)
		}
	}
	return max(next, r.flash.paidUntil-(saveBurst-1)*saveInterval)
}
