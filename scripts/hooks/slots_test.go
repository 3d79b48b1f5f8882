package hooks

import (
	"strings"
	"testing"
)

// expectTrial runs an on-trial action.
func (b bench) expectTrial(want bool, scriptAndArgs ...string) {
	b.Helper()
	if output, err := b.command(scriptAndArgs...).CombinedOutput(); (err == nil) != want || len(output) > 0 {
		b.Errorf("%v: %v, %q; want on trial: %t", scriptAndArgs, err, output, want)
	}
}

// expectReason runs an install that must fail. The agent reports the last line of its standard error.
func (b bench) expectReason(want string, scriptAndArgs ...string) {
	b.Helper()
	script := b.command(scriptAndArgs...)
	var stderr strings.Builder
	script.Stderr = &stderr
	if err := script.Run(); err == nil || !strings.HasSuffix("\n"+stderr.String(), "\n"+want+"\n") {
		b.Errorf("%v: %v, %q; want the reason %q", scriptAndArgs, err, &stderr, want)
	}
}

// The agent takes this status for an installer that a reboot has ended, which may yet have succeeded.
func TestInstallPassesOnASignal(t *testing.T) {
	const killedByTERM = 128 + 15
	b := newRAUCBench(t)
	b.standIn("rauc", `[ "$1" != install ] || kill -TERM $$; cat "$PATH/status"`)
	b.standIn("swupdate-client", "kill -TERM $$")
	for _, args := range [][]string{{"rauc.sh", "install", b.note, "/image"}, {"swupdate.sh", "install", "/image"}} {
		script := b.command(args...)
		if err := script.Run(); script.ProcessState.ExitCode() != killedByTERM {
			t.Errorf("%v: %v", args, err)
		}
	}
}
