package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"strconv"
	"strings"

	"github.com/stbagent/stbagent/lab/fleet"
	"github.com/stbagent/stbagent/lab/plan"
	"github.com/stbagent/stbagent/lab/report"
	"github.com/stbagent/stbagent/lab/tune"
)

func (b benchmark) tune(ctx context.Context, url string, flags ...string) (result tune.Result, err error) {
	args := append([]string{"tune", "--acs", url, "--devices", strconv.Itoa(b.tuneDevices)}, flags...)
	err = b.runJSON(ctx, &result, func(line string) { log.Print(line) }, args...)
	return result, err
}

func logEveryTenth() func(string) {
	lines := 0
	return func(line string) {
		lines++
		if lines%10 == 0 {
			log.Print(line)
		}
	}
}

func difference(got, want float64) string { return fmt.Sprintf("%+.1f%%", 100*(got/want-1)) }

// tuneBenchACS compares what tune finds with what the bench ACS was set to.
func (b benchmark) tuneBenchACS(ctx context.Context) (string, error) {
	table := report.Table{Columns: []string{"--capacity", "Found", "Difference", "Limited by", "Window", "Took", "Boxes left"}}
	for text := range strings.SplitSeq(b.capacities, ",") {
		capacity, err := strconv.Atoi(text)
		if err != nil {
			return "", fmt.Errorf("--capacities: %w", err)
		}
		_, err = b.withACS(ctx, []string{"--capacity", text}, func(url string, _ int) error {
			result, err := b.tune(ctx, url)
			if err != nil {
				return err
			}
			table.Add(report.Count(capacity), report.Rate(result.Capacity), difference(result.Capacity, float64(capacity)),
				string(result.LimitedBy), report.Seconds(result.BootMaxSeconds), report.Seconds(result.Seconds), report.Count(result.Left.Boxes))
			return nil
		})
		if err != nil {
			return "", err
		}
	}
	return table.Markdown(), nil
}

// tuneGenieACS holds two of tune's predictions against whole storms: one with the
// recommended window, and one with a window that overloads the ACS.
func (b benchmark) tuneGenieACS(ctx context.Context) (string, error) {
	if b.genieACS == "" {
		return "GenieACS was not tuned: --genieacs is not set.\n", nil
	}
	var login []string
	if b.genieUser != "" {
		login = []string{"--username", b.genieUser}
	}
	tuned, err := b.tune(ctx, b.genieACS, append([]string{"--boot-max", b.delay.String(), "--retry-after", "60"}, login...)...)
	if err != nil {
		return "", err
	}
	table := report.Table{Columns: []string{
		"Boot delay", "Refusals, predicted", "Refusals", "99% in, predicted", "99% in", "Difference", "All in", "Times devices over capacity",
	}}
	for _, predicted := range []plan.Outcome{tuned.Recommended, tuned.Current} {
		window := report.Window(0, predicted.BootMaxSeconds)
		log.Printf("GenieACS, delay %s", window)
		var run fleet.Result
		args := slices.Concat([]string{"fleet", "--acs", b.genieACS, "--devices", strconv.Itoa(b.tuneDevices)},
			[]string{"--register", "--boot-max", fmt.Sprint(predicted.BootMaxSeconds)}, login)
		if err := b.runJSON(ctx, &run, logEveryTenth(), args...); err != nil {
			return "", err
		}
		if run.AllInSeconds == nil || predicted.MostInSeconds == nil {
			return "", errors.New("not every box got in")
		}
		table.Add(window, report.Count(predicted.Refusals), report.Count(run.Refusals),
			report.Seconds(*predicted.MostInSeconds), report.Seconds(*run.MostInSeconds), difference(*predicted.MostInSeconds, *run.MostInSeconds),
			report.Seconds(*run.AllInSeconds), fmt.Sprintf("%.2f", *run.AllInSeconds/tuned.LimitSeconds))
	}
	return fmt.Sprintf("For %s, tune took %s. %s\n\n%s", report.Boxes(b.tuneDevices), report.Seconds(tuned.Seconds),
		strings.Join(tuned.DescribeACS(), " "), table.Markdown()), nil
}
