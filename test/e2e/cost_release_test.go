package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/reference"
)

// releasedDistribution is distributed for the released commit.
func releasedDistribution(t testing.TB, target string) string {
	t.Helper()
	source := releasedSource(t)
	path := filepath.Join(source, "dist", target, "stbagent")
	return buildOnce(t, path, reference.Program(t, "make"), "-C", source, "VERSION="+releasedCommit,
		"go_env.linux-386=GOARCH=386", filepath.Join("dist", target, "stbagent"))
}

// comparison runs the released build, the full build and the core side by side,
// because the machine's speed drifts between runs.
type comparison []*costBench

func newComparison(b *testing.B, target string, secure bool, sections ...string) comparison {
	var all comparison
	for _, binary := range []string{releasedDistribution(b, target), distributed(b, target), distributedCore(b, target)} {
		c := newCostBench(b, target, secure, sections...)
		c.command = slices.Concat(emulators()[target], []string{binary})
		c.boot()
		all = append(all, c)
	}
	return all
}

// medians lets the builds take turns, and each go first equally often.
func (all comparison) medians(rounds int, measure func(c *costBench, round int) float64) []float64 {
	samples := make([][]float64, len(all))
	for round := range rounds {
		for turn := range all {
			i := (round + turn) % len(all)
			samples[i] = append(samples[i], measure(all[i], round))
		}
	}
	figures := make([]float64, len(all))
	for i := range samples {
		slices.Sort(samples[i])
		figures[i] = samples[i][rounds/2]
	}
	return figures
}

func (all comparison) each(measure func(c *costBench) float64) []float64 {
	return all.medians(1, func(c *costBench, _ int) float64 { return measure(c) })
}

// growth returns by how much a counter of each agent grows during work.
func (all comparison) growth(counter func(c *costBench) float64, work func()) []float64 {
	before := all.each(counter)
	work()
	grown := all.each(counter)
	for i := range grown {
		grown[i] -= before[i]
	}
	return grown
}

func (all comparison) awaitSessions(count int) {
	for range count {
		for _, c := range all {
			c.finishSession()
		}
	}
}

// periodicSessions returns the mean CPU time of a periodic session, in ms, with its
// share of the clean-ups, and the bytes that all of them wrote.
func (all comparison) periodicSessions() (cpu, written []float64) {
	const warmUp, sessions = 5, 30
	for i, c := range all {
		// Sessions that are a third of a second apart do not share the CPU.
		phase := time.Date(2020, 1, 1, 0, 0, 0, i*int(time.Second)/len(all), time.UTC)
		c.requestSession(setValues(server+"PeriodicInformEnable", "1", server+"PeriodicInformInterval", "1",
			server+"PeriodicInformTime", phase.Format(time.RFC3339Nano)))
	}
	all.awaitSessions(warmUp)
	written = all.growth(func(c *costBench) float64 { return float64(c.procTotal("io", "write_bytes:")) }, func() {
		cpu = all.growth(func(c *costBench) float64 { return milliseconds(c.cpu()) / sessions }, func() { all.awaitSessions(sessions) })
	})
	for _, c := range all {
		c.kill()
	}
	return cpu, written
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }

// comparisonRow prints the three figures, and the full build's over the released one's.
func comparisonRow(what, format string, figures []float64) {
	ratio := ""
	if figures[0] > 0 {
		ratio = fmt.Sprintf("%.2f", figures[1]/figures[0])
	}
	row(what, format+" | "+format+" | "+format+" | %s", figures[0], figures[1], figures[2], ratio)
}

func BenchmarkCostBesideRelease(b *testing.B) {
	b.Run("requests", compareRequests)
	b.Run("http", func(b *testing.B) {
		cpu, written := newComparison(b, "linux-amd64", false).periodicSessions()
		comparisonRow("CPU for a periodic session over HTTP, ms", "%.2f", cpu)
		comparisonRow("Bytes written by those sessions", "%.0f", written)
	})
	for _, target := range []string{"linux-386", "linux-armv7", "linux-mipsle"} {
		b.Run("tls-"+target, func(b *testing.B) {
			cpu, _ := newComparison(b, target, true).periodicSessions()
			comparisonRow("CPU for a periodic session over TLS, "+target+", ms", "%.2f", cpu)
		})
	}
	b.Run("memory", compareMemory)
}

func compareRequests(b *testing.B) {
	all := newComparison(b, "linux-amd64", false)
	comparisonRow("Start to first Inform, ms", "%.2f", all.medians(101, func(c *costBench, _ int) float64 {
		c.kill()
		return milliseconds(c.boot())
	}))
	comparisonRow("Connection request to Inform, ms", "%.2f", all.medians(101, func(c *costBench, _ int) float64 {
		took, _ := c.requestSession()
		return milliseconds(took)
	}))
	comparisonRow("Whole-tree read, µs for each parameter", "%.2f", all.medians(101, func(c *costBench, _ int) float64 {
		took, reply := c.call(1, readAll)
		return took.Seconds() * 1e6 / float64(len(reply.(*soap.GetParameterValuesResponse).ParameterList))
	}))
	comparisonRow("One durable set, ms", "%.2f", all.medians(101, timeSet))
}

func timeSet(c *costBench, round int) float64 {
	took, _ := c.call(1, func(int) soap.Message { return setCode(round) })
	return milliseconds(took)
}

func compareMemory(b *testing.B) {
	status := func(label string) func(*costBench) float64 {
		return func(c *costBench) float64 { return float64(c.procTotal("status", label)) }
	}
	for _, scheme := range []string{"HTTP", "TLS"} {
		all := newComparison(b, "linux-386", scheme == "TLS")
		for _, c := range all {
			for range 99 {
				c.requestSession()
			}
		}
		time.Sleep(3 * afterCleanUp)
		comparisonRow("Idle RssAnon after 100 sessions, 386, "+scheme+", kB", "%.0f", all.each(status("RssAnon:")))
		for _, c := range all {
			c.call(5, func(int) soap.Message { return &soap.GetParameterNames{} })
			c.call(5, readAll)
			c.call(5, setCode)
		}
		comparisonRow("Peak RSS with full refreshes and sets, 386, "+scheme+", kB", "%.0f", all.each(status("VmHWM:")))
		if scheme == "TLS" {
			time.Sleep(3 * afterCleanUp)
			wakeUps := func(c *costBench) float64 { return float64(c.wakeUps()) }
			comparisonRow("Wake-ups in 20 s idle", "%.0f", all.growth(wakeUps, func() { time.Sleep(20 * time.Second) }))
		}
	}
}
