package main

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/stbagent/stbagent/internal/digest"
	"github.com/stbagent/stbagent/internal/trust"
	"github.com/stbagent/stbagent/lab/fleet"
)

const fleetHelp = `Usage: stblab fleet --acs URL --devices N [flags]

Runs N real agents on simulated boxes against an ACS, and reports response times,
arrivals and failures. This is a load test: aim it only at an ACS that is yours to
load. The boxes stay in its database. A bare number for a duration is seconds.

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
	var login digest.Credentials
	var interval time.Duration
	flags.StringVar(&box.ACS.URL, "acs", "", "the ACS's `URL` (required)")
	flags.Var(number(&config.Devices), "devices", "run `N` boxes (required)")
	flags.StringVar((*string)(&config.Scenario), "scenario", string(config.Scenario), "`NAME` is power-cut, outage or steady")
	flags.Var(duration(&box.Jitter.BootMin), "boot-min", "the boot delay is at least `D`")
	flags.Var(duration(&box.Jitter.BootMax), "boot-max", "the boot delay is at most `D`")
	flags.Var(duration(&interval), "interval", "send periodic Informs every `D`; 0 for none (default 1h in a power cut, else 1m)")
	flags.Var(duration(&config.Duration), "duration", "run for `D` (default until every box is in, with up to 10m for retries)")
	flags.BoolVar(&config.UntilAllIn, "until-all-in", false, "end before --duration once every box has had a session")
	flags.Var(duration(&config.Outage), "outage", "the outage lasts `D`")
	flags.BoolVar(&config.Register, "register", false, "before a power cut, give each box a session that is not measured")
	flags.Var(number(&config.First), "first", "number the serials from `N`, so that machines can share a fleet")
	flags.StringVar(&config.Prefix, "prefix", config.Prefix, "serials begin with `TEXT`")
	flags.Func("oui", "the boxes' `OUI` (default "+string(box.Device.OUI)+")", func(text string) error {
		return box.Device.OUI.UnmarshalText([]byte(text))
	})
	flags.StringVar(&box.Device.ProductClass, "product-class", box.Device.ProductClass, "the boxes' product `CLASS`")
	declareLogin(flags, &login, "every box logs in as `NAME` (default OUI-ProductClass-Serial)")
	caFile := flags.String("ca-file", "", "trust the PEM certificates in `FILE` instead of the system's")
	quiet := flags.Bool("quiet", false, "show no progress")
	out.declare(flags)
	err := parseFlags(flags, args, "acs", "devices")
	if err != nil {
		return err
	}
	completeLogin(&login)
	if flags.Changed("outage") && config.Scenario != fleet.Outage {
		return usagef("--outage needs --scenario outage")
	}
	box.ACS.Username = login.Username
	box.ACS.Password = login.Password
	if flags.Changed("interval") {
		box.Periodic.Enable = interval > 0
		box.Periodic.Interval = interval
	} else if config.Scenario != fleet.PowerCut {
		box.Periodic.Interval = time.Minute
	}
	if err := config.Validate(); err != nil {
		return usageError{err}
	}
	if err := out.check(); err != nil {
		return err
	}
	if config.CA, err = trust.ReadFile("--ca-file", *caFile); err != nil {
		return err
	}
	if !*quiet {
		config.Progress = stderr
	}
	// Agents hold about 10 kB of heap each. Allowing some 200 MB of garbage spares a small
	// fleet any collection in mid-storm, and keeps a large one within memory.
	setGCPercent(min(max(50, 2_000_000/config.Devices), 800))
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
