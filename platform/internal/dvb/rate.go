package dvb

import (
	"math/bits"

	"github.com/stbagent/stbagent/platform"
)

// errorRate follows a pair of running counters. Its zero value counts from the
// driver's own last reset.
type errorRate struct {
	errors, total uint64
	perBillion    platform.Measure
}

// update returns the errors per 10^9 bits since the counters last moved.
func (r *errorRate) update(errorCount, bitCount platform.Measure) platform.Measure {
	errors, total := uint64(errorCount.Value), uint64(bitCount.Value)
	if !errorCount.Known || !bitCount.Known || errors > total {
		*r = errorRate{}
		return r.perBillion
	}
	if wasReset := errors < r.errors || total < r.total || errors-r.errors > total-r.total; wasReset {
		*r = errorRate{}
	}
	// Drivers add to the counters about once a second; in between the last rate is kept.
	if total > r.total {
		high, low := bits.Mul64(errors-r.errors, 1e9)
		rate, _ := bits.Div64(high, low, total-r.total)
		*r = errorRate{errors, total, platform.Measured(int64(rate))}
	}
	return r.perBillion
}
