package main

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
)

// warningHandler is a slog.Handler that adds each warning or error to a list.
// It is for one goroutine: check builds an agent, but does not run it.
type warningHandler struct {
	warnings *[]string
	attrs    []slog.Attr
}

func (warningHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn
}

func (h warningHandler) Handle(_ context.Context, record slog.Record) error {
	parts := []string{record.Message}
	for _, attr := range slices.Concat(h.attrs, slices.Collect(record.Attrs)) {
		parts = append(parts, fmt.Sprintf("%s=%q", attr.Key, attr.Value.Resolve()))
	}
	*h.warnings = append(*h.warnings, strings.Join(parts, " "))
	return nil
}

func (h warningHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.attrs = slices.Concat(h.attrs, attrs)
	return h
}

func (h warningHandler) WithGroup(string) slog.Handler { return h }
