//go:build interop

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/internal/testkit/reference"
)

// packScript makes $0 from the control file $1. OpenWrt's packages are tar archives, and OpenEmbedded's are ar archives.
const packScript = `
cd "${0%/*}"
printf '%s' "$1" >control
name=$(sed -n 's/^Package: //p' control)
mkdir -p data/usr/share
cp control "data/usr/share/$name"
echo 2.0 >debian-binary
tar -czf control.tar.gz ./control
tar -czf data.tar.gz -C data .
case $(opkg --version) in
*' 0.'*) ar rc "$0" debian-binary control.tar.gz data.tar.gz ;;
*) tar -czf "$0" ./debian-binary ./data.tar.gz ./control.tar.gz ;;
esac
`

// TestInteropWithOpkg has stblab, the agent and opkg.sh drive the opkg in PATH, on an offline root.
func TestInteropWithOpkg(t *testing.T) {
	reference.Program(t, "opkg")
	script, err := filepath.Abs("../../scripts/hooks/opkg.sh")
	must(t, err)
	root := t.TempDir()
	for _, folder := range []string{"etc/opkg", "var/lock", "var/run", "usr/lib/opkg", "var/lib/opkg", "tmp"} {
		must(t, os.MkdirAll(filepath.Join(root, folder), 0o755))
	}
	writeFile(t, filepath.Join(root, "etc/opkg/opkg.conf"), "dest root /\narch all 1\narch mipsel 10\n")
	pack := func(name, version, architecture, more string) string {
		file := filepath.Join(t.TempDir(), "unit")
		control := fmt.Sprintf("Package: %s\nVersion: %s\nArchitecture: %s\nDescription: a test\n%s", name, version, architecture, more)
		if said, err := exec.Command("sh", "-ec", packScript, file, control).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, said)
		}
		return file
	}

	acs := startBenchACS(t)
	b := newBox(t, acs.url, fmt.Sprintf("software_modules: {command: [%q, -d, example.com, -r, %q], verify: none}", script, root))
	b.start()
	b.awaitLog("BOOTSTRAP", 1)
	expect := func(want string, args ...string) {
		t.Helper()
		if said, _ := acs.command(append([]string{"module", boxSerial}, args...)...).CombinedOutput(); !strings.Contains(string(said), want) {
			t.Errorf("%s: want %q in\n%s", args[0], want, said)
		}
	}
	// These are Python's uuid5(NAMESPACE_DNS, name) for "guide.example.com." and "skin%2ec%2b%2b.example.com.".
	const guide, skin = "d2a37c00-350e-5b4e-ab9a-26a1dee15adb", "fecb1b24-b2e0-5778-a69d-18577b81db9f"
	const longVersion = "1:2.0+git0123456789abcdef0123456789abcdef-r0"

	expect("Installed "+guide+" 1.0 ", "install", pack("guide", "1.0", "all", ""))
	expect("9026", "install", pack("guide", "1.0", "all", ""))
	expect("Installed "+guide+" "+longVersion[:32]+" Device.SoftwareModules.DeploymentUnit.1.", "update", "--uuid", guide, pack("guide", longVersion, "all", ""))
	expect("9032", "update", "--uuid", guide, pack("guide", longVersion, "all", ""))
	expect("9030", "update", "--uuid", guide, pack("guide", "1.5", "all", ""))
	expect("holds another unit", "update", "--uuid", guide, pack("other", "1", "all", ""))
	expect("9025", "install", pack("other", "1", "aarch64", ""))
	expect("9018", "install", script)
	expect("9027", "install", pack("other", "1", "all", "Installed-Size: 900000000000000\n"))
	expect("absent", "install", pack("other", "1", "all", "Depends: absent\n"))
	expect("Installed "+skin, "install", pack("skin.c++", "1", "mipsel", "Depends: guide\n"))
	expect("9029", "uninstall", guide)
	if content, _ := os.ReadFile(filepath.Join(root, "usr/share/guide")); !strings.Contains(string(content), longVersion) {
		t.Errorf("the package's file holds %q", content)
	}
	expect("Uninstalled "+skin, "uninstall", skin)
	expect("Uninstalled "+guide, "uninstall", guide)
	acs.expect("0", "get", "Device.SoftwareModules.DeploymentUnitNumberOfEntries")
	if left, _ := os.ReadDir(filepath.Join(root, "usr/share")); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}
