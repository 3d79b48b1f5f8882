//go:build linux || darwin

package main

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/stbagent/stbagent/lab/fleet"
)

const fleetHelp = `Usage: stblab fleet --acs URL --devices N [flags]
       stblab fleet --usp URL --devices N [flags]

Runs N real agents on simulated boxes against an ACS, and reports response times,
arrivals and failures. This is a load test: aim it only at an ACS that is yours to
load. The boxes stay in its database. A bare number for a duration is seconds.
With --usp the boxes connect to a USP controller or its broker, after a power cut.

Scenarios:
  power-cut   every box boots at once and waits out its boot delay
  outage      registered boxes cannot reach the ACS for a time, then can
  steady      registered boxes send their periodic Informs

Progress goes to standard error. The exit status is 1 if every attempt failed.

Example: stblab fleet --acs http://127.0.0.1:7548/cwmp --devices 3000 --boot-max 10s`

func runFleet(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	config := fleet.DefaultConfig()
	flags := newFlags(fleetHelp, stdout)
	box := &config.Agent
	var out output
	target := declareTarget(flags, &config)
	controller := declareUSPTarget(flags)
	flags.Var(number(&config.Devices), "devices", "run `N` boxes (required)")
	flags.StringVar((*string)(&config.Scenario), "scenario", string(config.Scenario), "`NAME` is power-cut, outage or steady")
	settings := declareAgentFlags(flags, box, "1h in a power cut, else 1m")
	flags.Var(duration(&config.Duration), "duration", "run for `D` (default until every box is in, with up to 10m for retries)")
	flags.BoolVar(&config.UntilAllIn, "until-all-in", false, "end before --duration once every box has had a session")
	flags.Var(duration(&config.Outage), "outage", "the outage lasts `D`")
	flags.BoolVar(&config.Register, "register", false, "before a power cut, give each box a session that is not measured")
	flags.Var(number(&config.First), "first", "number the serials from `N`")
	flags.Var(number(&config.Shards), "shards", "`N` processes share the --devices; join their JSON with 'stblab merge'")
	flags.Var(number(&config.Shard), "shard", "this is process `N` of the --shards, counted from 0")
	flags.Func("start-at", "begin at `TIME`, such as 2030-01-31T14:00:00Z", func(text string) error {
		if config.StartAt.UnmarshalText([]byte(text)) != nil {
			return errors.New("expected a time with its zone, such as 2030-01-31T14:00:00Z")
		}
		return nil
	})
	out.declare(flags)
	if err := settings.parse(flags, args, "devices"); err != nil {
		return err
	}
	if err := controller.complete(flags, target); err != nil {
		return err
	}
	if flags.Changed("outage") && config.Scenario != fleet.Outage {
		return usagef("--outage needs --scenario outage")
	}
	if flags.Changed("shards") != flags.Changed("shard") {
		return usagef("--shards and --shard must be given together")
	}
	if config.Scenario != fleet.PowerCut && !flags.Changed("interval") && !flags.Changed("config") {
		box.Periodic.Interval = time.Minute
	}
	if err := target.complete(stderr); err != nil {
		return err
	}
	if err := out.check(); err != nil {
		return err
	}
	// Agents hold about 10 kB of heap each. Allowing some 200 MB of garbage spares a small
	// fleet any collection in mid-storm, and keeps a large one within memory.
	setGCPercent(min(max(50, 2_000_000/(config.Devices/max(1, config.Shards))), 800))
	result, err := fleet.Run(ctx, config)
	if err != nil {
		return err
	}
	if err := out.write(stdout, result); err != nil {
		return err
	}
	if result.Succeeded == 0 && result.Failed > 0 {
		return errors.New("no session succeeded")
	}
	return nil
}
