package tr135

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// history is the stored samples of every statistic, and the sample being collected.
type history struct {
	// lists are keyed by their parameter's path below the service. Each has
	// as many samples as starts has entries.
	lists map[string]*list
	// starts and end are uptimes: when each stored sample began, and when the last ended.
	starts []time.Duration
	end    time.Duration
	// lastIsPartial is set while the last sample is a preview by ForceSample.
	lastIsPartial bool
}

// list is one statistic.
type list struct {
	method method
	// The entries of stored are never overwritten, so a reader can keep the slice.
	// A signed statistic is held in two's complement.
	stored []uint32
	// value and weight are the sample being collected. weight is zero without data.
	value, weight int64
}

// method is how the measurements of an interval become one number.
type method uint8

const (
	sum method = iota
	// duration is a sum of milliseconds, which is shown in seconds.
	duration
	latest
	lowest
	highest
	mean
)

// list finds a statistic or begins it. TR-135 gives zero for the samples before that.
func (h *history) list(path string, by method) *list {
	if h.lists[path] == nil {
		h.lists[path] = &list{method: by, stored: make([]uint32, len(h.starts))}
	}
	return h.lists[path]
}

// forget drops the statistics below an object.
func (h *history) forget(object string) {
	maps.DeleteFunc(h.lists, func(path string, _ *list) bool { return strings.HasPrefix(path, object) })
}

// store adds the sample being collected, or updates its preview. A final sample begins the next.
func (h *history) store(start, end time.Duration, isFinal bool) {
	kept := len(h.starts)
	if h.lastIsPartial {
		kept--
		for _, l := range h.lists {
			l.stored = slices.Clone(l.stored[:kept])
		}
	}
	h.starts = append(h.starts[:kept], start)
	h.end = end
	h.lastIsPartial = !isFinal
	for _, l := range h.lists {
		l.stored = append(l.stored, l.result(end-start))
		if isFinal {
			l.value, l.weight = 0, 0
		}
	}
}

// keepNewest drops the samples beyond count.
func (h *history) keepNewest(count int) {
	extra := max(len(h.starts)-count, 0)
	h.starts = slices.Delete(h.starts, 0, extra)
	for _, l := range h.lists {
		l.stored = l.stored[extra:]
	}
}

func (l *list) add(value int64) { l.addWeighted(value, 1) }

// addWeighted takes a measurement. Only a mean depends on how large its weight is.
func (l *list) addWeighted(value, weight int64) {
	switch {
	case weight == 0:
	case l.method == mean:
		l.value += value * weight
	case l.weight == 0, l.method == latest:
		l.value = value
	case l.method == lowest:
		l.value = min(l.value, value)
	case l.method == highest:
		l.value = max(l.value, value)
	default:
		l.value += value
	}
	l.weight += weight
}

func (l *list) result(length time.Duration) uint32 {
	switch {
	case l.weight == 0:
		return 0
	case l.method == duration:
		// A player's count of seconds can arrive late, and then seems to exceed the interval.
		return uint32((min(l.value, length.Milliseconds()) + 500) / 1000)
	case l.method == mean:
		return uint32((l.value + l.weight/2) / l.weight)
	}
	return uint32(min(l.value, math.MaxUint32))
}

func formatSamples(stored []uint32, isSigned bool) string {
	var text []byte
	for i, sample := range stored {
		if i > 0 {
			text = append(text, ',')
		}
		number := int64(sample)
		if isSigned {
			number = int64(int32(sample))
		}
		text = strconv.AppendInt(text, number, 10)
	}
	return string(text)
}

// counter follows a running total that can wrap at 32 bits, or start again from zero.
type counter struct {
	last uint32
	seen bool
}

// maxWrappedRise tells a wrap from a restart: a total that falls has wrapped only
// if that means a rise of less than a quarter of its range.
const maxWrappedRise = 1 << 30

// hasRestarted reports whether total can only be from a new count.
func (c *counter) hasRestarted(total uint32) bool {
	return total < c.last && total-c.last >= maxWrappedRise
}

// advance returns the rise up to total. restarted is other evidence of a new count.
// The first total is only the starting point, since it may cover days. So is one
// that has not changed, since a restarted player may not have published it yet.
func (c *counter) advance(total uint32, restarted bool) (rise int64) {
	switch {
	case !c.seen, total == c.last:
	case restarted, c.hasRestarted(total):
		rise = int64(total)
	default:
		rise = int64(total - c.last)
	}
	c.last, c.seen = total, true
	return rise
}
