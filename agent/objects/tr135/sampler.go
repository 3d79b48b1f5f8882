package tr135

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/platform"
)

// Sampler builds ServiceMonitoring's Sample statistics from the player's totals and
// from the tuners, unless the player builds them itself. It keeps them in memory
// only, and holds no timer or goroutine while SampleEnable is false. It is a
// feature.Feature, and safe for concurrent use.
type Sampler struct {
	service *service
	model   *datamodel.Model
	clock   platform.Clock
	writer  datamodel.Writer
	polling sync.WaitGroup
	// isPlayers is playerSamples's memory.
	isPlayers atomic.Bool

	mu sync.Mutex
	// lifetime is nil until the agent runs.
	lifetime  context.Context
	isClosed  bool
	inStandby bool
	// settings.enabled is set only while samples are being collected.
	settings sampleSettings
	schedule schedule
	// collection is nil until sampling is enabled, and stays when it is disabled.
	collection *collection
	// observedAt is on Go's monotonic clock, which stands still in a suspend.
	observedAt  time.Time
	timer       *time.Timer
	stopPolling context.CancelFunc
	// mustTrigger is set when a fetch interval has ended, until that is announced.
	mustTrigger bool
}

// NewSampler returns the sampler for the service that from describes, in model. It starts nothing.
func NewSampler(from Sources, model *datamodel.Model, clock platform.Clock) *Sampler {
	s := &Sampler{service: newService(from), model: model, clock: clock}
	s.writer.Check = checkSampleLimits
	model.Subscribe(s.followUpdate) // The sampler lasts as long as the model.
	return s
}

// Declare adds nothing, because the sampler's parameters are part of the service.
func (*Sampler) Declare(*datamodel.Object) {}

// Handle implements feature.Feature.
func (s *Sampler) Handle(ctx context.Context, event feature.Event) {
	s.change(func() {
		s.lifetime = ctx
		s.catchUp()
		switch event {
		case feature.Standby, feature.Online:
			s.inStandby = event == feature.Standby
		case feature.FactoryReset:
			s.settings, s.collection = sampleSettings{}, nil
		}
		s.configure()
	})
}

// Close implements feature.Feature.
func (s *Sampler) Close() {
	s.change(func() {
		s.isClosed = true
		s.configure()
	})
	s.polling.Wait()
}

// followUpdate looks at every publication, so that no restart of a total is missed.
// It also applies settings at once, since the ACS may read ForceSample's result in the same session.
func (s *Sampler) followUpdate(update datamodel.Update) {
	isOurs := func(change datamodel.Changed) bool { return strings.HasPrefix(change.Path, Path) }
	if update.Kind == datamodel.ValuesPulsed || !slices.ContainsFunc(update.Changes, isOurs) {
		return
	}
	s.change(func() {
		s.finishDue() // After a suspend this can come first, and belongs in the current sample.
		s.catchUp()
		s.configure()
		isForced := slices.Contains(update.Changes, datamodel.Changed{Path: forceSamplePath, Value: "true", HasValue: true})
		if isForced && s.settings.enabled {
			s.collection.store(s.schedule.start, s.clock.Uptime(), false)
			s.collection.keepNewest(s.settings.count)
		}
	})
}

// change does work under the lock, and then tells of a Trigger, which calls other code.
func (s *Sampler) change(work func()) {
	s.mu.Lock()
	work()
	mustTrigger := s.mustTrigger
	s.mustTrigger = false
	s.mu.Unlock()
	if mustTrigger {
		s.model.AnnouncePulse(sampleStatePath)
	}
}

// configure starts, changes or stops sampling, as the settings say.
func (s *Sampler) configure() {
	old := s.settings
	s.settings = sampleSettingsIn(s.model)
	if s.playerSamples() || s.lifetime == nil || s.isClosed {
		s.settings.enabled = false
		s.collection = nil
	}
	startsAfresh := s.settings.enabled &&
		(!old.enabled || s.settings.interval != old.interval || !s.settings.reference.Equal(old.reference))
	if startsAfresh {
		s.schedule = newSchedule(s.clock, s.settings.interval, s.settings.reference)
		s.collection = newCollection(s.service)
		s.observedAt = time.Now()
		s.setPolling(false)
	}
	if s.collection != nil && s.settings.count < old.count {
		s.collection.keepNewest(s.settings.count)
	}
	s.setPolling(s.settings.enabled && !s.inStandby)
	s.setTimer()
}

// setPolling starts or stops reading the tuners. Opening one in standby could wake it.
func (s *Sampler) setPolling(on bool) {
	switch {
	case on && s.stopPolling == nil:
		ctx, stop := context.WithCancel(s.lifetime)
		s.stopPolling = stop
		for _, tuner := range s.collection.tuners {
			tuner.answers, tuner.isLocked = false, false // A lock that standby ended is not a loss.
		}
		interval := s.settings.interval
		s.polling.Go(func() { s.pollTuners(ctx, interval) })
	case !on && s.stopPolling != nil:
		s.stopPolling()
		s.stopPolling = nil
	}
}

// setTimer arranges to wake at the end of the current interval.
func (s *Sampler) setTimer() {
	if s.timer != nil {
		s.timer.Stop()
		s.timer = nil
	}
	if s.settings.enabled {
		s.timer = time.AfterFunc(s.schedule.end-s.clock.Uptime(), func() {
			s.change(func() {
				s.catchUp()
				s.setTimer()
			})
		})
	}
}

// catchUp brings the samples up to the present.
func (s *Sampler) catchUp() {
	if s.settings.enabled {
		now := time.Now()
		awake := now.Sub(s.observedAt)
		if s.inStandby {
			awake = 0
		}
		s.observedAt = now
		s.collection.observe(awake)
	}
	s.finishDue()
}

// finishDue stores the samples whose intervals have ended, and then follows any step of the clock.
func (s *Sampler) finishDue() {
	if s.collection == nil {
		return
	}
	now, firstEnd := s.clock.Uptime(), s.schedule.end
	if s.settings.enabled && now >= firstEnd {
		for now >= s.schedule.end {
			s.collection.finish(s.schedule.start, s.schedule.end, s.settings.count)
			s.schedule.next(now, s.settings.count)
		}
		if s.settings.fetch > 0 && s.schedule.fetchHasEnded(firstEnd, s.settings.fetch) {
			s.mustTrigger = true
		}
	}
	s.schedule.followClock(s.clock, now)
}
