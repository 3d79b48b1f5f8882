package hook

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

// SuperviseCommand is the hidden sub-command under which Detached starts the
// running program again.
const SuperviseCommand = "supervise-installer"

const (
	recordDescriptor = 3
	// timeoutOption, with a duration, may precede the command.
	timeoutOption = "--timeout="

	// maxStderr is the size above which the installer's output is cut.
	maxStderr = 64 << 10
)

// Supervise runs an installer to its end and writes the result to the record
// that Detached handed over. command is what follows SuperviseCommand.
func Supervise(command []string) error {
	record := os.NewFile(recordDescriptor, "installer record")
	if info, err := record.Stat(); err != nil || info.Size() != recordSize || len(command) == 0 {
		return errors.New(SuperviseCommand + " is for the agent's own use")
	}
	// The signals are caught, because the installer would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)

	ctx := context.Background()
	timeoutText, limited := strings.CutPrefix(command[0], timeoutOption)
	if limited {
		timeout, err := time.ParseDuration(timeoutText)
		if err != nil {
			return err
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
		command = command[1:]
	}
	installer := exec.CommandContext(ctx, command[0], command[1:]...)
	installer.SysProcAttr = &syscall.SysProcAttr{Setpgid: limited}
	installer.Cancel = func() error { return syscall.Kill(-installer.Process.Pid, syscall.SIGKILL) }
	installer.Stdout = os.Stdout
	installer.Stderr = os.Stderr
	// The installer shares the lock, so it still counts as running if this
	// process is killed. The unlock keeps a daemon that it leaves from holding the lock.
	installer.ExtraFiles = []*os.File{record}
	defer func() { _ = lock(record, syscall.LOCK_UN) }()

	ended := make(chan error)
	go func() { ended <- installer.Run() }()
	err := limitUntil(ended, os.Stdout, os.Stderr)
	_ = os.Stdout.Sync() // The output must not be lost if the result is not. It fails for /dev/null.
	switch {
	case err == nil:
		return writeResult(record, recordSuccess)
	case ctx.Err() != nil:
		return writeResult(record, recordFailure+"it did not end within "+timeoutText+", and was killed")
	case endedByShutdown(installer.ProcessState):
		return nil
	default:
		return writeResult(record, recordFailure+err.Error())
	}
}

// limitUntil shortens the installer's output each second, so that it cannot
// fill the flash. It returns the error that arrives on ended.
func limitUntil(ended <-chan error, outputs ...*os.File) error {
	shortenAll := func() {
		for _, output := range outputs {
			shorten(output)
		}
	}
	defer shortenAll()
	for {
		select {
		case err := <-ended:
			return err
		case <-time.After(time.Second):
			shortenAll()
		}
	}
}

// shorten keeps only the end of a large file that is open for appending. A
// failure costs only a message, and must not disturb the installer.
func shorten(file *os.File) {
	info, err := file.Stat()
	if err != nil || info.Size() <= maxStderr {
		return
	}
	tail := make([]byte, maxKeptOutput)
	n, _ := file.ReadAt(tail, info.Size()-maxKeptOutput)
	if file.Truncate(0) == nil {
		_, _ = file.Write(tail[:n])
	}
}

// writeResult tries more than once, since a result that is lost reads as an interrupted installer.
func writeResult(record *os.File, result string) (err error) {
	const attempts, pause = 5, 200 * time.Millisecond
	for range attempts {
		err = writeRecord(record, result)
		if err == nil {
			return nil
		}
		time.Sleep(pause)
	}
	return err
}

// endedByShutdown recognises the signals that init sends before a reboot, also
// as a shell passes them on.
func endedByShutdown(state *os.ProcessState) bool {
	if state == nil {
		return false
	}
	const shellSignalBase = 128
	cause := syscall.Signal(state.ExitCode() - shellSignalBase)
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		cause = status.Signal()
	}
	return cause == syscall.SIGTERM || cause == syscall.SIGKILL || cause == syscall.SIGHUP
}
