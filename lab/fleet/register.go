package fleet

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/lab/report"
)

const (
	// registrationWorkers is half of the 20 requests at which GenieACS refuses, since it
	// is still busy with a session when the next one begins.
	registrationWorkers = 10
	// maxRefusals is how often the ACS may refuse one box before the registration fails.
	maxRefusals = 30
	// acsWriteTime lets the ACS finish its writes before the measurement.
	acsWriteTime = 1500 * time.Millisecond
)

// register gives every box one successful session, a few at a time.
func (f *fleet) register(ctx context.Context) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	config := f.Agent
	config.Jitter.BootMin, config.Jitter.BootMax = 0, 0
	var taken, registered atomic.Int64
	var working sync.WaitGroup
	for range max(1, registrationWorkers/max(1, f.Shards)) {
		working.Go(func() {
			for i := int(taken.Add(1)) - 1; i < f.Devices && ctx.Err() == nil; i = int(taken.Add(1)) - 1 {
				if err := f.registerBox(ctx, &config, f.boxes[i]); err != nil {
					fail(fmt.Errorf("registering %s: %s", f.serial(i), report.Printable(err.Error())))
				}
				registered.Add(1)
			}
		})
	}
	done := make(chan struct{})
	go func() {
		working.Wait()
		sleep(ctx, acsWriteTime)
		close(done)
	}()
	f.showProgress(ctx, done, func() string {
		return fmt.Sprintf("Registered %s of %s.", report.Count(int(registered.Load())), report.Count(f.Devices))
	})
	<-done
	return context.Cause(ctx)
}

// registerBox starts the agent afresh after a refusal, since its own retries
// would hold a worker for minutes.
func (f *fleet) registerBox(ctx context.Context, config *agent.Config, b box) error {
	for refusals := 0; ; refusals++ {
		session, err := f.oneSession(ctx, config, b)
		if err != nil {
			return err
		}
		if !isRefusal(session.Err) || refusals == maxRefusals {
			return session.Err
		}
		sleep(ctx, min(max(time.Second, session.RetryAfter), time.Minute))
	}
}

func (f *fleet) oneSession(parent context.Context, config *agent.Config, b box) (session agent.SessionReport, err error) {
	ctx, stop := context.WithCancel(parent)
	defer stop()
	deps := f.deps(b)
	deps.OnSession = func(ended agent.SessionReport) {
		session = ended
		stop()
	}
	deps.OnConnect = func(err error) { deps.OnSession(agent.SessionReport{Err: err}) }
	a, err := agent.New(ctx, config, deps)
	if err != nil {
		return session, err
	}
	a.Run(ctx)
	return session, context.Cause(parent)
}

func sleep(ctx context.Context, length time.Duration) {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
}
