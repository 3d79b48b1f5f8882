package usp

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/platform/sim"
)

func TestAPeerCannotFloodTheLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var text strings.Builder
		w := warnings{log: slog.New(slog.NewTextHandler(&text, nil)), clock: sim.New("SN1")}
		long := strings.Repeat("x", 10000)
		for range 100 {
			w.warn("bad", long, errors.New(long))
		}
		time.Sleep(time.Minute)
		w.warn("bad", "a", errors.New("b"))
		if log := text.String(); strings.Count(log, "\n") != 6 || len(log) > 4000 || !strings.Contains(log, "not_logged_before=95") {
			t.Error(log)
		}
	})
}
