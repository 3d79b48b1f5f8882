package main

import (
	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/configs"
)

// readAgentFile takes the sections that shape a storm from the agent's file.
func readAgentFile(path string, config *agent.Config) error {
	loaded, err := configs.LoadOnlyFromFile(path, "jitter", "retry", "periodic")
	if err != nil {
		return err
	}
	config.Jitter = loaded.Agent.Jitter
	config.Retry = loaded.Agent.Retry
	config.Periodic = loaded.Agent.Periodic
	return nil
}
