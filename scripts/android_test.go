package scripts

import (
	"regexp"
	"strings"
	"testing"
)

// Init can start a service only from a file whose label is the domain's entry point.
func TestAndroidsProgramsAreInstalledAndLabelled(t *testing.T) {
	root := t.TempDir()
	mustRun(t, install, root, "android", "android")
	var labelled []string
	for line := range strings.Lines(mustRun(t, "grep stbagent_exec android/sepolicy/file_contexts")) {
		labelled = append(labelled, strings.Fields(line)[0])
	}
	isLabelled := regexp.MustCompile("^(" + strings.Join(labelled, "|") + ")$").MatchString
	service := strings.Fields(mustRun(t, "grep ^service init/stbagent.rc"))[2]
	mustRun(t, `test -x "$1"`, root+service)
	for program := range strings.FieldsSeq(mustRun(t, `find "$1" -type f -perm -100 -printf '/%P\n'`, root)) {
		if !isLabelled(program) {
			t.Errorf("%s has no label", program)
		}
	}
}
