package fleet

import (
	"math"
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

// timeHistogram collects durations in memory that does not grow with their number.
type timeHistogram struct {
	count         int
	sum, min, max float64
	fine          [9 * finePerDecade]int // from 1 µs
	coarse        [21]int                // from 0.1 ms, in steps of 1, 2, 5
}

func coarseLimit(bucket int) float64 {
	return []float64{1, 2, 5}[bucket%3] * math.Pow10(bucket/3) / 10
}

func (t *timeHistogram) add(duration time.Duration) {
	ms := float64(duration) / float64(time.Millisecond)
	if t.count == 0 || ms < t.min {
		t.min = ms
	}
	t.count++
	t.sum += ms
	t.max = max(t.max, ms)
	t.fine[min(int(math.Ceil(math.Log10(max(1, ms*1000))*finePerDecade)), len(t.fine)-1)]++
	bucket := 0
	for bucket < len(t.coarse)-1 && ms > coarseLimit(bucket) {
		bucket++
	}
	t.coarse[bucket]++
}

func (t *timeHistogram) summary() Times {
	times := Times{Min: t.min, Mean: t.sum / float64(max(1, t.count)), Max: t.max, Histogram: []Bucket{}}
	times.Percentiles = make([]float64, 100)
	fine, below := -1, 0
	for i := range times.Percentiles {
		for below*100 < t.count*(i+1) {
			fine++
			below += t.fine[fine]
		}
		times.Percentiles[i] = min(t.max, math.Pow(10, float64(fine)/finePerDecade)/1000)
	}
	times.P99 = times.Percentiles[98]
	for bucket, below := 0, 0; below < t.count; bucket++ {
		below += t.coarse[bucket]
		if below > 0 {
			times.Histogram = append(times.Histogram, Bucket{coarseLimit(bucket), t.coarse[bucket]})
		}
	}
	return times
}
