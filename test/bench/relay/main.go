// Command relay measures the three cache strategies against real brokers on
// loopback, and prints a table. It fails if hot replicas do not halve the
// busiest broker's load.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/stbagent/stbagent/internal/testkit/brokertest"
	"github.com/stbagent/stbagent/lab/report"
)

// strategy says which of the three are on.
type strategy struct {
	name                              string
	oneCopy, offlineCopy, hotReplicas bool
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	program, err := exec.LookPath(brokertest.Program)
	if err != nil {
		return err
	}
	table := report.Table{Columns: []string{
		"Strategies", "Copies stored", "Hit rate", "Hot spot", "Standby answers", "Busiest broker", "Median", "99th percentile",
	}}
	var loads []int64
	for _, s := range []strategy{
		{"None: every broker has every topic", false, false, false},
		{"One copy", true, false, false},
		{"One copy, hot replicas", true, false, true},
		{"One copy, offline copy", true, true, false},
		{"All three", true, true, true},
	} {
		r, err := measure(ctx, program, s)
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		milliseconds := func(percentile int) string {
			return fmt.Sprintf("%.2f ms", float64(r.latencies[len(r.latencies)*percentile/100])/float64(time.Millisecond))
		}
		table.Add(s.name, report.Count(r.copies), percent(r.hits, requests), percent(r.hotSpotHits, r.hotSpotRequests),
			fmt.Sprintf("%d of %d", r.standbyAnswers, boxes/standbyEvery), report.Count(int(r.busiest/1000))+" kB", milliseconds(50), milliseconds(99))
		loads = append(loads, r.busiest)
	}
	without, with := loads[len(loads)-2], loads[len(loads)-1]
	fmt.Printf("%s\nHot replicas leave the busiest broker %s of its load.\n", table.Markdown(), percent(int(with), int(without)))
	if 2*with > without {
		return errors.New("hot replicas do not halve the busiest broker's load")
	}
	return nil
}

func percent(part, whole int) string { return fmt.Sprintf("%.0f%%", 100*float64(part)/float64(whole)) }
