package notify

import (
	"slices"
	"strings"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/usp/role"
	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/internal/usp/wire"
	"github.com/stbagent/stbagent/jitter"
)

const (
	// publicationGap bounds how often publications cause a reading of the model.
	publicationGap = time.Second
	// maxPublicationDelay keeps the spreading of a published value within the 10 s of R-NOT.0a.
	maxPublicationDelay = 8 * time.Second
)

// hints are the reasons to read the model before the next poll.
type hints struct {
	written, boxChanged, readingArrived bool
	// published has the paths that the box's software has supplied, and whether each was a pulse.
	published map[string]bool
}

// followUpdate runs on the goroutine that made the change.
func (r *recipient) followUpdate(update datamodel.Update) {
	paths := update.Paths()
	if update.Kind == datamodel.AttributesSet {
		return
	}
	isWrite := update.Kind == datamodel.ValuesSet || update.Kind == datamodel.RowAdded || update.Kind == datamodel.RowDeleted
	if isWrite && slices.ContainsFunc(paths, under(role.SubscriptionTable)) {
		// The first readings are taken before the Add is answered, or a change that follows at once would be missed.
		r.reload()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	isRelevant := slices.ContainsFunc(paths, under(r.controller.Path))
	for _, path := range paths {
		if !slices.ContainsFunc(r.subscriptions, func(s *subscription) bool { return s.mayBeAffected(path) }) {
			continue
		}
		isRelevant = true
		if isWrite {
			r.hints.written = true
			break
		}
		if r.hints.published == nil {
			r.hints.published = map[string]bool{}
		}
		r.hints.published[path] = r.hints.published[path] || update.Kind == datamodel.ValuesPulsed
	}
	if isRelevant {
		r.signal()
	}
}

func under(object string) func(path string) bool {
	return func(path string) bool { return strings.HasPrefix(path, object) }
}

// followBox is called under the lock. A change of the network hits many boxes at once, so what
// it brings is spread as CWMP's session is. A delay that is running is kept.
func (r *recipient) followBox() {
	r.hints.boxChanged = true
	if now := r.now(); r.spreadEnd <= now {
		r.spreadEnd = now + r.service.Host.Jitter().Window(jitter.AddressChange).Draw(r.random)
	}
}

// takeHints leaves the publications for scanIfDue.
func (r *recipient) takeHints() hints {
	r.mu.Lock()
	defer r.mu.Unlock()
	taken := r.hints
	r.hints = hints{published: taken.published}
	taken.published = nil
	return taken
}

func (r *recipient) briefWait() datamodel.Wait {
	return datamodel.Wait{Length: datamodel.BriefWait, Late: func() { r.update(func() { r.hints.readingArrived = true }) }}
}

// scanIfDue reads the model if there is a reason to, and returns when there next will be.
func (r *recipient) scanIfDue(taken hints) time.Duration {
	r.watching.Lock()
	defer r.watching.Unlock()
	now := r.now()
	isPollDue := r.advancePoll(now)
	mustScan := taken.written || taken.boxChanged || isPollDue

	r.mu.Lock()
	next := r.nextPoll
	published := r.hints.published
	if published != nil && !mustScan && now < r.nextPublishing {
		published = nil
		next = min(next, r.nextPublishing)
	} else {
		r.hints.published = nil
	}
	due := max(now, r.spreadEnd)
	switch {
	case taken.written:
		due = now
	case published != nil && due == now && !isPollDue:
		// What the box's software says may be true of a whole district, as when a transmitter fails.
		window := r.service.Host.Jitter().Window(jitter.AddressChange)
		due += jitter.Window{Max: min(window.Max, maxPublicationDelay)}.Draw(r.random)
	}
	r.mu.Unlock()

	if published != nil {
		r.nextPublishing = now + publicationGap
		r.watcher.expect(published)
	}
	switch {
	case mustScan || published != nil:
		r.scan(r.briefWait(), due)
	case taken.readingArrived:
		r.scan(datamodel.Wait{Length: datamodel.NoWait}, due) // To read again would bring the next late reading, without end.
	}
	return next
}

// advancePoll reports whether a poll is due. Each box polls in a phase of its own, which spreads what it finds.
func (r *recipient) advancePoll(now time.Duration) (isDue bool) {
	interval := r.service.Host.PollInterval
	switch {
	case !r.watcher.needsPolling():
		r.nextPoll = schedule.Never
	case r.nextPoll == schedule.Never:
		r.mu.Lock()
		r.nextPoll = now + jitter.Window{Max: interval}.Draw(r.random)
		r.mu.Unlock()
	case now >= r.nextPoll:
		r.nextPoll = now + interval
		return true
	}
	return false
}

// scan queues what has changed. Its caller holds watching.
func (r *recipient) scan(wait datamodel.Wait, due time.Duration) {
	r.watcher.scan(r.ctx, wait, func(cause *subscription, what wire.Notification) {
		n := r.newNotification(cause, what, due)
		r.update(func() { r.enqueue(n) })
	})
}
