package main

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/agent/control"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/configs"
	"github.com/stbagent/stbagent/platform/linux"
	"github.com/stbagent/stbagent/platform/systemd"
)

// daemon runs the agent, and starts it afresh when another state appears in state_dir.
type daemon struct {
	file   *configs.File
	deps   agent.Deps
	log    *slog.Logger
	socket *control.Socket

	watchdog *systemd.Watchdog

	// waitingFor is what keeps the agent from starting.
	waitingFor atomic.Pointer[string]
	// socketProblem is the last one that was logged.
	socketProblem atomic.Value
}

func runDaemon(ctx context.Context, file *configs.File, deps agent.Deps, service systemd.Service) error {
	d := &daemon{file: file, deps: deps, log: deps.Log, watchdog: systemd.NewWatchdog(service, deps.Log)}
	d.socket = control.Listen(file.RunDir, file.Control, d.log)
	defer d.socket.Close()
	// A socket in state_dir waits for the state, whose partition may not be there yet.
	if relative, err := filepath.Rel(file.StateDir, file.RunDir); err != nil || !filepath.IsLocal(relative) {
		d.openSocketFile()
	}
	if err := service.Ready(); err != nil {
		d.log.Warn("cannot tell systemd that the agent is ready", "error", err)
	}
	stopPinging := background(ctx, d.watchdog.Run)
	defer stopPinging()
	for {
		err := d.runAgent(ctx)
		switch {
		case ctx.Err() != nil:
			return nil
		case !errors.Is(err, state.ErrSuperseded):
			return err
		}
		d.log.Info("starting again with the state that has appeared in state_dir")
	}
}

// runAgent returns state.ErrSuperseded if the agent must start again.
func (d *daemon) runAgent(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	d.waitingFor.Store(new("the state"))
	stopStarting := background(ctx, func(ctx context.Context) { d.socket.ServeStarting(ctx, d.startingStatus) })
	defer stopStarting()

	folder, err := d.file.StatePlace().Await(ctx, d.log, d.noteStateProblem)
	if err != nil {
		return err
	}
	defer folder.Close()
	d.followFolder()
	stopWatching := background(ctx, func(ctx context.Context) { cancel(folder.Watch(ctx, d.followFolder)) })
	defer stopWatching()

	box, err := d.newAgent(ctx, folder.Store)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return err
	}
	stopStarting()
	stopServing := background(ctx, func(ctx context.Context) { d.socket.Serve(ctx, box, d.deps.OnIdle) })
	defer stopServing()
	stopChecking := d.watchdog.Require(livenessChecks(box)...)
	defer stopChecking()
	box.Run(ctx)
	return context.Cause(ctx)
}

func (d *daemon) newAgent(ctx context.Context, store *state.Store) (*agent.Agent, error) {
	// Later, a wait for entropy could hold a lock that status needs.
	d.waitingFor.Store(new("the kernel's random number generator"))
	if err := linux.AwaitEntropy(ctx); err != nil {
		return nil, err
	}
	d.waitingFor.Store(new("the serial number; the log says why"))
	deps := d.deps
	deps.Store = store
	deps.Features = append(slices.Clone(deps.Features), func(*feature.Host) (feature.Feature, error) { return afterReset(d.followFolder), nil })
	return agent.New(ctx, &d.file.Agent, deps)
}

func (d *daemon) noteStateProblem(cause error) {
	problem := "the state: " + cause.Error()
	if *d.waitingFor.Swap(&problem) != problem {
		d.log.Warn("waiting for the state", "error", cause)
	}
}

func (d *daemon) startingStatus() control.Status {
	return control.Status{Version: version, Now: time.Now(), Reason: "waiting for " + *d.waitingFor.Load()}
}

// followFolder puts the socket back if its folder has been mounted over or removed.
func (d *daemon) followFolder() {
	if d.file.StatePlace().CheckMount() == nil {
		d.openSocketFile()
	}
}

// afterReset is a feature that is called after each factory reset.
type afterReset func()

func (afterReset) Declare(*datamodel.Object) {}
func (afterReset) Close()                    {}

func (call afterReset) Handle(_ context.Context, event feature.Event) {
	if event == feature.FactoryReset {
		call()
	}
}

// openSocketFile only logs a failure, since a box whose flash is full or
// read-only must still reach its ACS.
func (d *daemon) openSocketFile() {
	err := d.socket.OpenFile()
	if err == nil {
		return
	}
	lastLogged := d.socketProblem.Swap(err.Error())
	if lastLogged != err.Error() {
		d.log.Warn("only the stbagent command can reach the agent", "error", err)
	}
}

// background starts work, and returns what ends it and waits for it.
func background(ctx context.Context, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}
