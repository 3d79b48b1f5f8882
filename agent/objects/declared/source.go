package declared

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/stbagent/stbagent/platform"
)

const (
	// maxValue bounds one value, and maxLines a command's output.
	maxValue = 64 << 10
	maxLines = 50_000
	// maxRows bounds its tables together, since a row costs more memory than a line.
	maxRows = 25_000
	// maxReaders is how many sources one request reads at a time.
	maxReaders = 8
)

var (
	errNotRead    = errors.New("other sources used up the time for this request")
	errNotPrinted = errors.New("its command did not print it")
)

// source is a file or a command that gives one parameter, or a command that
// gives all below an object.
type source struct {
	path    string
	node    *node
	file    string
	command platform.Command
	// private is set if one of its parameters is a secret.
	private bool

	guard      guard
	background background
	// slow is set while the last reading timed out.
	slow atomic.Bool
	// lastWarning keeps polling from logging the same failure again.
	lastWarning atomic.Pointer[string]
}

// reading is what a source gave. Its keys are relative to the source's path.
type reading struct {
	err    error
	values map[string]outcome
	rows   map[string][]uint32
	// badLine is the first line that was wrong in a reading that is still of use.
	badLine error
}

type outcome struct {
	value string
	err   error
}

func (r *reading) valueOf(name string) (string, error) {
	if r.err != nil {
		return "", r.err
	}
	found, ok := r.values[name]
	if !ok {
		return "", errNotPrinted
	}
	return found.value, found.err
}

// readAll calls deliver once for each source, from several goroutines. Sources that
// were slow last time go last, so that they cannot crowd out the sound ones again.
func (v *Vendor) readAll(ctx context.Context, sources []*source, deliver func(*source, reading)) {
	ctx, cancel := context.WithTimeoutCause(ctx, 2*v.config.Timeout, errNotRead)
	defer cancel()
	var queue, slow []*source
	for _, s := range sources {
		if s.slow.Load() {
			slow = append(slow, s)
		} else {
			queue = append(queue, s)
		}
	}
	queue = append(queue, slow...)
	var next atomic.Int32
	var readers sync.WaitGroup
	for range min(len(queue), maxReaders) {
		readers.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(queue); i = int(next.Add(1)) - 1 {
				deliver(queue[i], v.read(ctx, queue[i]))
			}
		})
	}
	readers.Wait()
}

func (v *Vendor) read(ctx context.Context, s *source) reading {
	if ctx.Err() != nil {
		return reading{err: errNotRead}
	}
	output, err := s.guard.run(ctx, v.config.Timeout, func(ctx context.Context) ([]byte, error) {
		if s.file != "" {
			return readFile(s.file)
		}
		return v.env.Runner.Run(ctx, s.command, nil)
	})
	s.slow.Store(errors.Is(err, errTimeout) || errors.Is(err, errNotRead))
	text := strings.TrimPrefix(string(output), "\uFEFF")
	var r reading
	switch {
	case err != nil && s.private:
		r.err = withoutOutput(err)
	case err != nil:
		r.err = err
	case s.node.kind.isParameter():
		// Device tree strings end in a NUL.
		value, err := s.node.parse(strings.TrimRight(text, "\r\n\x00"))
		r = reading{values: map[string]outcome{"": {value: value}}, err: err}
	default:
		r = s.parseLines(text)
	}

	warning := ""
	if err := errors.Join(r.err, r.badLine); err != nil {
		warning = err.Error()
	}
	if last := s.lastWarning.Swap(&warning); warning != "" && (last == nil || *last != warning) {
		v.env.Log.Warn("vendor source failed", "path", s.path, "error", warning)
	}
	return r
}

func (n *node) parse(text string) (string, error) {
	if len(text) > maxValue {
		return "", fmt.Errorf("its source gave more than %d bytes", maxValue)
	}
	value, err := canonical(n.spec, text)
	if err != nil {
		return "", fmt.Errorf("its source gave a bad value: %w", err)
	}
	return value, nil
}

// parseLines reads NAME=VALUE lines. A bad line spoils only its own parameter.
func (s *source) parseLines(output string) reading {
	lines := strings.Count(output, "\n")
	if lines > maxLines {
		return reading{err: fmt.Errorf("its command printed more than %d lines", maxLines)}
	}
	r := reading{values: make(map[string]outcome, lines), rows: map[string][]uint32{}}
	number := 0
	for line := range strings.Lines(output) {
		number++
		if line = strings.TrimRight(line, "\r\n"); line == "" {
			continue
		}
		if err := r.take(s, line); err != nil && r.badLine == nil {
			r.badLine = fmt.Errorf("line %d: %w", number, err)
		}
	}
	total := 0
	for table, rows := range r.rows {
		slices.Sort(rows)
		r.rows[table] = slices.Compact(rows)
		total += len(r.rows[table])
	}
	if total > maxRows {
		return reading{err: fmt.Errorf("its command printed more than %d rows", maxRows)}
	}
	return r
}

func (r *reading) take(s *source, line string) error {
	name, text, ok := strings.Cut(line, "=")
	if !ok {
		return errors.New("expected NAME=VALUE")
	}
	name = strings.TrimPrefix(name, s.path)
	n := s.node.find(name, nil)
	if n == nil || n.kind != sourced || n.source != s || strings.Contains(name, anyRow) {
		return fmt.Errorf("%.64q is not a parameter that this command serves", name)
	}
	s.node.find(name, func(table string, row uint32) { r.rows[table] = append(r.rows[table], row) })
	value, err := n.parse(text)
	r.values[name] = outcome{value, err}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
