package notify

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/agent/usp/search"
	"github.com/stbagent/stbagent/internal/schedule"
)

// subscription is an enabled row of the Subscription table, as it was when it was read.
type subscription struct {
	row, id           string
	kind              notifType
	referenceList     string
	references        []search.Path
	persistent, retry bool
	expiration        time.Duration
}

func readSubscription(row datamodel.Snapshot) *subscription {
	c := newColumns()
	list := c.references.In(row)
	references, _ := parseReferences(list) // It was checked when it was written.
	return &subscription{
		row: row.Path(), id: c.id.In(row), kind: notifType(c.kind.In(row)), referenceList: list, references: references,
		persistent: c.persistent.In(row), retry: c.retry.In(row), expiration: c.notifExpiration.In(row),
	}
}

// subject is the same for as long as a subscription is about the same things.
type subject struct {
	row           string
	kind          notifType
	referenceList string
}

func (s *subscription) subject() subject { return subject{s.row, s.kind, s.referenceList} }

func findRow(subscriptions []*subscription, row string) *subscription {
	if i := slices.IndexFunc(subscriptions, func(s *subscription) bool { return s.row == row }); i >= 0 {
		return subscriptions[i]
	}
	return nil
}

// endOf returns the uptime at which a row's TimeToLive is over. As TR-181 asks,
// that is at once if the box has rebooted and cannot know how old the row is.
func (s *Service) endOf(row datamodel.Snapshot) time.Duration {
	timeToLive := newColumns().timeToLive.In(row)
	if timeToLive == 0 {
		return schedule.Never
	}
	var age state.Stopwatch
	stored, _ := row.Stored(ageName)
	if json.Unmarshal([]byte(stored), &age) != nil || age.Origin.IsZero() && age.Boot != s.Host.BootID {
		return 0
	}
	return s.Host.Box.Uptime() + timeToLive - age.Resumed(s.Host.BootID, s.Host.Box).Read(s.Host.Box)
}

// dropEndedRows removes the rows that do not outlast a restart, and those of controllers that have left.
func (s *Service) dropEndedRows(ctx context.Context, recipients map[string]*recipient) {
	var rows []string
	for _, row := range s.rows() {
		owner, _ := row.Stored(controllerIDName)
		r := recipients[owner]
		if r != nil && newColumns().persistent.In(row) {
			continue
		}
		rows = append(rows, row.Path())
		if r != nil {
			r.ended[row.Path()] = true
		}
	}
	s.deleteRows(ctx, rows)
}

func (s *Service) deleteRows(ctx context.Context, rows []string) {
	if rows == nil {
		return
	}
	if err := s.Model.DeleteRows(ctx, rows...); err != nil {
		s.Host.Log.Warn("subscriptions have ended but cannot be removed", "error", err)
	}
}

// reload reads the controller's rows, and takes the first readings for the new ones.
func (r *recipient) reload() {
	r.watching.Lock()
	defer r.watching.Unlock()
	var subscriptions []*subscription
	ends := map[string]time.Duration{}
	maps.DeleteFunc(r.ended, func(row string, _ bool) bool { return r.service.Recipient(row) == "" })
	for _, row := range r.service.rows() {
		if owner, _ := row.Stored(controllerIDName); owner != r.controller.ID || r.ended[row.Path()] {
			continue
		}
		ends[row.Path()] = r.service.endOf(row)
		if newColumns().enable.In(row) && ends[row.Path()] > r.now() {
			subscriptions = append(subscriptions, readSubscription(row))
		}
	}
	r.update(func() {
		r.subscriptions = subscriptions
		r.ends = ends
		r.forget(r.queue.follow(subscriptions)...)
	})
	if r.watcher.follow(r.ctx, subscriptions) {
		r.scan(r.briefWait(), r.now())
	}
}

// expire removes the rows whose time is over, and returns when the next one's will be.
func (r *recipient) expire() time.Duration {
	r.mu.Lock()
	ends := r.ends
	r.mu.Unlock()
	next := schedule.Never
	var over []string
	for row, end := range ends {
		if end > r.now() {
			next = min(next, end)
		} else {
			over = append(over, row)
		}
	}
	if over != nil {
		r.watching.Lock()
		for _, row := range over {
			r.ended[row] = true
		}
		r.watching.Unlock()
		r.reload()
		r.service.deleteRows(r.ctx, over)
	}
	return next
}
