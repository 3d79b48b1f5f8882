package main

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"
)

func TestCheckWarnsOfAVersionThatWouldNotChange(t *testing.T) {
	root := t.TempDir()
	if err := os.CopyFS(root, fstest.MapFS{
		"etc/os-release": {Data: []byte("NAME=Buildroot\nVERSION_ID=2025.02\n")},
		"etc/firmware":   {Data: []byte("1.4\n")},
		"data/firmware":  {Data: []byte("1.4\n")},
	}); err != nil {
		t.Fatal(err)
	}
	for file, want := range map[string]string{
		"": "the build system", root + "/absent": "none was found", root + "/data/firmware": "flashing spares", root + "/etc/firmware": "",
	} {
		writeConfig(t, strings.ReplaceAll(`acs: {url: "https://127.0.0.1:1/"}
device: {manufacturer: Acme, oui: 00AB12, product_class: Box, serial: S1, software_version_file: "`+file+`"}
platform: {root: ROOT}
state_dir: ROOT/data/stbagent
state_mount: ROOT/data`, "ROOT", root))
		var out strings.Builder
		_ = check([]string{"--config", "agent.yaml"}, &out) // The temporary folder may be in memory, which is a problem.
		_, warning, warned := strings.Cut(out.String(), "Warning: software_version may not change")
		if warned != (want != "") || !strings.Contains(warning, want) {
			t.Errorf("%q: want %q in\n%s", file, want, &out)
		}
	}
}
