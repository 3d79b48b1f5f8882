// Command stblab is the workstation's side of stbagent: a bench ACS and USP controller,
// a fleet of real agents, the storm planner and the status relay.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/stbagent/stbagent/internal/release"
)

// command is a row of the table in commands.
type command struct {
	name, summary string
	run           func(ctx context.Context, args []string, stdout, stderr io.Writer) error
}

func commands() []command {
	return []command{
		{"acs", "run a bench ACS, or command the boxes of a running one", runACS},
		{"usp", "run a bench USP controller, or command the boxes of a running one", runUSP},
		{"fleet", "load an ACS or a controller with thousands of real agents", runFleet},
		{"merge", "join the results of a fleet's shards", runMerge},
		{"plan", "simulate a power cut and recommend a boot window", runPlan},
		{"genieacs", "load provisions and presets for the agent into a GenieACS", runGenieACS},
		{"relay", "answer HTTP requests for the MQTT status of boxes", runRelay},
		{"tune", "measure an ACS, and find and try the boot window for a fleet", runTune},
	}
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal kills the process.
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// run returns the exit status: 1 for a failure, 2 for a wrong command line.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	if len(args) == 0 {
		printUsage(stderr)
		return 2
	}
	switch args[0] {
	case "help", "-h", "-help", "--help":
		if len(args) > 1 {
			return run(ctx, append(args[1:], "--help"), stdout, stderr)
		}
		printUsage(stdout)
		return 0
	case "version", "--version":
		fmt.Fprintf(stdout, "stblab %s %s/%s %s\n", release.Version(), runtime.GOOS, runtime.GOARCH, runtime.Version())
		return 0
	}
	for _, c := range commands() {
		if c.name != args[0] {
			continue
		}
		err := c.run(ctx, args[1:], stdout, stderr)
		if err == nil || errors.Is(err, pflag.ErrHelp) {
			return 0
		}
		fmt.Fprintf(stderr, "stblab %s: %v\n", c.name, err)
		if errors.As(err, new(usageError)) {
			fmt.Fprintf(stderr, "See 'stblab %s --help'.\n", c.name)
			return 2
		}
		return 1
	}
	fmt.Fprintf(stderr, "stblab: there is no command %q\n\n", args[0])
	printUsage(stderr)
	return 2
}

func printUsage(w io.Writer) {
	fmt.Fprint(w, "Usage: stblab COMMAND [flags]\n\n")
	for _, c := range commands() {
		fmt.Fprintf(w, "  %-8s %s\n", c.name, c.summary)
	}
	fmt.Fprint(w, "\n'stblab COMMAND --help' describes each, and 'stblab version' prints the version.\n")
}

// setGCPercent sets the garbage collector's pace, unless GOGC has.
func setGCPercent(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}
