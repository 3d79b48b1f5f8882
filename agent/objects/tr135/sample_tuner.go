package tr135

import (
	"context"
	"errors"
	"time"

	"github.com/stbagent/stbagent/platform"
)

// tunerPollInterval is short enough to catch the fades that a viewer complains
// of. A shorter one still shows in the uncorrected blocks.
const tunerPollInterval = 10 * time.Second

// busyTunerPause is for a tuner whose hardware the player uses through another. Each
// attempt waits seconds in the kernel, and takes the hardware if the player lets go meanwhile.
const busyTunerPause = 5 * time.Minute

// tunerSampler turns the readings of one tuner into samples.
type tunerSampler struct {
	history *history
	// object is the path of the lists below the service.
	object string
	// These are as at the last reading.
	answers, isLocked bool
	blocks            counter
}

type tunerReading struct {
	platform.Reception
	err error
}

// pass counts time toward the state that the last reading found.
func (t *tunerSampler) pass(awake time.Duration) {
	milliseconds := awake.Round(time.Millisecond).Milliseconds()
	if t.answers {
		t.history.list(t.object+"SampleSeconds", duration).add(milliseconds)
	}
	if t.isLocked {
		t.history.list(t.object+"LockedSeconds", duration).add(milliseconds)
	}
}

// add takes levels only with a lock, since an idle tuner's would hide every real minimum.
func (t *tunerSampler) add(r tunerReading) {
	isLocked := r.err == nil && r.Locked
	if t.isLocked && !isLocked {
		t.history.list(t.object+"LockLosses", sum).add(1)
	}
	t.answers, t.isLocked = r.err == nil, isLocked
	if !isLocked {
		return
	}
	for name, level := range map[string]platform.Measure{
		"MinimumSignalStrength": r.StrengthMilliDBm, "MinimumRelativeSignalStrength": r.RelativeStrength,
		"MinimumSNR": r.SNRMilliDB, "MinimumRelativeSNR": r.RelativeSNR,
	} {
		if level.Known {
			t.history.list(t.object+name, lowest).add(level.Value)
		}
	}
	if r.UncorrectedBlocks.Known {
		t.history.list(t.object+"UncorrectedBlocks", sum).add(t.blocks.advance(uint32(r.UncorrectedBlocks.Value), false))
	}
}

// pollTuners reads the tuners until ctx ends. A box without any is looked at once in an interval.
func (s *Sampler) pollTuners(ctx context.Context, interval time.Duration) {
	pausedUntil := map[uint32]time.Time{}
	for {
		tuners := s.service.tuners()
		readings := map[uint32]tunerReading{}
		for _, tuner := range tuners {
			number := tuner.Number()
			if time.Now().Before(pausedUntil[number]) {
				readings[number] = tunerReading{err: platform.ErrTunerBusy}
				continue
			}
			reception, err := tuner.Reception(ctx) // It can be slow, so no lock is held.
			readings[number] = tunerReading{reception, err}
			if errors.Is(err, platform.ErrTunerBusy) {
				pausedUntil[number] = time.Now().Add(busyTunerPause)
			}
		}
		s.change(func() {
			if ctx.Err() == nil {
				s.catchUp()
				s.collection.addTuners(readings)
			}
		})
		wait := interval
		if len(tuners) > 0 {
			wait = tunerPollInterval
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
	}
}
