package hook_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/hook"
)

func TestTimeoutKillsAHookWithItsChildren(t *testing.T) {
	record, pipe := filepath.Join(t.TempDir(), "record"), filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	reader, err := os.OpenFile(pipe, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	command := []string{"sh", "-c", `sleep 100 >"$0" & wait`, pipe}
	if err := (hook.Detached{}).StartHook(platform.Hook{Command: command, Timeout: 300 * time.Millisecond}, record); err != nil {
		t.Fatal(err)
	}
	if err := (hook.Detached{}).Wait(t.Context(), record); fmt.Sprint(err) != "it did not end within 300ms, and was killed" {
		t.Errorf("got %v", err)
	}
	// The pipe ends when the child has gone.
	_ = reader.SetReadDeadline(time.Now().Add(30 * time.Second))
	if _, err := io.ReadAll(reader); err != nil {
		t.Errorf("the child lives on: %v", err)
	}
}

func TestHookGetsItsVariablesAndKeepsItsOutput(t *testing.T) {
	t.Setenv("NAME", "inherited")
	record, supervisor := filepath.Join(t.TempDir(), "record"), hook.Detached{}
	run := platform.Hook{
		Command: []string{"sh", "-c", `printf %s "$NAME"`}, Environment: []string{"NAME=a $(b)"}, Timeout: time.Minute, KeepOutput: true,
	}
	if err := supervisor.StartHook(run, record); err != nil {
		t.Fatal(err)
	}
	if err := supervisor.Wait(t.Context(), record); err != nil || supervisor.Output(record) != "a $(b)" {
		t.Errorf("got %q, %v", supervisor.Output(record), err)
	}
}
