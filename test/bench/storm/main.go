// Command storm repeats the boot storm experiment with real stblab processes on
// Linux, and prints the storm figures of docs/benchmarks.md.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

// benchmark holds the flags.
type benchmark struct {
	stblab, plot, genieACS, genieUser, capacities string
	devices, idleDevices                          int
	tuneDevices, shardedDevices                   int
	delay, shardedDelay, shardsReady              time.Duration
}

func main() {
	var b benchmark
	flag.StringVar(&b.stblab, "stblab", "stblab", "the stblab `PROGRAM`")
	flag.StringVar(&b.plot, "plot", "", "write the plot to the SVG `FILE`")
	flag.IntVar(&b.devices, "devices", 3000, "boxes in a storm")
	flag.DurationVar(&b.delay, "delay", 10*time.Second, "the boot window")
	flag.IntVar(&b.idleDevices, "idle-devices", 20_000, "boxes for measuring idle memory")
	flag.StringVar(&b.genieACS, "genieacs", "", "compare with the GenieACS at this CWMP `URL`, which will keep the boxes")
	flag.StringVar(&b.genieUser, "genieacs-username", "", "its user `NAME`; the password is $STBLAB_PASSWORD")
	flag.StringVar(&b.capacities, "capacities", "25,200,700", "the bench ACS's `CAPACITIES` for tune to find")
	flag.IntVar(&b.tuneDevices, "tune-devices", 10_000, "boxes to tune for")
	flag.IntVar(&b.shardedDevices, "sharded-devices", 100_000, "boxes that four shards share")
	flag.DurationVar(&b.shardedDelay, "sharded-delay", 8*time.Minute, "their boot window")
	flag.DurationVar(&b.shardsReady, "shards-ready", 45*time.Second, "the time that the shards get to prepare")
	only := flag.String("only", "measures,planner,memory,genieacs", "the `PARTS` to run; there are also tune, tune-genieacs and shards")
	flag.Parse()
	log.SetFlags(0)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := b.run(ctx, strings.Split(*only, ","))
	stop()
	if err != nil {
		log.Fatalf("storm: %v", err)
	}
}

func (b benchmark) run(ctx context.Context, names []string) error {
	parts := map[string]func(context.Context) (string, error){
		"measures": b.measures, "planner": b.planner, "memory": b.memory, "genieacs": b.compareWithGenieACS,
		"tune": b.tuneBenchACS, "tune-genieacs": b.tuneGenieACS, "shards": b.shards,
	}
	for _, name := range names {
		if parts[name] == nil {
			return fmt.Errorf("there is no part %q", name)
		}
		markdown, err := parts[name](ctx)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		fmt.Println(markdown)
	}
	return nil
}
