package hook_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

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
	if err := (hook.Detached{}).StartWithTimeout(command, record, 300*time.Millisecond); err != nil {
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
