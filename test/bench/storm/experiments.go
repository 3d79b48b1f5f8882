package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stbagent/stbagent/lab/acs"
	"github.com/stbagent/stbagent/lab/fleet"
	"github.com/stbagent/stbagent/lab/plan"
	"github.com/stbagent/stbagent/lab/report"
)

// measures runs the storm with and without the delay, for each set of measures.
func (b benchmark) measures(ctx context.Context) (string, error) {
	type variant struct{ name, without string }
	variants := []variant{{"all measures", ""}}
	all := []string{}
	for _, measure := range acs.Measures() {
		variants = append(variants, variant{"without " + string(measure), string(measure)})
		all = append(all, string(measure))
	}
	variants = append(variants, variant{"no measure", strings.Join(all, ",")})

	table := report.Table{Columns: []string{"ACS", "Boot delay", "Failed", "Min", "Mean", "p99", "Max", "Peak in flight", "ACS CPU", "ACS peak RSS"}}
	plot := report.Chart{XLabel: "Share of sessions, fastest first, %", YLabel: "Response time, ms", Step: 1, Logarithmic: true, Least: 0.1}
	footnote := ""
	for _, delay := range []time.Duration{0, b.delay} {
		window := report.Window(0, delay.Seconds())
		for i, v := range variants {
			log.Printf("%s, delay %s", v.name, window)
			var flags []string
			if v.without != "" {
				flags = []string{"--without", v.without}
			}
			t, err := b.trial(ctx, flags, b.devices, "--register", "--boot-max", delay.String())
			if err != nil {
				return "", err
			}
			name := v.name
			if t.Generator.Bottleneck != "" {
				name += " †"
				footnote = "\n† The fleet reported itself as the bottleneck: the times include its own wait for a CPU.\n"
			}
			table.Add(slices.Concat([]string{name, window, report.Count(t.Failed)}, t.Response.Cells(), []string{
				report.Count(t.PeakInFlight), report.Seconds(t.acsCPU.Seconds()), fmt.Sprintf("%.0f MB", float64(t.acsPeakKB)*1024/1e6),
			})...)
			if i == 0 || i == len(variants)-1 {
				label := "At once, "
				if delay > 0 {
					label = "Delay, "
				}
				plot.Series = append(plot.Series, report.Series{Name: label + v.name, Values: t.Response.Percentiles})
			}
		}
	}
	if b.plot != "" {
		if err := os.WriteFile(b.plot, []byte(plot.SVG()), 0o666); err != nil {
			return "", err
		}
	}
	return table.Markdown() + footnote, nil
}

// planner compares a prediction with a real run at two thirds of the capacity
// that the boot window needs.
func (b benchmark) planner(ctx context.Context) (string, error) {
	capacity := strconv.Itoa(max(1, int(float64(b.devices)/b.delay.Seconds()*2/3)))
	log.Printf("planner, capacity %s", capacity)
	var predicted plan.Plan
	err := b.runJSON(ctx, &predicted, func(string) {},
		"plan", "--devices", strconv.Itoa(b.devices), "--capacity", capacity, "--boot-max", b.delay.String(), "--interval", "0")
	if err != nil {
		return "", err
	}
	t, err := b.trial(ctx, []string{"--capacity", capacity, "--retry-after", "0"}, b.devices, "--boot-max", b.delay.String())
	if err != nil {
		return "", err
	}
	if slices.Contains([]*float64{t.AllInSeconds, predicted.Current.AllInSeconds}, nil) {
		return "", fmt.Errorf("not every box got in: %v", t.Failures)
	}
	table := report.Table{Columns: []string{fmt.Sprintf("%s boxes at %s a second", report.Count(b.devices), capacity), "Planner", "Fleet", "Difference"}}
	compare := func(name string, predicted, measured float64) {
		table.Add(name, fmt.Sprintf("%.4g", predicted), fmt.Sprintf("%.4g", measured), difference(predicted, measured))
	}
	compare("Peak attempts a second", float64(predicted.Current.PeakRate), float64(t.PeakRate))
	compare("Refusals", float64(predicted.Current.Refusals), float64(t.Refusals))
	compare("Seconds until 99% are in", *predicted.Current.MostInSeconds, *t.MostInSeconds)
	compare("Seconds until all are in", *predicted.Current.AllInSeconds, *t.AllInSeconds)
	return table.Markdown(), nil
}

func (b benchmark) memory(ctx context.Context) (string, error) {
	log.Printf("idle memory")
	t, err := b.trial(ctx, nil, b.idleDevices, "--boot-max", b.delay.String(), "--interval", "24h")
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s idle agents in one process, each after a session: %.1f kB each.\n",
		report.Count(b.idleDevices), float64(t.Generator.BytesPerAgent)/1000), nil
}

// compareWithGenieACS uses a third of the boxes, since GenieACS is slow to
// register them and refuses part of a full storm.
func (b benchmark) compareWithGenieACS(ctx context.Context) (string, error) {
	if b.genieACS == "" {
		return "GenieACS was not compared: --genieacs is not set.\n", nil
	}
	log.Printf("GenieACS")
	devices, flags := max(1, b.devices/3), []string{"--register", "--boot-max", "0", "--duration", "15s", "--until-all-in"}
	var acsFlags []string
	if b.genieUser != "" {
		acsFlags = []string{"--username", b.genieUser} // both then pay for Digest
	}
	flags = append(flags, acsFlags...)
	ours, err := b.trial(ctx, acsFlags, devices, flags...)
	if err != nil {
		return "", err
	}
	var theirs fleet.Result
	if err := b.runJSON(ctx, &theirs, func(string) {}, fleetArgs(b.genieACS, devices, flags)...); err != nil {
		return "", err
	}
	table := report.Table{Columns: []string{report.Count(devices) + " boxes at once", "Sessions a second", "Failed", "Min", "Mean", "p99", "Max"}}
	add := func(name string, r fleet.Result) {
		table.Add(append([]string{name, report.Count(int(r.SessionsPerSecond)), report.Count(r.Failed)}, r.Response.Cells()...)...)
	}
	add("stblab acs", ours.Result)
	add("GenieACS", theirs)
	return fmt.Sprintf("%s\nThat is %.1f times GenieACS's rate. GenieACS does more work in each session.\n",
		table.Markdown(), ours.SessionsPerSecond/theirs.SessionsPerSecond), nil
}
