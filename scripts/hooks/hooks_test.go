// Package hooks tests the firmware hook scripts against stand-in programs.
package hooks

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/internal/testkit/reference"
)

// bench has a PATH that holds nothing but stand-ins and a few text tools, so no
// script can reach a real reboot or flasher.
type bench struct {
	*testing.T
	folder string
	// input is what a script reads on standard input.
	input string
}

func newBench(t *testing.T) bench {
	b := bench{T: t, folder: t.TempDir()}
	for _, tool := range []string{"cat", "grep", "mkdir", "mv", "rm", "sed"} {
		if err := os.Symlink(reference.Program(t, tool), b.path(tool)); err != nil {
			t.Fatal(err)
		}
	}
	b.write("sync", "#!/bin/sh\n")
	return b
}

func (b bench) path(name string) string { return filepath.Join(b.folder, name) }

func (b bench) write(name, content string) {
	b.Helper()
	if err := os.WriteFile(b.path(name), []byte(content), 0o700); err != nil {
		b.Fatal(err)
	}
}

func (b bench) standIn(name, body string) {
	b.write(name, "#!/bin/sh\nprintf '%s;' \""+name+" $*\" >>\"$PATH/calls\"\n"+body+"\n")
}

func (b bench) command(scriptAndArgs ...string) *exec.Cmd {
	script := exec.Command("/bin/sh", scriptAndArgs...)
	script.Env = []string{"PATH=" + b.folder}
	script.Stdin = strings.NewReader(b.input)
	return script
}

// expect runs a script and checks its calls to the stand-ins. An empty
// complaint means that it must succeed.
func (b bench) expect(calls, complaint string, scriptAndArgs ...string) {
	b.Helper()
	b.write("calls", "")
	output, err := b.command(scriptAndArgs...).CombinedOutput()
	if (err == nil) != (complaint == "") || !strings.Contains(string(output), complaint) {
		b.Errorf("%v: %v, %q; want complaint %q", scriptAndArgs, err, output, complaint)
	}
	if got, _ := os.ReadFile(b.path("calls")); string(got) != calls {
		b.Errorf("%v called %q, want %q", scriptAndArgs, got, calls)
	}
}

const (
	newVersion  = "from_version=1.0\nversion=2.0\ninstaller_finished=true\n"
	sameVersion = "from_version=1.0\nversion=1.0\ninstaller_finished=true\n"
	lostVersion = "from_version=1.0\nversion=\ninstaller_finished=true\n"
)

func TestAndroidRecovery(t *testing.T) {
	const script = "android-recovery.sh"
	b := newBench(t)
	b.write("last_install", "/older.zip\n1\n")
	b.standIn("reboot", `cat "$PATH/command" >>"$PATH/calls"`)
	b.standIn("sleep", "")
	b.expect("reboot recovery;--update_package=/cache/ota\nsleep 300;", "did not reboot", script, "install", b.folder, "/cache/ota")
	if _, err := os.Stat(b.path("command")); err == nil {
		t.Error("a failed install left its command for recovery to find")
	}

	// The shutdown may end the script's child first.
	for _, child := range []string{"sleep", "reboot"} {
		b.standIn(child, "kill -TERM $$")
		install := b.command(script, "install", b.folder, "/cache/ota")
		_ = install.Run()
		if _, err := os.Stat(b.path("command")); err != nil || install.ProcessState.ExitCode() != 143 {
			t.Errorf("%s was killed: %v, and the command for recovery: %v", child, install.ProcessState, err)
		}
	}

	b.input = sameVersion
	b.expect("", "no verdict", script, "confirm", b.folder)
	b.input = newVersion
	b.expect("", "", script, "confirm", b.folder)
	for verdict, complaint := range map[string]string{
		"/cache/ota\n1\ntime_total: 9\n": "",
		"/cache/ota\n0\ntime_total: 1\n": "did not install",
		"":                               "did not install",
	} {
		b.write("last_install", verdict)
		b.expect("", complaint, script, "confirm", b.folder)
	}
}
