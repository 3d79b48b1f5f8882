// Command usp times this agent's answers to a USP controller over WebSocket on
// loopback, and reads its memory. Given obuspa, it runs that beside it. It prints
// a table for docs/benchmarks.md. Both keep their state under TMPDIR.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stbagent/stbagent/internal/usp/wire"
	"github.com/stbagent/stbagent/lab/controller"
)

const (
	// settle is longer than this agent's wait before it returns memory.
	settle = 3 * time.Second
	// subscriptionRows make the subtree that both agents have. They are not enabled.
	subscriptionRows = 16
	timeLimit        = 10 * time.Minute
)

func main() {
	stbagent := flag.String("stbagent", "bin/stbagent", "this agent")
	obuspa := flag.String("obuspa", os.Getenv("STBAGENT_TEST_OBUSPA"), "obuspa, if it is to run too")
	rounds := flag.Int("rounds", 200, "how often each request is sent")
	flag.Parse()
	if err := run(*stbagent, *obuspa, max(1, *rounds)); err != nil {
		fmt.Fprintln(os.Stderr, "usp:", err)
		os.Exit(1)
	}
}

func run(stbagent, obuspa string, rounds int) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeLimit)
	defer cancel()
	ours, err := startStbagent(ctx, stbagent)
	if err != nil {
		return err
	}
	defer ours.stop()
	all := agents{ours}
	if obuspa != "" {
		theirs, err := startObuspa(ctx, obuspa)
		if err != nil {
			return err
		}
		defer theirs.stop()
		all = append(all, theirs)
	}
	return all.measure(ctx, rounds)
}

// agents are the columns of the table.
type agents []*agent

func (all agents) measure(ctx context.Context, rounds int) error {
	all.printRow("USP over WebSocket", func(i int) string { return all[i].name })
	fmt.Println(strings.Repeat("|---", len(all)+1) + "|")
	if err := all.printMemory("Idle RssAnon, connected"); err != nil {
		return err
	}
	for _, a := range all {
		for range subscriptionRows {
			row := wire.ObjectSettings{Path: controller.SubscriptionTable, Settings: []wire.Setting{
				{Param: "NotifType", Value: "ValueChange"}, {Param: "ReferenceList", Value: "Device.DeviceInfo.SoftwareVersion"},
			}}
			if _, err := a.do(ctx, &wire.Add{Objects: []wire.ObjectSettings{row}}); err != nil {
				return err
			}
		}
	}
	for _, timed := range []struct {
		name    string
		request func(round int) wire.Body
	}{
		{"GetSupportedProtocol, for the cost of a round trip", func(int) wire.Body { return &wire.GetSupportedProtocol{ControllerVersions: wire.Version} }},
		{"Get, one", func(int) wire.Body { return &wire.Get{Paths: []string{"Device.DeviceInfo.SerialNumber"}} }},
		{"Get, the subscriptions", func(int) wire.Body { return &wire.Get{Paths: []string{controller.SubscriptionTable}} }},
		{"Set, one, synced", setCode},
	} {
		if err := all.printTimes(ctx, timed.name, rounds, timed.request); err != nil {
			return err
		}
	}
	return all.printMemory("Idle RssAnon, after all that")
}

func setCode(round int) wire.Body {
	return &wire.Set{Objects: []wire.ObjectSettings{{
		Path: "Device.LocalAgent.Controller.1.", Settings: []wire.Setting{{Param: "ProvisioningCode", Value: strconv.Itoa(round), Required: true}},
	}}}
}

// printTimes has the agents take turns, so that a load on the machine slows them alike.
func (all agents) printTimes(ctx context.Context, name string, rounds int, request func(round int) wire.Body) error {
	times := make([][]time.Duration, len(all))
	answers := make([]wire.Body, len(all))
	cpuBefore := make([]time.Duration, len(all))
	for i, a := range all {
		cpuBefore[i] = a.cpuTime()
	}
	for round := range rounds {
		for i, a := range all {
			began := time.Now()
			answer, err := a.do(ctx, request(round))
			if err != nil {
				return err
			}
			times[i] = append(times[i], time.Since(began))
			answers[i] = answer
		}
	}
	all.printRow(name, func(i int) string {
		slices.Sort(times[i])
		cpu := (all[i].cpuTime() - cpuBefore[i]) / time.Duration(rounds)
		cell := fmt.Sprintf("%.3f ms, CPU %.3f ms", times[i][rounds/2].Seconds()*1e3, cpu.Seconds()*1e3)
		if got, isGet := answers[i].(*wire.GetResp); isGet && len(controller.Values(got)) > 1 {
			cell += fmt.Sprintf(", %d values", len(controller.Values(got)))
		}
		return cell
	})
	return nil
}

func (all agents) printMemory(name string) error {
	time.Sleep(settle)
	sizes := make([]int, len(all))
	for i, a := range all {
		var err error
		if sizes[i], err = a.rssAnon(); err != nil {
			return err
		}
	}
	all.printRow(name, func(i int) string { return fmt.Sprintf("%d kB", sizes[i]) })
	return nil
}

func (all agents) printRow(name string, cell func(i int) string) {
	fmt.Printf("| %s |", name)
	for i := range all {
		fmt.Printf(" %s |", cell(i))
	}
	fmt.Println()
}
