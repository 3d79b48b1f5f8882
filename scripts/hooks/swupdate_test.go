package hooks

import "testing"

const (
	printEnv = "fw_printenv ;"
	endTrial = printEnv + "fw_setenv upgrade_available 0;fw_setenv bootcount 0;fw_setenv ustate 0;"

	installed  = "ustate=1\nupgrade_available=1\nbootcount=0\n"
	bootedOnce = "ustate=1\nupgrade_available=1\nbootcount=1\n"
)

func newSWUpdateBench(t *testing.T, environment string) bench {
	b := newBench(t)
	b.write("environment", environment)
	b.standIn("fw_printenv", `cat "$PATH/environment"`)
	b.standIn("fw_setenv", `sed -i "s/^$1=.*/$1=$2/" "$PATH/environment"`)
	b.standIn("swupdate-client", "")
	return b
}

func TestSWUpdateInstall(t *testing.T) {
	b := newSWUpdateBench(t, installed)
	b.expect(printEnv+"swupdate-client -e stable,b /image;", "", "swupdate.sh", "install", "-e", "stable,b", "/image")
	b.expect("", "no image", "swupdate.sh", "install")
	b.expect("", "usage", "swupdate.sh")

	// The box must not fall back to a slot that is being written.
	b.write("environment", bootedOnce)
	b.expect(endTrial+"swupdate-client /image;", "", "swupdate.sh", "install", "/image")

	b.standIn("fw_printenv", "exit 1")
	b.expect(printEnv+"swupdate-client /image;", "", "swupdate.sh", "install", "/image")
}

func TestSWUpdateGivesTheFirstError(t *testing.T) {
	b := newSWUpdateBench(t, "")
	b.standIn("swupdate-client", `echo 'Status: 4 message: ERROR core/util.c : copyfile : 612 : HASH mismatch : 12 <--> 34'
echo 'Status: 4 message: ERROR : Error streaming root.img'; echo 'SWUpdate *failed* !'; exit 1`)
	b.expectReason("HASH mismatch : 12 <--> 34", "swupdate.sh", "install", "/image")

	b.standIn("swupdate-client", "echo 'swupdate_image_write failed: Broken pipe' >&2; exit 1")
	b.expectReason("swupdate_image_write failed: Broken pipe", "swupdate.sh", "install", "/image")
	b.standIn("journalctl", `case $* in
*--show-cursor*) echo 'ERROR : of an earlier image'; echo '-- cursor: s=1' ;;
*--after-cursor=s=1*) echo '[ERROR] : SWUPDATE failed [0] ERROR : CPIO Format not recognized' ;;
esac`)
	b.expectReason("CPIO Format not recognized", "swupdate.sh", "install", "/image")
}

func TestSWUpdateConfirm(t *testing.T) {
	b := newSWUpdateBench(t, bootedOnce)
	b.input = newVersion
	b.expect(endTrial, "", "swupdate.sh", "confirm")
	b.expect(printEnv, "", "swupdate.sh", "confirm")
	b.write("environment", "ustate=2\n")
	b.expect(printEnv+"fw_setenv ustate 0;", "", "swupdate.sh", "confirm")
	b.write("environment", "ustate=3\n")
	b.expect(printEnv, "fell back", "swupdate.sh", "confirm")
	b.write("environment", "ustate=7\n")
	b.input = sameVersion
	b.expect(printEnv, "did not finish", "swupdate.sh", "confirm")

	b.write("environment", "")
	for _, b.input = range []string{sameVersion, lostVersion, ""} {
		b.expect(printEnv, "no update is on trial", "swupdate.sh", "confirm")
	}
	b.input = newVersion
	b.standIn("fw_printenv", "echo 'Cannot read environment' >&2; exit 1")
	b.expect(printEnv, "Cannot read", "swupdate.sh", "confirm")
}

func TestSWUpdateOnTrial(t *testing.T) {
	for environment, want := range map[string]bool{
		bootedOnce: true, "ustate=2\n": true, installed: false, "": false, "ustate=3\n": false, "bootcount=1\n": false,
	} {
		newSWUpdateBench(t, environment).expectTrial(want, "swupdate.sh", "on-trial")
	}
}
