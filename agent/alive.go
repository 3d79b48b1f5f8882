package agent

import "context"

// AwaitLoop returns when the session loop is between two of its steps, or when ctx ends.
// A loop that is alive gets there within one session and the local writes that are waiting.
func (a *Agent) AwaitLoop(ctx context.Context) error {
	return a.betweenSessions(ctx, func(context.Context) error { return nil })
}
