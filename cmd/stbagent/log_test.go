package main

import (
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/configs"
)

// logReader stands for whatever reads stderr. Each write first passes through before.
type logReader struct {
	before func() error
	mu     sync.Mutex
	text   strings.Builder
}

func (r *logReader) Write(line []byte) (int, error) {
	if err := r.before(); err != nil {
		return 0, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.text.Write(line)
}

func (r *logReader) String() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.text.String()
}

const burstLines = 1000

// logBurst logs many times what the queue holds.
func logBurst(config configs.Log, out io.Writer) (recent *recentLog, flush func()) {
	log, recent, flush := newLog(config, out)
	for i := range burstLines {
		log.Error("burst", "padding", strings.Repeat("x", 1000), "n", i)
	}
	return recent, flush
}

func TestHealthyLogReaderLosesNoLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader := &logReader{before: func() error {
			time.Sleep(100 * time.Microsecond)
			return nil
		}}
		_, flush := logBurst(configs.Log{}, reader)
		flush()
		lines := strings.Split(strings.TrimSpace(reader.String()), "\n")
		if len(lines) != burstLines {
			t.Fatalf("got %d lines, want %d", len(lines), burstLines)
		}
		for i, line := range lines {
			if !strings.HasSuffix(line, fmt.Sprintf(" n=%d", i)) {
				t.Fatalf("line %d is out of order", i)
			}
		}
	})
}

func TestStalledLogReaderIsToldWhatItMissed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		back := make(chan struct{})
		reader := &logReader{before: func() error {
			<-back
			return nil
		}}
		start := time.Now()
		recent, flush := logBurst(configs.Log{Format: "json", Level: slog.LevelError}, reader)
		flush()
		if waited := time.Since(start); waited > 2*logWait {
			t.Errorf("the burst and the flush waited %v", waited)
		}
		uploaded, _ := recent.source().Content()
		if !strings.Contains(string(uploaded), fmt.Sprintf(`"n":%d}`, burstLines-1)) {
			t.Error("the log for the ACS lacks the last line")
		}

		close(back)
		synctest.Wait()
		got := reader.String()
		if len(got) > 3*logQueueSize {
			t.Errorf("%d bytes were kept for the reader", len(got))
		}
		missed := burstLines - strings.Count(got, `"burst"`)
		if want := fmt.Sprintf(`nothing read them","lines":%d}`+"\n", missed); !strings.HasSuffix(got, want) {
			t.Errorf("the log does not end in %s", want)
		}
	})
}

func TestRefusedLogLinesAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader := &logReader{before: func() error { return syscall.EPIPE }}
		log, _, flush := newLog(configs.Log{}, reader)
		log.Info("one")
		log.Info("two")
		flush()
		reader.before = func() error { return nil }
		log.Info("three")
		flush()
		if got := reader.String(); !strings.Contains(got, "three") || !strings.HasSuffix(got, " lines=2\n") {
			t.Errorf("got %s", got)
		}
	})
}
