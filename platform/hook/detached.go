package hook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/timerslack"
)

// A record is one line, rewritten in place so that a disk which the installer
// has filled still takes the result. It is locked while the installer runs.
const (
	recordSize    = 256
	recordSuccess = "succeeded"
	recordFailure = "failed: "

	stderrSuffix = ".stderr"
	maxLastLine  = 160
)

// Detached is the platform.Supervisor that starts real processes. It starts the
// running program again, with SuperviseCommand as its first argument. That
// program must then call Supervise with the other arguments, and nothing else.
type Detached struct{}

// Start implements platform.Installer.
func (d Detached) Start(command platform.Command, record string) error {
	return d.start(command, record, nil, nil)
}

// start discards the command's standard output if stdout is nil.
func (Detached) start(command platform.Command, record string, variables []string, stdout io.Writer) error {
	file, err := os.OpenFile(record, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := errors.Join(lock(file, syscall.LOCK_EX), writeRecord(file, "")); err != nil {
		return err
	}
	// A file rather than a pipe, whose reader's death would kill the installer.
	stderr, err := os.OpenFile(record+stderrSuffix, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer stderr.Close()

	supervisor := &exec.Cmd{
		Path: "/proc/self/exe",
		// Under another name, "killall stbagent" does not stop it.
		Args:        append([]string{"installer-supervisor", SuperviseCommand}, command...),
		Env:         append(environment(), variables...), // The installer inherits it.
		Stdout:      stdout,
		Stderr:      stderr,
		ExtraFiles:  []*os.File{file},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := timerslack.Usual(supervisor.Start); err != nil {
		return err
	}
	go func() { _ = supervisor.Wait() }() // Only reaps it; the result is in the record.
	return nil
}

// Wait implements platform.Installer.
func (Detached) Wait(ctx context.Context, record string) error {
	file, err := os.Open(record)
	if err != nil {
		return fmt.Errorf("%w: %w", platform.ErrInstallerInterrupted, err)
	}
	if lock(file, syscall.LOCK_SH|syscall.LOCK_NB) == nil {
		return readResult(file)
	}
	if ctx.Err() != nil {
		_ = file.Close()
		return ctx.Err()
	}
	// flock cannot be cancelled, so this goroutine lasts as long as the installer.
	result := make(chan error, 1)
	go func() {
		_ = lock(file, syscall.LOCK_SH) // Start has shown that this file system has locks.
		result <- readResult(file)
	}()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func lock(file *os.File, how int) error {
	for {
		if err := syscall.Flock(int(file.Fd()), how); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

func writeRecord(file *os.File, result string) error {
	line := bytes.Repeat([]byte{' '}, recordSize)
	copy(line, result)
	if _, err := file.WriteAt(line, 0); err != nil {
		return err
	}
	return file.Sync()
}

// readResult returns the installer's result, and closes record.
func readResult(record *os.File) error {
	defer record.Close()
	line, _ := io.ReadAll(io.LimitReader(record, recordSize)) // What cannot be read holds no result.
	result := strings.TrimSpace(string(line))
	if result == recordSuccess {
		return nil
	}
	cause, failed := strings.CutPrefix(result, recordFailure)
	if !failed {
		return platform.ErrInstallerInterrupted
	}
	statusText, _ := strings.CutPrefix(cause, "exit status ")
	if reason := lastLine(record.Name() + stderrSuffix); reason != "" {
		cause += ": " + reason
	}
	if status, err := strconv.Atoi(statusText); err == nil {
		return platform.ExitError{Status: status, Text: cause}
	}
	return errors.New(cause)
}

// lastLine returns the last line of a file, where a program says why it gave up.
func lastLine(path string) string {
	tail := bytes.TrimSpace(tailOf(path, maxLastLine))
	return string(tail[bytes.LastIndexByte(tail, '\n')+1:])
}

// tailOf returns the last bytes of a file, or none if it cannot be read.
func tailOf(path string, size int64) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	_, _ = file.Seek(-size, io.SeekEnd) // A shorter file is read from its start.
	tail, _ := io.ReadAll(io.LimitReader(file, size))
	return tail
}
