package tr135

import (
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// collection is all that has been gathered since sampling was enabled.
type collection struct {
	history
	service *service
	streams map[uint32]*streamSampler
	tuners  map[uint32]*tunerSampler
}

// newCollection takes the totals as they stand for its starting point.
func newCollection(s *service) *collection {
	c := &collection{
		history: history{lists: map[string]*list{}}, service: s,
		streams: map[uint32]*streamSampler{}, tuners: map[uint32]*tunerSampler{},
	}
	c.observe(0)
	return c
}

// observe is streamSampler.observe for every stream, and passes the tuners' time.
func (c *collection) observe(awake time.Duration) {
	for _, number := range c.service.givenRows(mainStreamTable) {
		if c.streams[number] == nil && c.makeRoom() {
			row := datamodel.RowPath(mainStreamTable, number)
			c.streams[number] = &streamSampler{service: c.service, history: &c.history, row: row, counters: map[string]*counter{}}
		}
	}
	for _, stream := range c.streams {
		stream.observe(awake)
	}
	for _, tuner := range c.tuners {
		tuner.pass(awake)
	}
}

// makeRoom reports whether another stream fits, if need be in the place of the one that is gone longest.
func (c *collection) makeRoom() bool {
	if len(c.streams) < maxMainStreams {
		return true
	}
	var oldest uint32
	for number, stream := range c.streams {
		if !c.service.isGiven(stream.row) && (oldest == 0 || stream.samplesGone > c.streams[oldest].samplesGone) {
			oldest = number
		}
	}
	if oldest != 0 {
		c.dropStream(oldest)
	}
	return oldest != 0
}

func (c *collection) dropStream(number uint32) {
	c.forget(c.streams[number].row)
	delete(c.streams, number)
}

// finish stores a whole sample. A stream whose player has gone stays for as long as
// it has one, since the time before a crash is what the operator wants to see.
func (c *collection) finish(start, end time.Duration, count int) {
	c.store(start, end, true)
	c.keepNewest(count)
	for number, stream := range c.streams {
		if c.service.isGiven(stream.row) {
			continue
		}
		stream.samplesGone++
		if stream.samplesGone > count {
			c.dropStream(number)
		}
	}
}

// addTuners takes a reading of every tuner. One that was unplugged is forgotten, since its number never returns.
func (c *collection) addTuners(readings map[uint32]tunerReading) {
	for number, reading := range readings {
		if c.tuners[number] == nil {
			object := datamodel.RowPath(frontEndTable, number) + c.service.nameOf(tunerSamples.name, tunerSamples.traits) + "."
			c.tuners[number] = &tunerSampler{history: &c.history, object: object}
		}
		c.tuners[number].add(reading)
	}
	for number, tuner := range c.tuners {
		if _, isPresent := readings[number]; !isPresent {
			c.forget(tuner.object)
			delete(c.tuners, number)
		}
	}
}
