//go:build linux || darwin

package main

import (
	"context"
	"io"

	"github.com/spf13/pflag"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/lab/plan"
)

const planHelp = `Usage: stblab plan --devices N --capacity SESSIONS_PER_S [flags]

Simulates power returning to every box at once, with the agent's own jitter and
retry code. The ACS admits a fixed number of sessions in each second and refuses
the rest, or with --queue lets them wait. Compares no delay, the current config and
a recommended one, and prints the lines to paste. 'stblab tune' measures a real ACS
and does this for you. A bare number for a duration is seconds.

Example: stblab plan --devices 100000 --capacity 500 --report plan.html`

func runPlan(_ context.Context, args []string, stdout, _ io.Writer) error {
	var site plan.Site
	var out output
	current := agent.DefaultConfig()
	flags := newFlags(planHelp, stdout)
	declareSite(flags, &site)
	flags.Var(rate(&site.Capacity), "capacity", "the ACS sustains `N` sessions a second (required)")
	flags.Var(duration(&site.RetryAfter), "retry-after", "the ACS sends Retry-After `D` with a refusal (default none)")
	flags.Var(number(&site.Queue), "queue", "the ACS lets `N` sessions wait before it refuses; -1 for any number (default none)")
	flags.Var(rate(&site.OverloadedCapacity), "overloaded-capacity", "with a long queue it finishes `N` sessions a second (default --capacity)")
	flags.Var(duration(&site.SessionTime), "session-time", "with an empty queue a session takes `D`")
	flags.Uint64Var(&site.Seed, "seed", 0, "another `N` gives other random draws")
	settings := declareAgentFlags(flags, &current, "1h")
	out.declare(flags)
	if err := settings.parse(flags, args, "devices", "capacity"); err != nil {
		return err
	}
	if err := out.check(); err != nil {
		return err
	}
	result, err := plan.Make(site, plan.SettingsOf(&current))
	if err != nil {
		return usageError{err}
	}
	return out.write(stdout, result)
}

// declareSite declares what the user knows of the fleet, and no measurement can tell.
func declareSite(flags *pflag.FlagSet, site *plan.Site) {
	flags.Var(number(&site.Devices), "devices", "`N` boxes lose power together (required)")
	flags.Var(number(&site.Fleet), "fleet", "the ACS manages `N` boxes in all, which send periodic Informs (default --devices)")
	flags.Var(duration(&site.BootSpread), "boot-spread", "the slowest box takes `D` longer to boot than the fastest")
	flags.Var(number(&site.Headroom), "headroom", "leave `PERCENT` of the capacity unused")
}
