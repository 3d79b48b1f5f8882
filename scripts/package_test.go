// Package scripts tests the build and packaging scripts with a stand-in compiler and binary. It starts
// nothing that they install.
package scripts

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/internal/testkit/reference"
)

func run(t *testing.T, line string, args ...string) (string, error) {
	t.Helper()
	reference.Program(t, "sha256sum") // With it come the other GNU tools.
	reference.DependOn(t, ".", "../Makefile", "../configs")
	output, err := exec.Command("/bin/sh", append([]string{"-c", line, "sh"}, args...)...).CombinedOutput()
	return string(output), err
}

func mustRun(t *testing.T, line string, args ...string) string {
	t.Helper()
	output, err := run(t, line, args...)
	if err != nil {
		t.Fatalf("%s: %v\n%s", line, err, output)
	}
	return output
}

// install takes ROOT, INIT, PRESET and perhaps INSTALLER.
const install = `./install.sh "$1" testdata/stbagent "$2" "$3" $4`

func TestInstallLaysOutEachInitSystem(t *testing.T) {
	for _, layout := range []struct{ init, preset, starter, config string }{
		{"busybox", "qemu", "etc/init.d/S90stbagent", "etc"},
		{"sysvinit", "enigma2", "etc/rc4.d/S90stbagent", "etc"},
		{"systemd", "linux", "usr/lib/systemd/system/stbagent.service", "etc"},
		{"procd", "../configs/presets/linux.yaml", "etc/rc.d/S90stbagent", "etc"},
		{"android", "android", "system/etc/init/stbagent.rc", "system/etc"},
	} {
		root := filepath.Join(t.TempDir(), "a root")
		mustRun(t, install, root, layout.init, layout.preset)
		if _, err := os.Stat(filepath.Join(root, layout.starter)); err != nil {
			t.Error(err)
		}
		config := filepath.Join(root, layout.config, "stbagent/agent.yaml")
		if mode := mustRun(t, `stat -c %a "$1"`, config); mode != "600\n" {
			t.Errorf("%s has mode %s", config, mode)
		}
		for hook := range strings.FieldsSeq(mustRun(t, `grep -o '/[a-z]*/libexec/[^],]*' "$1" || true`, config)) {
			mustRun(t, `test -x "$1"`, root+hook)
		}
	}
}

func TestInstallKeepsAConfiguration(t *testing.T) {
	root := t.TempDir()
	mustRun(t, `mkdir -p "$1/etc/stbagent" && echo mine >"$1/etc/stbagent/agent.yaml" && `+install, root, "none", "linux")
	if kept := mustRun(t, `cat "$1/etc/stbagent/agent.yaml"`, root); kept != "mine\n" {
		t.Errorf("the configuration became %q", kept)
	}
}

func TestInstallRefusesBeforeWriting(t *testing.T) {
	for _, wrong := range []struct{ init, preset, complaint string }{
		{"upstart", "linux", "no init system"},
		{"busybox", "rdk", "no preset"},
		{"busybox", "android", "do not suit"},
		{"android", "linux", "do not suit"},
		{"busybox", "enigma2", "need init system 'sysvinit'"},
	} {
		root := t.TempDir()
		output, err := run(t, install, root, wrong.init, wrong.preset)
		if written, _ := os.ReadDir(root); err == nil || !strings.Contains(output, wrong.complaint) || len(written) > 0 {
			t.Errorf("%v: %v, %q, and wrote %v", wrong, err, output, written)
		}
	}
}

func TestTarballIsReproducible(t *testing.T) {
	pack := func(umask, date string) []byte {
		dist := t.TempDir()
		mustRun(t, `umask $2; cp -R testdata "$1/cpu"; touch -d $3 "$1/cpu/stbagent" "$1/cpu/sbom.cdx.json"
			./package.sh "$1" release/1.0 sysvinit linux none cpu && cd "$1/cpu" && sha256sum -c SHA256SUMS`, dist, umask, date)
		tarball := filepath.Join(dist, "cpu/stbagent-release-1.0-cpu.tar.gz")
		for entry := range strings.Lines(mustRun(t, `tar --utc -tvf "$1"`, tarball)) {
			if !strings.Contains(entry, " 0/0 ") || !strings.Contains(entry, " 2026-01-01 00:00 ") || entry[0] == 'd' {
				t.Errorf("want a file of root's with the fixed date: %s", entry)
			}
		}
		return []byte(mustRun(t, `cat "$1"`, tarball))
	}
	t.Setenv("SOURCE_DATE_EPOCH", "")
	if !bytes.Equal(pack("022", "2001-01-01"), pack("077", "2020-02-02")) {
		t.Error("the tarballs differ")
	}
}
