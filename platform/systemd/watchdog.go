package systemd

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// pingsPerPeriod lets one ping be lost and the next be late.
const pingsPerPeriod = 3

// Check is a sign of life.
type Check struct {
	// Name says in the log what is stuck.
	Name string
	// Call blocks while that part is busy or stuck, and at most until ctx ends.
	Call func(ctx context.Context)
	// Limit is the longest that the part may be busy.
	Limit time.Duration
}

// Watchdog pings systemd for as long as no check is over its limit. systemd
// restarts an agent whose pings have stopped.
type Watchdog struct {
	interval time.Duration
	ping     func() error
	log      *slog.Logger

	mu     sync.Mutex
	checks []*requiredCheck
}

type requiredCheck struct {
	Check
	ctx context.Context //nolint:containedctx // It ends when the check is no longer required.
	// calledAt is zero unless a call is under way.
	calledAt time.Time
}

// NewWatchdog has no checks yet.
func NewWatchdog(service Service, log *slog.Logger) *Watchdog {
	return &Watchdog{interval: service.watchdog / pingsPerPeriod, ping: service.ping, log: log}
}

// Require makes the pings depend on these checks alone, until stop is called.
func (w *Watchdog) Require(checks ...Check) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	w.mu.Lock()
	defer w.mu.Unlock()
	w.checks = nil
	for _, check := range checks {
		w.checks = append(w.checks, &requiredCheck{Check: check, ctx: ctx})
	}
	return cancel
}

// Run pings until ctx ends. If the unit has no watchdog, it returns at once.
func (w *Watchdog) Run(ctx context.Context) {
	if w.interval <= 0 {
		return
	}
	ticker := time.NewTicker(w.interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if stuck := w.callChecks(); stuck != nil {
			w.log.Error("the agent is stuck, so systemd's watchdog will restart it", "part", stuck.Name, "limit", stuck.Limit)
		} else if err := w.ping(); err != nil {
			w.log.Warn("cannot ping systemd's watchdog", "error", err)
		}
	}
}

// callChecks calls each check whose last call has returned. It returns one that is over its limit, or nil.
func (w *Watchdog) callChecks() *Check {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, check := range w.checks {
		switch {
		case check.ctx.Err() != nil:
		case check.calledAt.IsZero():
			check.calledAt = time.Now()
			go w.call(check)
		case time.Since(check.calledAt) > check.Limit:
			return &check.Check
		}
	}
	return nil
}

func (w *Watchdog) call(check *requiredCheck) {
	check.Call(check.ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	check.calledAt = time.Time{}
}
