package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/configs"
	"github.com/stbagent/stbagent/platform/systemd"
	"github.com/stbagent/stbagent/platform/timerslack"
)

// stopDeadline and the wait for the log are under the second that BusyBox init leaves before SIGKILL.
const stopDeadline = 800 * time.Millisecond

func run(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	// A closed terminal or a logger that has died must not take the agent along.
	// They are caught rather than ignored, which hooks would inherit.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)

	service := systemd.TakeFromEnvironment()
	memory := newMemoryTuner()
	timerslack.Relax()
	wirings := features()
	file, settings, err := load(newFlags(), args, wirings)
	if err != nil {
		return err
	}
	deps, err := boxDeps(file, wirings)
	if err != nil {
		return err
	}
	log, recent, flushLog := newLog(file.Log, os.Stderr)
	defer flushLog()
	log.Info("stbagent starting", "version", version)
	context.AfterFunc(ctx, func() {
		time.Sleep(stopDeadline)
		// The state is safe at any instant, so nothing is worth waiting longer for.
		log.Warn("stopping without waiting for a task that is stuck")
		flushLog()
		os.Exit(0)
	})

	deps.Log = log
	deps.Seed = rand.Uint64()
	deps.OnIdle = memory.idle
	deps.Features = append(deps.Features, recent.parameters(file.Log))
	deps.Logs = []transfer.Source{recent.source()}
	deps.Configs = []transfer.Source{settingsSource(settings)}
	if file.Log.Trace {
		deps.Trace = func(direction, text string) { log.Info("wire", "direction", direction, "message", text) }
	}
	if err := runDaemon(ctx, file, deps, service); err != nil {
		return err
	}
	log.Info("stbagent stopped")
	return nil
}

// settingsSource lets the ACS fetch the configuration as `check` shows it.
func settingsSource(settings []configs.Setting) transfer.Source {
	var text strings.Builder
	for _, s := range settings {
		fmt.Fprintf(&text, "%s: %s\n", s.Key, s.Value)
	}
	content := []byte(text.String())
	return transfer.Source{
		Name: "stbagent.conf", Description: "The agent's factory settings, without secrets",
		Content: func() ([]byte, error) { return content, nil },
	}
}

func resetOffline(configFile string) error {
	file, err := configs.LoadOnly(configFile, "state_dir", "state_mount", "state_copy")
	if err != nil {
		return err
	}
	if _, err := os.Stat(file.StateDir); err != nil && !filepath.IsAbs(file.StateDir) {
		// Otherwise a new, empty folder would be reset in place of the agent's.
		return fmt.Errorf("state_dir is relative, so run this where the agent runs: %w", err)
	}
	folder, err := file.StatePlace().Open(slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	return errors.Join(agent.Wipe(folder.Store), folder.Close())
}
