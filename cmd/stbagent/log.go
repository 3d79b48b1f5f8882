package main

import (
	"bytes"
	"io"
	"log/slog"
	"sync"

	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/configs"
)

// recentLogSize is how much of its own log the agent keeps for the ACS to fetch.
const recentLogSize = 32 << 10

func newLog(config configs.Log, out io.Writer) (*slog.Logger, *recentLog) {
	recent, options := new(recentLog), &slog.HandlerOptions{Level: config.Level}
	both := io.MultiWriter(recent, out)
	if config.Format == "json" {
		return slog.New(slog.NewJSONHandler(both, options)), recent
	}
	return slog.New(slog.NewTextHandler(both, options)), recent
}

// recentLog keeps the last whole lines in memory, so that logging wears no flash.
type recentLog struct {
	mu    sync.Mutex
	lines []byte
}

func (r *recentLog) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(line) > recentLogSize/2 {
		return len(line), nil
	}
	if len(r.lines)+len(line) > recentLogSize {
		_, kept, _ := bytes.Cut(r.lines[len(r.lines)-recentLogSize/2:], []byte("\n"))
		r.lines = append(r.lines[:0], kept...)
	}
	r.lines = append(r.lines, line...)
	return len(line), nil
}

func (r *recentLog) source() transfer.Source {
	return transfer.Source{Name: "stbagent.log", MaximumSize: recentLogSize, Content: func() ([]byte, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		return bytes.Clone(r.lines), nil
	}}
}
