//go:build linux || darwin

package main

import (
	"context"
	"errors"
	"io"

	"github.com/stbagent/stbagent/lab/tune"
)

const tuneHelp = `Usage: stblab tune --acs URL --devices N [flags]

Finds the boot window for N boxes that lose power together, in under three minutes.
It raises the load on the ACS with real agents until the first sign of overload,
plans with headroom, tries the plan on a short storm, and prints the lines for
agent.yaml and the parameters for boxes in the field.

This is a load test: aim it only at an ACS that is yours to load. For a few seconds
the ACS is overloaded, and may refuse real boxes. Up to 4,000 simulated boxes stay
in its database, and the report names them. A bare number for a duration is seconds.

Progress goes to standard error. The exit status is 1 if no trial storm passed.

Example: stblab tune --acs http://127.0.0.1:7548/cwmp --devices 100000 --report tune.html`

func runTune(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	config := tune.DefaultConfig()
	var out output
	flags := newFlags(tuneHelp, stdout)
	target := declareTarget(flags, &config.Boxes)
	declareSite(flags, &config.Site)
	flags.Var(rate(&config.MaxRate), "max-rate", "never offer the ACS more than `N` sessions a second")
	flags.Var(duration(&config.Site.RetryAfter), "retry-after", "if the ACS is not seen to refuse, assume that it would with Retry-After `D`")
	settings := declareAgentFlags(flags, &config.Boxes.Agent, "1h")
	out.declare(flags)
	if err := settings.parse(flags, args, "acs", "devices"); err != nil {
		return err
	}
	if err := target.complete(stderr); err != nil {
		return err
	}
	if err := config.Validate(); err != nil {
		return usageError{err}
	}
	if err := out.check(); err != nil {
		return err
	}
	setGCPercent(400) // The heap is small, and every boot makes an agent's worth of garbage.
	result, err := tune.Run(ctx, config)
	if err != nil {
		return err
	}
	if err := out.write(stdout, result); err != nil {
		return err
	}
	if !result.Proven {
		return errors.New("no trial storm passed")
	}
	return nil
}
