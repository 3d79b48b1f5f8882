package hook

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stbagent/stbagent/platform"
)

func TestRunPassesArgumentsAndInputUntouched(t *testing.T) {
	const argument = `$(id); "a b" *`
	output, err := Exec{}.Run(t.Context(), platform.Command{"sh", "-c", `printf %s "$0"; cat; echo noise >&2`, argument}, []byte("\x00input"))
	if err != nil || string(output) != argument+"\x00input" {
		t.Errorf("got %q, %v", output, err)
	}
}

func TestRunAllowsACommandToIgnoreItsInput(t *testing.T) {
	if _, err := (Exec{}).Run(t.Context(), platform.Command{"true"}, make([]byte, 1<<20)); err != nil {
		t.Error(err)
	}
}

func TestRunSaysWhyACommandFailed(t *testing.T) {
	for want, command := range map[string]platform.Command{
		"no command is configured":       nil,
		"sh: exit status 3: no tuner":    {"sh", "-c", "echo half; echo no tuner >&2; exit 3"},
		"false: exit status 1":           {"false"},
		"sh: exit status 1: y\ny":        {"sh", "-c", "yes | head -c 100000 >&2; exit 1"},
		"yes: printed more than 2097152": {"yes"},
	} {
		output, err := Exec{}.Run(t.Context(), command, nil)
		if output != nil || err == nil || !strings.HasPrefix(err.Error(), want) || len(err.Error()) > 2*maxErrorText {
			t.Errorf("%q: got %.20q, %.80v; want %q", command, output, err, want)
		}
	}
}

func TestRunLetsCallersRecognizeAMissingProgram(t *testing.T) {
	for program, want := range map[string]error{"no-such-program": exec.ErrNotFound, t.TempDir() + "/none": os.ErrNotExist} {
		if _, err := (Exec{}).Run(t.Context(), platform.Command{program}, nil); !errors.Is(err, want) {
			t.Errorf("%s: got %v", program, err)
		}
	}
}

func TestRunKillsChildrenWhenTheContextEnds(t *testing.T) {
	fifo, cause := childPipe(t), errors.New("too slow")
	ctx, cancel := context.WithCancelCause(t.Context())
	result := make(chan error)
	go func() {
		_, err := Exec{}.Run(ctx, platform.Command{"sh", "-c", `(sleep 20; echo survived) >"$0" & wait`, fifo}, nil)
		result <- err
	}()
	child, err := os.Open(fifo) // Returns once the child is running.
	cancel(cause)
	if err != nil {
		t.Fatal(err)
	}
	defer child.Close()
	if err := <-result; !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
	if said, _ := io.ReadAll(child); len(said) > 0 {
		t.Errorf("the child %s", said)
	}
}

func TestRunDoesNotWaitForADaemonThatKeepsThePipes(t *testing.T) {
	fifo := childPipe(t)
	output, err := Exec{}.Run(t.Context(), platform.Command{"sh", "-c", `echo started; (echo alive >"$0") &`, fifo}, nil)
	if err != nil || string(output) != "started\n" {
		t.Errorf("got %q, %v", output, err)
	}
	if said, err := os.ReadFile(fifo); string(said) != "alive\n" {
		t.Errorf("the daemon said %q, %v", said, err)
	}
}

func TestOutputThatIsReadLateIsNotLost(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	defer writer.Close()
	_, err = writer.WriteString("SN123")
	if err := errors.Join(err, reader.SetReadDeadline(time.Unix(1, 0))); err != nil {
		t.Fatal(err)
	}
	output := &cappedBuffer{limit: maxOutput}
	if collect(reader, output); string(output.kept) != "SN123" {
		t.Errorf("got %q", output.kept)
	}
}

// childPipe makes a named pipe, on which a command's child can be heard.
func childPipe(t *testing.T) string {
	t.Helper()
	path := t.TempDir() + "/child"
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestACommandLeadsItsOwnSession(t *testing.T) {
	const script = `read -r pid _ _ _ _ session _ </proc/self/stat && [ "$pid" = "$session" ]`
	if _, err := (Exec{}).Run(t.Context(), platform.Command{"sh", "-c", script}, nil); err != nil {
		t.Error(err)
	}
}
