package main

import (
	"context"
	"time"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/cwmpclient"
	"github.com/stbagent/stbagent/platform/systemd"
)

// longestStall outlasts a hook, and a save that waits for a flash which an installer keeps busy.
const longestStall = 10 * time.Minute

// livenessChecks are what a ping of systemd's watchdog vouches for.
func livenessChecks(box *agent.Agent) []systemd.Check {
	return []systemd.Check{
		// Status takes the locks of the state, the data model and the services, and never waits for a session.
		{Name: "services", Limit: longestStall, Call: func(context.Context) { box.Status() }},
		{Name: "session loop", Limit: cwmpclient.DefaultMaxDuration + longestStall, Call: func(ctx context.Context) { _ = box.AwaitLoop(ctx) }},
	}
}
