package fleet

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stbagent/stbagent/lab/report"
)

// noticeableLateness is how far from the others a shard may begin without a warning.
const noticeableLateness = 500 * time.Millisecond

// noticeableEarlyEnd is far more than a busy machine delays the end of a run.
const noticeableEarlyEnd = 5 * time.Second

// ReadShards reads the JSON of one or more shards.
func ReadShards(input io.Reader) (shards []*Result, err error) {
	decoder := json.NewDecoder(transform.NewReader(input, unicode.BOMOverride(transform.Nop)))
	for {
		result := new(Result)
		err := decoder.Decode(result)
		switch {
		case errors.Is(err, io.EOF) && len(shards) > 0:
			return shards, nil
		case errors.Is(err, io.EOF):
			return nil, errors.New("it is empty; has the shard ended?")
		case err != nil:
			return nil, fmt.Errorf("expected only what 'stblab fleet --shards N --json --quiet' prints: %w", err)
		case result.Shard == nil:
			return nil, errors.New("this is not the result of a run with --shards")
		case !result.isConsistentShard():
			return nil, fmt.Errorf("the counts of shard %d do not add up", result.Shard.Index)
		}
		shards = append(shards, result)
	}
}

func (r *Result) isConsistentShard() bool {
	shard, tallies := r.Shard, r.Shard.Tallies
	if shard.Count > maxShards || shard.Index < 0 || shard.Index >= shard.Count || tallies == nil {
		return false
	}
	_, own := shard.boxes()
	return own > 0 && r.Devices == own && r.DevicesIn <= own && len(r.Arrivals) > 0 && len(r.InFlight) > 0 &&
		len(tallies.LatestIn) == min(r.DevicesIn, stragglers(shard.Devices)+1) &&
		tallies.Responses.isConsistent() && tallies.Sessions.isConsistent()
}

// describeRun lists what all shards of one run have in common.
func (r *Result) describeRun() []string {
	return []string{
		"--start-at " + r.Shard.StartAt.Format(time.RFC3339Nano), fmt.Sprint("--shards ", r.Shard.Count),
		fmt.Sprint("--devices ", r.Shard.Devices), "serials from " + r.Shard.FirstSerial, "--acs " + r.ACS,
		fmt.Sprint("--scenario ", r.Scenario), fmt.Sprint("--register=", r.Shard.Registered),
		fmt.Sprint("--boot-min ", r.BootMinSeconds), fmt.Sprint("--boot-max ", r.BootMaxSeconds),
		fmt.Sprint("--interval ", r.IntervalSeconds), fmt.Sprint("--outage ", r.OutageSeconds),
	}
}

func checkOneWholeRun(shards []*Result) error {
	first := shards[0].describeRun()
	seen := make([]bool, shards[0].Shard.Count)
	for _, r := range shards {
		for i, setting := range r.describeRun() {
			if setting != first[i] {
				return fmt.Errorf("the results are not of one run: shard %d had %q, and shard %d %q", shards[0].Shard.Index, first[i], r.Shard.Index, setting)
			}
		}
		if seen[r.Shard.Index] {
			return fmt.Errorf("shard %d is there twice", r.Shard.Index)
		}
		seen[r.Shard.Index] = true
	}
	if missing := slices.Index(seen, false); missing >= 0 {
		return fmt.Errorf("only %d of %d shards are there; the first that is missing is shard %d", len(shards), len(seen), missing)
	}
	return nil
}

// Merge joins the results of all shards of a run. Counts, times and percentiles are
// what one process would have given. The peak in flight is an upper bound.
func Merge(shards []*Result) (*Result, error) {
	if len(shards) == 0 {
		return nil, errors.New("there are no shards")
	}
	if err := checkOneWholeRun(shards); err != nil {
		return nil, err
	}
	shards = slices.SortedFunc(slices.Values(shards), func(a, b *Result) int { return a.Shard.Index - b.Shard.Index })
	first := shards[0]
	merged := &Result{
		Protocol: first.Protocol, ACS: first.ACS, Scenario: first.Scenario, Devices: first.Shard.Devices, Shards: len(shards), Started: first.Shard.StartAt,
		BootMinSeconds: first.BootMinSeconds, BootMaxSeconds: first.BootMaxSeconds,
		IntervalSeconds: first.IntervalSeconds, OutageSeconds: first.OutageSeconds,
		Failures: map[string]int{}, NotIn: map[string]int{},
	}
	tallies := &Tallies{FirstAttempt: first.Shard.Tallies.FirstAttempt}
	for _, shard := range shards {
		merged.addCounts(shard)
		tallies.add(shard.Shard.Tallies)
	}
	for _, shard := range shards {
		merged.Generator.add(shard, merged.Seconds)
	}
	slices.Sort(tallies.LatestIn)
	merged.summarise(tallies, merged.Devices)
	return merged, nil
}

func (r *Result) addCounts(shard *Result) {
	r.Seconds = max(r.Seconds, shard.Seconds)
	r.Succeeded += shard.Succeeded
	r.Failed += shard.Failed
	r.Unfinished += shard.Unfinished
	r.Refusals += shard.Refusals
	r.DevicesIn += shard.DevicesIn
	r.FirstError = cmp.Or(r.FirstError, shard.FirstError)
	for cause, count := range shard.Failures {
		r.Failures[cause] += count
	}
	for reason, count := range shard.NotIn {
		r.NotIn[reason] += count
	}
	r.Arrivals = addSeries(r.Arrivals, shard.Arrivals)
	r.Successes = addSeries(r.Successes, shard.Successes)
	r.FailedArrivals = addSeries(r.FailedArrivals, shard.FailedArrivals)
	r.InFlight = addSeries(r.InFlight, shard.InFlight)
}

// addSeries adds more to total, which it lengthens if need be.
func addSeries(total, more []int) []int {
	total = append(total, make([]int, max(0, len(more)-len(total)))...)
	for i, count := range more {
		total[i] += count
	}
	return total
}

func (t *Tallies) add(other *Tallies) {
	t.Responses.merge(&other.Responses)
	t.Sessions.merge(&other.Sessions)
	t.FirstAttempt = min(t.FirstAttempt, other.FirstAttempt)
	t.LastSuccess = max(t.LastSuccess, other.LastSuccess)
	t.LatestIn = append(t.LatestIn, other.LatestIn...)
}

// add sums the CPUs, and keeps the worst of the rest. runSeconds is the length of the longest shard.
func (g *Generator) add(shard *Result, runSeconds float64) {
	other := shard.Generator
	g.CPUs += other.CPUs
	g.CPUSeconds += other.CPUSeconds
	g.CPUWaitP99 = max(g.CPUWaitP99, other.CPUWaitP99)
	g.BytesPerAgent = max(g.BytesPerAgent, other.BytesPerAgent)
	if late := shard.Shard.LateSeconds; late > noticeableLateness.Seconds() {
		other.Bottleneck = fmt.Sprintf("It began %s late.", report.Seconds(late))
	}
	if out := shard.Devices - shard.DevicesIn; out > 0 && runSeconds-shard.Seconds > noticeableEarlyEnd.Seconds() {
		other.Bottleneck = fmt.Sprintf("It was stopped after %s, with %s not yet in.", report.Seconds(shard.Seconds), report.Boxes(out))
	}
	if g.Bottleneck == "" && other.Bottleneck != "" {
		g.Bottleneck = fmt.Sprintf("Shard %d: %s", shard.Shard.Index, other.Bottleneck)
	}
}
