package hooks

import (
	"os"
	"testing"
)

func TestAndroidReadsTheVerdictThatInitSaved(t *testing.T) {
	const script = "android-recovery.sh"
	b := newBench(t)
	b.input = sameVersion
	b.write("stbagent_last_install", "/cache/ota\n1\n")
	b.expect("", "", script, "confirm", b.folder)
	b.input = newVersion
	b.write("stbagent_last_install", "/cache/ota\n0\ntime_total: 1\nerror: 21\n")
	b.expect("", "did not install the package (error 21)", script, "confirm", b.folder)

	b.standIn("reboot", "exit 1")
	b.expect("reboot recovery;", "did not reboot", script, "install", b.folder, "/cache/ota")
	b.expect("", "", script, "confirm", b.folder)
}

func TestAndroidResetFailsUnlessTheBoxEntersRecovery(t *testing.T) {
	b := newBench(t)
	b.standIn("reboot", `cat "$PATH/command" >>"$PATH/calls"`)
	b.standIn("sleep", "")
	b.expect("reboot recovery;--wipe_data\nsleep 240;", "did not reboot", "android-recovery.sh", "reset", b.folder)
	if _, err := os.Stat(b.path("command")); err == nil {
		t.Error("the next upgrade's recovery would find the command")
	}
}
