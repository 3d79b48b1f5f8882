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
		if r.published == nil {
			r.published = map[string]bool{}
		}
		r.published[path] = r.published[path] || update.Kind == datamodel.ValuesPulsed
	}
	if isRelevant {
		r.signal()
	}
}

func under(object string) func(path string) bool {
	return func(path string) bool { return strings.HasPrefix(path, object) }
}

func (r *recipient) takeHints() (taken hints) {
	r.mu.Lock()
	defer r.mu.Unlock()
	taken, r.hints = r.hints, hints{}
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
	published, nextPublishing := r.takePublications(now, taken.written || taken.boxChanged || isPollDue)
	isPublished := published != nil && r.watcher.expect(r.ctx, published)
	// What happens to the box may happen to a whole district, so it is spread as CWMP spreads a new address.
	spread := func() jitter.Window { return r.service.Host.Jitter().Window(jitter.AddressChange) }
	switch {
	case taken.written:
		r.scan(r.briefWait(), now)
	case taken.boxChanged:
		r.scan(r.briefWait(), now+spread().Draw(r.random))
	case isPollDue:
		r.scan(r.briefWait(), now)
	case isPublished:
		r.scan(r.briefWait(), now+jitter.Window{Max: min(spread().Max, maxPublicationDelay)}.Draw(r.random))
	case taken.readingArrived:
		r.scan(datamodel.Wait{Length: datamodel.NoWait}, now) // To read again would bring the next late reading, without end.
	}
	return min(r.nextPoll, nextPublishing)
}

// takePublications returns nil if there are none, or if it is too soon for a scan of their own.
func (r *recipient) takePublications(now time.Duration, scansAnyway bool) (published map[string]bool, next time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.published == nil {
		return nil, schedule.Never
	}
	if now < r.nextPublishing && !scansAnyway {
		return nil, r.nextPublishing
	}
	published = r.published
	r.published = nil
	r.nextPublishing = now + publicationGap
	return published, schedule.Never
}

// advancePoll reports whether a poll is due. Each box polls in a phase of its own, which spreads what it finds.
func (r *recipient) advancePoll(now time.Duration) (isDue bool) {
	interval := r.service.Host.PollInterval
	switch {
	case !r.watcher.needsPolling():
		r.nextPoll = schedule.Never
	case r.nextPoll == schedule.Never:
		r.nextPoll = now + jitter.Window{Max: interval}.Draw(r.random)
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
