package main

import (
	"bytes"
	"io"
	"log/slog"
	"sync"

	"github.com/stbagent/stbagent/agent/agentlog"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/configs"
)

// recentLogSize is how much of its own log the agent keeps for the ACS to fetch.
const recentLogSize = 32 << 10

// newLog returns a logger that writes to out and to recent, which also holds its level.
// A reader of out that stalls does not stall the caller. Call flush before the process
// ends: it waits at most logWait for the last lines to be written.
func newLog(config configs.Log, out io.Writer) (log *slog.Logger, recent *recentLog, flush func()) {
	newLogger := func(w io.Writer, level slog.Leveler) *slog.Logger {
		options := &slog.HandlerOptions{Level: level}
		if config.Format == "json" {
			return slog.New(slog.NewJSONHandler(w, options))
		}
		return slog.New(slog.NewTextHandler(w, options))
	}
	recent = new(recentLog)
	recent.level.Set(config.Level)
	queue := &logQueue{out: out, direct: newLogger(out, slog.LevelWarn)}
	return newLogger(io.MultiWriter(recent, queue), &recent.level), recent, queue.flush
}

// recentLog keeps the last whole lines in memory, so that logging wears no flash.
type recentLog struct {
	level slog.LevelVar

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

func (r *recentLog) content() ([]byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return bytes.Clone(r.lines), nil
}

func (r *recentLog) source() transfer.Source {
	return transfer.Source{Name: "stbagent.log", MaximumSize: recentLogSize, Content: r.content}
}

// parameters puts the log's tail and level in the data model.
func (r *recentLog) parameters(config configs.Log) feature.Constructor {
	return agentlog.New(agentlog.Log{Level: &r.level, FactoryLevel: config.Level, Recent: r.content})
}
