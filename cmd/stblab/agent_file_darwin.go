package main

import (
	"errors"

	"github.com/stbagent/stbagent/agent"
)

// readAgentFile cannot use the agent's loader, which imports the Linux platform.
func readAgentFile(string, *agent.Config) error {
	return errors.New("--config needs Linux; give --boot-min, --boot-max and --interval instead")
}
