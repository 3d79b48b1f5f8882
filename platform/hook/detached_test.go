package hook_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/hook"
	"golang.org/x/sys/unix"
)

// TestMain lets the test binary stand in for the agent's as the supervisor.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == hook.SuperviseCommand {
		if hook.Supervise(os.Args[2:]) != nil {
			os.Exit(1)
		}
		os.Exit(0)
	}
	os.Exit(m.Run())
}

func startInstaller(t *testing.T, command ...string) (record string) {
	t.Helper()
	record = filepath.Join(t.TempDir(), "record")
	if err := (hook.Detached{}).Start(command, record); err != nil {
		t.Fatal(err)
	}
	return record
}

func TestInstallerResults(t *testing.T) {
	const interrupted = "the installer was interrupted"
	for script, want := range map[string]string{
		"echo progress; echo noise >&2":                "<nil>",
		"seq 1000 >&2; echo 'slot is bad' >&2; exit 3": "exit status 3: slot is bad",
		"exit 1":        "exit status 1",
		"kill -USR1 $$": "signal: user defined signal 1",
		"kill -TERM $$": interrupted,
		"exit 143":      interrupted,
	} {
		record := startInstaller(t, "sh", "-c", script)
		for range 2 {
			if got := fmt.Sprint(hook.Detached{}.Wait(t.Context(), record)); got != want {
				t.Errorf("%s: got %q, want %q", script, got, want)
			}
		}
	}
}

func TestLongErrorOutputIsCutToItsEnd(t *testing.T) {
	record := startInstaller(t, "sh", "-c", "seq 50000 >&2; echo 'slot is bad' >&2; exit 3")
	if err := (hook.Detached{}).Wait(t.Context(), record); fmt.Sprint(err) != "exit status 3: slot is bad" {
		t.Errorf("got %v", err)
	}
	if output, err := os.ReadFile(record + ".stderr"); err != nil || len(output) > 64<<10 {
		t.Errorf("%d bytes are left (%v)", len(output), err)
	}
}

func TestMissingInstallerFails(t *testing.T) {
	err := hook.Detached{}.Wait(t.Context(), startInstaller(t, "/no/such/installer"))
	if err == nil || !strings.Contains(err.Error(), "/no/such/installer") {
		t.Errorf("got %v", err)
	}
}

func TestLostRecordIsAnInterruption(t *testing.T) {
	if err := (hook.Detached{}).Wait(t.Context(), filepath.Join(t.TempDir(), "gone")); !errors.Is(err, platform.ErrInstallerInterrupted) {
		t.Errorf("got %v", err)
	}
}

func TestRecordServesOneRun(t *testing.T) {
	record := startInstaller(t, "true")
	if err := (hook.Detached{}).Start(platform.Command{"false"}, record); !errors.Is(err, fs.ErrExist) {
		t.Errorf("second start: %v", err)
	}
	if err := (hook.Detached{}).Wait(t.Context(), record); err != nil {
		t.Error(err)
	}
}

func makeFIFO(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func openGate(t *testing.T, fifo string) {
	t.Helper()
	if err := os.WriteFile(fifo, []byte("\n"), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestInstallerOutlivesSignalsToItsSupervisor(t *testing.T) {
	for signal, want := range map[syscall.Signal]error{syscall.SIGTERM: nil, syscall.SIGKILL: platform.ErrInstallerInterrupted} {
		ready, gate, done := makeFIFO(t), makeFIFO(t), filepath.Join(t.TempDir(), "done")
		record := startInstaller(t, "sh", "-c", `echo $PPID >"$1"; read -r _ <"$2"; echo alive >&2; : >"$3"`, "sh", ready, gate, done)
		text, _ := os.ReadFile(ready)
		var supervisor int
		if _, err := fmt.Sscan(string(text), &supervisor); err != nil {
			t.Fatal(err)
		}
		if session, _ := unix.Getsid(supervisor); session != supervisor {
			t.Fatalf("process %d is in session %d", supervisor, session)
		}
		if err := syscall.Kill(supervisor, signal); err != nil {
			t.Fatal(err)
		}
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		if err := (hook.Detached{}).Wait(ended, record); !errors.Is(err, context.Canceled) {
			t.Errorf("%v: while the installer runs: %v", signal, err)
		}
		openGate(t, gate)
		if err := (hook.Detached{}).Wait(t.Context(), record); !errors.Is(err, want) {
			t.Errorf("%v: got %v, want %v", signal, err, want)
		}
		if _, err := os.Stat(done); err != nil {
			t.Errorf("%v: Wait returned before the installer ended: %v", signal, err)
		}
	}
}

func TestDaemonLeftByInstallerIsNotAwaited(t *testing.T) {
	gate := makeFIFO(t)
	record := startInstaller(t, "sh", "-c", `cat "$1" &`, "sh", gate)
	defer openGate(t, gate)
	if err := (hook.Detached{}).Wait(t.Context(), record); err != nil {
		t.Error(err)
	}
}
