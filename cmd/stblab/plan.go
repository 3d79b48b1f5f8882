package main

import (
	"context"
	"io"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/configs"
	"github.com/stbagent/stbagent/lab/plan"
)

const planHelp = `Usage: stblab plan --devices N --capacity SESSIONS_PER_S [flags]

Simulates power returning to every box at once, with the agent's own jitter and
retry code, against an ACS that admits a fixed number of sessions in each second
and refuses the rest. Compares no delay, the current config and a recommended
one, and prints the lines to paste. A bare number for a duration is seconds.

Example: stblab plan --devices 100000 --capacity 500 --report plan.html`

func runPlan(_ context.Context, args []string, stdout, _ io.Writer) error {
	var site plan.Site
	var out output
	current := stormSettings(agent.DefaultConfig())
	flags := newFlags(planHelp, stdout)
	flags.Var(number(&site.Devices), "devices", "the fleet has `N` boxes (required)")
	flags.Var(number(&site.Capacity), "capacity", "the ACS admits `N` sessions a second (required)")
	flags.Var(duration(&site.RetryAfter), "retry-after", "the ACS sends Retry-After `D` with a refusal (default none)")
	flags.Uint64Var(&site.Seed, "seed", 0, "another `N` gives other random draws")
	flags.Var(duration(&current.Jitter.BootMin), "boot-min", "the current jitter.boot_min is `D`")
	flags.Var(duration(&current.Jitter.BootMax), "boot-max", "the current jitter.boot_max is `D`")
	flags.Var(duration(&current.Interval), "interval", "periodic Informs come every `D`; 0 for none")
	file := flags.String("config", "", "take the current settings from the agent's `FILE`; flags override it")
	out.declare(flags)
	if err := parseFlags(flags, args, "devices", "capacity"); err != nil {
		return err
	}
	if *file != "" {
		loaded, err := configs.LoadOnlyFromFile(*file, "jitter", "retry", "periodic")
		if err != nil {
			return err
		}
		current = stormSettings(loaded.Agent)
		if err := parseFlags(flags, args); err != nil { // again, so that flags override the file
			return err
		}
	}
	if err := out.check(); err != nil {
		return err
	}
	result, err := plan.Make(site, current)
	if err != nil {
		return usageError{err}
	}
	return out.write(stdout, result)
}

func stormSettings(config agent.Config) plan.Settings {
	settings := plan.Settings{Jitter: config.Jitter, Retry: config.Retry}
	if config.Periodic.Enable {
		settings.Interval = config.Periodic.Interval
	}
	return settings
}
