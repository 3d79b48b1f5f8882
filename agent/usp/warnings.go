package usp

import (
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/stbagent/stbagent/platform"
)

// warningsPerMinute keeps a peer from pushing all else out of the log.
const warningsPerMinute = 5

// warnings logs what a peer has caused, at a bounded rate.
type warnings struct {
	log   *slog.Logger
	clock platform.Clock

	mu sync.Mutex
	// minuteEnd is the uptime at which logged starts from zero again.
	minuteEnd       time.Duration
	logged, skipped int
}

// warn cuts from and cause short, since the peer may have chosen their text.
func (w *warnings) warn(message, from string, cause error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if now := w.clock.Uptime(); now >= w.minuteEnd {
		w.minuteEnd = now + time.Minute
		w.logged = 0
	}
	if w.logged == warningsPerMinute {
		w.skipped++
		return
	}
	log := w.log
	if w.skipped > 0 {
		log = log.With("not_logged_before", w.skipped)
	}
	log.Warn(message, "from", fmt.Sprintf("%.128s", from), "error", fmt.Sprintf("%.512s", cause))
	w.logged++
	w.skipped = 0
}
