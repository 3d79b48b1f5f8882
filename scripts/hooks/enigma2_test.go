package hooks

import (
	"os"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/internal/testkit/reference"
)

func TestEnigma2Install(t *testing.T) {
	b := newBench(t)
	if err := os.Symlink(reference.Program(t, "find"), b.path("find")); err != nil {
		t.Fatal(err)
	}
	image, unpacked := b.path("image"), b.path("unpacked")
	unzip := "unzip -q " + image + " -d " + unpacked + ";"
	b.standIn("ofgwrite", "")
	b.standIn("sleep", "")

	b.standIn("unzip", `mkdir -p "$4/vuplus/solo2"; : >"$4/vuplus/solo2/root_cfe_auto.bin"`)
	b.expect(unzip+"ofgwrite "+unpacked+"/vuplus/solo2;sleep 1800;", "did not reboot", "enigma2.sh", "install", image)
	b.standIn("unzip", `mkdir "$4"; : >"$4/readme.txt"`)
	b.expect(unzip, "no root file system", "enigma2.sh", "install", image)
	if _, err := os.Stat(unpacked); err == nil {
		t.Error("a refused image was left unpacked")
	}
}

func TestEnigma2Reset(t *testing.T) {
	b := newBench(t)
	b.standIn("init", "")
	b.standIn("sleep", "")
	b.write("settings", "config.misc.firstrun=false\n")

	b.standIn("pidof", "echo 321")
	b.expect("init 4;"+strings.Repeat("pidof enigma2;sleep 1;", 59)+"pidof enigma2;init 3;", "did not stop", "enigma2.sh", "reset", b.folder)
	b.standIn("pidof", "exit 1")
	b.expect("init 4;pidof enigma2;init 3;", "", "enigma2.sh", "reset", b.folder)
	if _, err := os.Stat(b.path("settings")); err == nil {
		t.Error("the settings are still there")
	}
}
