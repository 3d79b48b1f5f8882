//go:build linux || darwin

package main

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/stbagent/stbagent/agent"
)

// agentFlags are the settings of the agent that shape a storm, from flags or from its file.
type agentFlags struct {
	config   *agent.Config
	file     string
	interval time.Duration
}

// declareAgentFlags binds the flags to config. defaultInterval is for the help.
func declareAgentFlags(flags *pflag.FlagSet, config *agent.Config, defaultInterval string) *agentFlags {
	a := &agentFlags{config: config}
	flags.Var(duration(&config.Jitter.BootMin), "boot-min", "the boxes' boot delay is at least `D`")
	flags.Var(duration(&config.Jitter.BootMax), "boot-max", "the boxes' boot delay is at most `D`")
	flags.Var(duration(&a.interval), "interval", "periodic Informs come every `D`; 0 for none (default "+defaultInterval+")")
	flags.StringVar(&a.file, "config", "", "take jitter, retry and periodic from the agent's `FILE`; flags override it")
	return a
}

// parse reads the command line, and the file that it names. The file's acs
// section is left alone, so that no load goes to an ACS that the command does not name.
func (a *agentFlags) parse(flags *pflag.FlagSet, args []string, required ...string) error {
	if err := parseFlags(flags, args, required...); err != nil {
		return err
	}
	if a.file != "" {
		if err := readAgentFile(a.file, a.config); err != nil {
			return err
		}
		if err := parseFlags(flags, args); err != nil { // again, so that flags override the file
			return err
		}
	}
	if flags.Changed("interval") {
		a.config.Periodic.Enable = a.interval > 0
		a.config.Periodic.Interval = a.interval
	}
	return nil
}
