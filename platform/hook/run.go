// Package hook runs the integrator's commands, without a shell.
package hook

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/timerslack"
)

const (
	maxOutput    = 2 << 20
	maxErrorText = 512

	// pipeGrace bounds the wait for a background child that inherited the pipes.
	pipeGrace = 200 * time.Millisecond
)

// Exec is the platform.Runner that starts real processes.
type Exec struct{}

// Run implements platform.Runner.
func (Exec) Run(ctx context.Context, command platform.Command, input []byte) ([]byte, error) {
	if len(command) == 0 {
		return nil, errors.New("no command is configured")
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stdout := &cappedBuffer{limit: maxOutput, full: func() {
		cancel(fmt.Errorf("printed more than %d bytes", maxOutput))
	}}
	stderr := &cappedBuffer{limit: maxErrorText, full: func() {}}

	// If package exec made this pipe, it would drop unread output after pipeGrace.
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", command[0], err)
	}
	defer reader.Close()
	collected := make(chan struct{})
	go func() {
		defer close(collected)
		collect(reader, stdout)
	}()

	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdin = bytes.NewReader(input)
	cmd.Stdout = writer
	cmd.Stderr = stderr
	cmd.Env = environment()
	// A session of its own is also a process group, which can be killed as one. In the agent's
	// session, the command and any player that it starts would yield the CPU with each download.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = pipeGrace

	err = timerslack.Usual(cmd.Start)
	_ = writer.Close() // The command has its own copy.
	if errors.Is(err, exec.ErrNotFound) {
		err = cmp.Or(pathSearchError(command[0]), err)
	}
	if err == nil {
		err = cmd.Wait()
	}
	_ = reader.SetReadDeadline(time.Now().Add(pipeGrace)) // It cannot fail on a pipe.
	<-collected
	switch errorText := bytes.TrimSpace(stderr.kept); {
	case ctx.Err() != nil:
		return nil, fmt.Errorf("%s: %w", command[0], context.Cause(ctx))
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return stdout.kept, nil
	case endedByShutdown(cmd.ProcessState):
		return nil, fmt.Errorf("%s: %w: %w", command[0], platform.ErrKilled, err)
	case len(errorText) > 0:
		return nil, fmt.Errorf("%s: %w: %s", command[0], err, errorText)
	default:
		return nil, fmt.Errorf("%s: %w", command[0], err)
	}
}

// pathSearchError returns an error that may have hidden a program in PATH.
// Package exec reports even an I/O error as "not found".
func pathSearchError(program string) error {
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		_, err := os.Stat(filepath.Join(folder, program))
		if err != nil && !os.IsNotExist(err) && !os.IsPermission(err) && !errors.Is(err, syscall.ENOTDIR) {
			return err
		}
	}
	return nil
}

// collect reads a pipe to its end or its deadline, and then takes what is still
// in it: on a busy box the deadline may pass before the first read.
func collect(pipe *os.File, output *cappedBuffer) {
	if _, err := io.Copy(output, pipe); err == nil {
		return
	}
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			rest := make([]byte, 4096)
			for len(output.kept) < output.limit {
				n, _ := syscall.Read(int(fd), rest) // It does not block.
				if n <= 0 {
					return
				}
				_, _ = output.Write(rest[:n])
			}
		})
	}
}

// cappedBuffer keeps the first limit bytes and calls full when more arrive.
type cappedBuffer struct {
	kept  []byte
	limit int
	full  func()
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	room := b.limit - len(b.kept)
	if len(p) > room {
		b.full()
	}
	b.kept = append(b.kept, p[:min(room, len(p))]...)
	return len(p), nil
}
