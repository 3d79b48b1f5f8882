package scripts

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// listedSources returns the SOURCE of each row of files.txt that is not a link.
func listedSources(t *testing.T) (patterns []string) {
	t.Helper()
	for line := range strings.Lines(mustRun(t, `grep -v '^#' files.txt | grep .`)) {
		fields := strings.Fields(line)
		if len(fields) != 5 {
			t.Fatalf("a row of files.txt needs five columns: %s", line)
		}
		if fields[2] != "link" {
			patterns = append(patterns, fields[3])
		}
	}
	return patterns
}

// A new folder counts as the box's until it is named here.
func isForWorkstation(path string) bool {
	folder, _, _ := strings.Cut(path, "/")
	return filepath.Ext(path) == ".go" || slices.Contains([]string{"buildroot", "kubernetes", "qemu", "release", "testdata", "yocto"}, folder)
}

func TestListNamesEveryFileForTheBox(t *testing.T) {
	listed := map[string]bool{}
	for _, pattern := range listedSources(t) {
		files, _ := filepath.Glob(pattern)
		if len(files) == 0 {
			t.Errorf("files.txt names %s, which does not exist", pattern)
		}
		for _, file := range files {
			listed[file] = true
		}
	}
	for path := range strings.FieldsSeq(mustRun(t, `find */ -type f ! -path '*/testdata/*'`)) {
		if !listed[path] && !isForWorkstation(path) {
			t.Errorf("add scripts/%s to scripts/files.txt, or no box will get it", path)
		}
	}
}

func TestEachSystemGetsOnlyScriptsForItsShell(t *testing.T) {
	for init, want := range map[string]string{"android": "#!/system/bin/sh\n", "busybox": "#!/bin/sh\n"} {
		root := t.TempDir()
		mustRun(t, install, root, init, "default")
		if got := mustRun(t, `grep -rh '^#!' "$1" | sort -u`, root); got != want {
			t.Errorf("the scripts for %s begin with\n%s", init, got)
		}
	}
}

func TestInstallNeedsTheNotices(t *testing.T) {
	root := t.TempDir()
	output, err := run(t, `./install.sh "$1" install.sh busybox linux`, root)
	if written, _ := os.ReadDir(root); err == nil || !strings.Contains(output, "NOTICES is missing") || len(written) > 0 {
		t.Errorf("%v, %q, and wrote %v", err, output, written)
	}
}

func TestInstallerGetsItsOwnUnits(t *testing.T) {
	for installer, want := range map[string]string{
		"none":     "stbagent.service",
		"rauc":     "stbagent-rauc.service stbagent-trial.timer stbagent.service",
		"swupdate": "stbagent-trial.timer stbagent.service",
	} {
		root := t.TempDir()
		mustRun(t, install, root, "systemd", "linux", installer)
		enabled := mustRun(t, `cd "$1"; find etc/systemd -type l -printf '%l\n' | LC_ALL=C sort |
			while read -r unit; do test -f ".$unit" && basename "$unit"; done | xargs`, root)
		if enabled != want+"\n" {
			t.Errorf("%s enables %s", installer, enabled)
		}
		if installer != "none" {
			mustRun(t, `cmp "$1/usr/lib/systemd/system/stbagent-trial.service" "$2/stbagent-trial.service"`, root, installer)
		}
	}
}

func TestInstallRefusesAnInstallerThatItCannotSetUp(t *testing.T) {
	for _, wrong := range []struct{ init, installer, complaint string }{
		{"busybox", "rauc", "need systemd"},
		{"systemd", "mender", "no installer"},
	} {
		if output, err := run(t, install, t.TempDir(), wrong.init, "linux", wrong.installer); err == nil || !strings.Contains(output, wrong.complaint) {
			t.Errorf("%v: %v, %q", wrong, err, output)
		}
	}
}
