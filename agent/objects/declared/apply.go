package declared

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/external"
	"github.com/stbagent/stbagent/platform"
)

// applier puts the writes to one parameter, or to all below an object, into
// effect. Values go to standard input or into the file, and nowhere else.
type applier struct {
	path string
	// command is used if there is one, and otherwise file.
	command platform.Command
	file    string
	// private is set if one of its parameters is a secret.
	private bool
	atStart bool
	// network is set if it runs between sessions, to try or undo a change.
	network bool

	writer datamodel.Writer
	guard  guard
}

// oneLine keeps a value from forging another line of NAME=VALUE.
func oneLine(value string) error {
	if strings.ContainsAny(value, "\r\n\x00") {
		return errors.New("expected text on one line")
	}
	return nil
}

func formatLines(changes []datamodel.Change, below string) ([]byte, error) {
	var lines []byte
	for _, change := range changes {
		if err := oneLine(change.Value); err != nil {
			return nil, err
		}
		lines = fmt.Appendf(lines, "%s=%s\n", strings.TrimPrefix(change.Path, below), change.Value)
	}
	return lines, nil
}

func (v *Vendor) apply(ctx context.Context, a *applier, changes []datamodel.Change) (err error) {
	input := []byte(changes[0].Value + "\n")
	if datamodel.Path(a.path).IsObject() {
		if input, err = formatLines(changes, a.path); err != nil {
			return err
		}
	}
	_, err = v.write(ctx, a, input, changes)
	return err
}

func (v *Vendor) write(ctx context.Context, a *applier, input []byte, changes []datamodel.Change) ([]byte, error) {
	timeout := v.config.ApplyTimeout
	if a.network {
		timeout = trialStepTimeout
	}
	output, err := a.guard.run(ctx, timeout, func(ctx context.Context) ([]byte, error) {
		if len(a.command) == 0 {
			return nil, writeFile(a.file, input, a.private)
		}
		return v.env.Runner.Run(ctx, a.command, input)
	})
	for _, change := range changes {
		if n := v.tree.nodeOf(change.Path); n != nil && n.source != nil {
			n.source.background.forget()
		}
	}
	if err != nil {
		if a.private || v.env.Model.HasSecret(ctx, datamodel.PathsOf(changes)...) {
			err = withoutOutput(err)
		}
		v.env.Log.Warn("vendor write failed", "path", a.path, "error", err)
	}
	return output, err
}

// withoutOutput drops what a command printed. One that deals with a secret may have
// echoed all or part of it.
func withoutOutput(err error) error {
	for cause := errors.Unwrap(err); cause != nil; cause = errors.Unwrap(err) {
		err = cause
	}
	return err
}

func (c Config) claimHooks(values *external.Values, applyOf func(WriteHook) external.Apply) error {
	for i, hook := range c.WriteHooks {
		// A hook stands for as long as the agent runs.
		if _, err := values.Claim(hook.Path, applyOf(hook)); err != nil {
			return fmt.Errorf("write_hooks[%d] (%s): %w", i, hook.Path, err)
		}
	}
	return nil
}

func (v *Vendor) hookApply(hook WriteHook) external.Apply {
	a := &applier{path: hook.Path, command: hook.Command, network: hook.Network}
	return func(ctx context.Context, changes []datamodel.Change) error {
		input, err := formatLines(changes, "")
		if err != nil {
			return err
		}
		output, err := v.write(ctx, a, input, changes)
		if err != nil {
			return err
		}
		var values []datamodel.Change
		for line := range strings.Lines(string(output)) {
			path, value, ok := strings.Cut(strings.TrimRight(line, "\r\n"), "=")
			if ok && datamodel.Path(path).IsRooted() && len(values) <= external.MaxValues {
				values = append(values, datamodel.Change{Path: path, Value: value})
			}
		}
		// The write has taken effect, so this is no reason to undo it.
		if _, err := v.env.External.Publish(ctx, v.env.Model, values); err != nil {
			v.env.Log.Warn("vendor write hook printed what cannot be published", "path", hook.Path, "error", err)
		}
		return nil
	}
}
