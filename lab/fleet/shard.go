package fleet

import (
	"context"
	"fmt"
	"time"

	"github.com/stbagent/stbagent/lab/report"
)

const (
	maxShards    = 1000
	maxStartWait = 24 * time.Hour
)

// Shard says which part of a fleet a result covers, and holds what Merge needs.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
	// Devices and FirstSerial are those of the whole fleet.
	Devices     int       `json:"devices"`
	FirstSerial string    `json:"first_serial"`
	Registered  bool      `json:"registered"`
	StartAt     time.Time `json:"start_at"`
	// LateSeconds is how long after StartAt the process woke, by its own clock.
	LateSeconds float64  `json:"late_seconds"`
	Tallies     *Tallies `json:"tallies"`
}

// boxes returns how many boxes of the fleet come before the shard's, and how many it has.
func (s *Shard) boxes() (before, own int) {
	each, extra := s.Devices/s.Count, s.Devices%s.Count
	before = s.Index*each + min(s.Index, extra)
	if s.Index < extra {
		return before, each + 1
	}
	return before, each
}

// keepOwnShard narrows the serials to those of this process.
func (f *fleet) keepOwnShard() {
	f.shard = &Shard{Index: f.Shard, Count: f.Shards, Devices: f.Devices, FirstSerial: f.serial(0), Registered: f.Register, StartAt: f.StartAt.UTC()}
	before, own := f.shard.boxes()
	f.First += before
	f.Devices = own
}

// awaitStart fails rather than begin late, since the shards would not make one storm.
func (f *fleet) awaitStart(ctx context.Context) error {
	if f.StartAt.IsZero() {
		return nil
	}
	wait := time.Until(f.StartAt)
	if wait < 0 {
		return fmt.Errorf("the boxes were ready only %s after start-at: choose a later time", report.Seconds(-wait.Seconds()))
	}
	f.progressf("Ready. Starting in %s.", report.Seconds(wait.Seconds()))
	sleep(ctx, time.Until(f.StartAt))
	return context.Cause(ctx)
}
