package fleet

import (
	"math"
	"slices"
	"time"

	"github.com/stbagent/stbagent/lab/report"
)

// Times sums up a set of durations, in milliseconds.
type Times struct {
	Min  float64 `json:"min"`
	Mean float64 `json:"mean"`
	P99  float64 `json:"p99"`
	Max  float64 `json:"max"`
	// Percentiles has the 1st to the 100th. They and P99 are up to 1% too high.
	Percentiles []float64 `json:"percentiles"`
	Histogram   []Bucket  `json:"histogram"`
}

// Cells shows Min, Mean, P99 and Max for a table.
func (t Times) Cells() (cells []string) {
	for _, ms := range []float64{t.Min, t.Mean, t.P99, t.Max} {
		cells = append(cells, report.Seconds(ms/1000))
	}
	return cells
}

// Bucket counts the durations above the previous bucket's limit, up to its own.
type Bucket struct {
	UpTo  float64 `json:"up_to"`
	Count int     `json:"count"`
}

// finePerDecade makes each fine bucket 1% wider than the last.
const finePerDecade = 232

// timeHistogram collects durations, in milliseconds, in memory that does not grow with their number.
type timeHistogram struct {
	Sum float64 `json:"sum"`
	Min float64 `json:"min"`
	Max float64 `json:"max"`
	// Fine begins at 1 µs, and Coarse at 0.1 ms with steps of 1, 2, 5.
	Fine   [9 * finePerDecade]int `json:"fine"`
	Coarse [21]int                `json:"coarse"`
}

func sum(counts []int) (total int) {
	for _, count := range counts {
		total += count
	}
	return total
}

func (t *timeHistogram) count() int { return sum(t.Coarse[:]) }

// isConsistent checks a histogram that was read from a file.
func (t *timeHistogram) isConsistent() bool {
	return sum(t.Fine[:]) == t.count() && slices.Min(t.Fine[:]) >= 0 && slices.Min(t.Coarse[:]) >= 0
}

func (t *timeHistogram) merge(other *timeHistogram) {
	if other.count() > 0 && (t.count() == 0 || other.Min < t.Min) {
		t.Min = other.Min
	}
	t.Sum += other.Sum
	t.Max = max(t.Max, other.Max)
	addSeries(t.Fine[:], other.Fine[:])
	addSeries(t.Coarse[:], other.Coarse[:])
}

func coarseLimit(bucket int) float64 {
	return []float64{1, 2, 5}[bucket%3] * math.Pow10(bucket/3) / 10
}

func (t *timeHistogram) add(duration time.Duration) {
	ms := float64(duration) / float64(time.Millisecond)
	if t.count() == 0 || ms < t.Min {
		t.Min = ms
	}
	t.Sum += ms
	t.Max = max(t.Max, ms)
	t.Fine[min(int(math.Ceil(math.Log10(max(1, ms*1000))*finePerDecade)), len(t.Fine)-1)]++
	bucket := 0
	for bucket < len(t.Coarse)-1 && ms > coarseLimit(bucket) {
		bucket++
	}
	t.Coarse[bucket]++
}

func (t *timeHistogram) summary() Times {
	times := Times{Min: t.Min, Mean: t.Sum / float64(max(1, t.count())), Max: t.Max, Histogram: []Bucket{}}
	times.Percentiles = make([]float64, 100)
	fine, below := -1, 0
	for i := range times.Percentiles {
		for below*100 < t.count()*(i+1) {
			fine++
			below += t.Fine[fine]
		}
		times.Percentiles[i] = min(t.Max, math.Pow(10, float64(fine)/finePerDecade)/1000)
	}
	times.P99 = times.Percentiles[98]
	for bucket, below := 0, 0; below < t.count(); bucket++ {
		below += t.Coarse[bucket]
		if below > 0 {
			times.Histogram = append(times.Histogram, Bucket{coarseLimit(bucket), t.Coarse[bucket]})
		}
	}
	return times
}
