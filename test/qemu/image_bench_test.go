//go:build qemu

package main

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

const (
	// These are fixed by QEMU's machine and by Debian's U-Boot for it.
	flashSize       = 64 << 20
	environmentSize = "0x40000"

	// installTimeout covers a download, an install and a shutdown on a busy host.
	installTimeout = 4 * waitTimeout
)

// imageBench is a bench whose box has U-Boot, systemd and a real installer.
// scripts/qemu-image.mk builds its parts.
type imageBench struct {
	*bench
	installer installer
}

// newImageBench has firmware 1.0 in slot A of a box that is off.
func newImageBench(t *testing.T, installer installer) *imageBench {
	board := boards("../..")[0]
	board.name = "image"
	b := &imageBench{newEmptyBench(t, board), installer}
	b.issueInstallerKey()
	b.addBox(b.makeRoot("1.0", nil), nil)

	boot, flash := t.TempDir(), b.machine.path("flash")
	must(t, runTool("cp", "-a", board.built("kernel"), board.built("initrd"), board.built("libraries"), boot))
	// QEMU 7.2's flash refuses U-Boot's writes past the first 4 kB.
	script := strings.ReplaceAll(string(b.read(b.source("scripts", installer.name, "boot.cmd"))), "saveenv", "run save_to_disk")
	must(t, os.WriteFile(b.machine.path("boot.cmd"), []byte(script), 0o600))
	must(t, runTool("mkimage", "-T", "script", "-d", b.machine.path("boot.cmd"), filepath.Join(boot, "boot.scr")))
	must(t, runTool("/sbin/mke2fs", "-q", "-t", "ext4", "-b", "4096", "-d", boot, b.machine.path("boot"), "128M"))
	must(t, runTool("mkenvimage", "-s", environmentSize, "-o", flash, b.source("scripts/qemu/u-boot.env")))
	must(t, os.Truncate(flash, flashSize))
	return b
}

func (b *imageBench) source(path ...string) string {
	return filepath.Join(b.vendor.board.source, filepath.Join(path...))
}

func (b *imageBench) read(path string) []byte {
	b.t.Helper()
	content, err := os.ReadFile(path)
	must(b.t, err)
	return content
}

// makeRoot returns the path of a root file system that has the installer's hooks.
func (b *imageBench) makeRoot(version string, files map[string]string) string {
	hook := "/usr/libexec/stbagent/" + b.installer.name + ".sh, "
	all := map[string]string{
		"etc/installer.pem": string(b.read(b.vendor.path("installer.pem"))),
		"etc/stbagent/agent.yaml": strings.NewReplacer(
			"/usr/sbin/slot, install", hook+"install"+b.installer.hookArguments,
			"/usr/sbin/slot, confirm", hook+"confirm"+b.installer.hookArguments,
		).Replace(string(b.read(b.source("configs/presets/qemu.yaml")))),
	}
	maps.Copy(all, files)
	root, err := b.vendor.build(version, all, "systemd-firmware.sh", b.installer.name, b.vendor.board.built("root"))
	must(b.t, err)
	return root
}

// release returns the path of a signed image for the installer.
func (b *imageBench) release(version, hardware string, files map[string]string) string {
	folder, image := b.vendor.path(version+".parts"), b.vendor.path(version+".update")
	must(b.t, os.Mkdir(folder, 0o700))
	must(b.t, os.Rename(b.makeRoot(version, files), filepath.Join(folder, "root.img")))
	b.installer.pack(b, folder, version, hardware, image)
	must(b.t, b.vendor.sign(image))
	must(b.t, os.RemoveAll(folder))
	return image
}

// boot switches the box on, and U-Boot must choose this slot's disk.
//
// Debian's kernel has no driver for the flash in which U-Boot keeps its environment, so
// Linux gets the same file as a disk. QEMU reads the flash only when it starts, and
// therefore ends at each reset.
func (b *imageBench) boot(disk string) {
	b.t.Helper()
	before := b.console
	flash := "format=raw,file.locking=off,file.filename=" + b.machine.path("flash")
	b.start(b.machine.emulator("-m", "256", "-no-reboot",
		"-bios", b.vendor.board.built("debian/usr/lib/u-boot/qemu_arm/u-boot.bin"), "-drive", "if=pflash,index=1,"+flash,
		"-drive", "if=none,id=flash,"+flash, "-device", "virtio-blk-pci,drive=flash",
		"-drive", "if=none,id=boot,format=raw,file="+b.machine.path("boot"), "-device", "virtio-blk-pci,drive=boot"))
	if chosen := b.await(`loader: booting /dev/(\w+)\n`, 1)[0]; chosen != disk {
		if before != nil {
			b.t.Logf("the console of the boot before:\n%s", before.text())
		}
		b.t.Fatalf("U-Boot chose %s, want %s", chosen, disk)
	}
}

// awaitReset waits for the box to reset itself.
func (b *imageBench) awaitReset() {
	b.t.Helper()
	select {
	case <-b.off:
	case <-time.After(installTimeout):
		b.t.Fatal("the box did not reset")
	}
}

// awaitUnits waits until systemd has started every unit, and none may have failed.
func (b *imageBench) awaitUnits() {
	b.t.Helper()
	b.shell("systemctl is-system-running --wait || { systemctl --failed; false; }")
}

// order has the box answer one request.
func (b *imageBench) order(request soap.Message) {
	b.t.Helper()
	b.acs.Queue(request)
	b.shell("stbagent inform")
	for len(b.session().Replies) == 0 {
		continue
	}
}

// install orders an image, and waits for the reboot that follows the installer.
func (b *imageBench) install(image string) {
	b.t.Helper()
	b.order(download("http", image))
	b.awaitReset()
}

// expectReport waits for TransferComplete. An empty reason means success.
func (b *imageBench) expectReport(version, reason string) {
	b.t.Helper()
	report, running := b.awaitReport()
	b.t.Logf("version %s reports %d %q", running, report.FaultCode, report.FaultString)
	want := soap.FaultCode(9010)
	if reason == "" {
		want = 0
	}
	if running != version || report.FaultCode != want || !strings.Contains(report.FaultString, reason) {
		b.t.Fatalf("want %d %q from version %s", want, reason, version)
	}
}

// expectBoot waits for the session that follows a boot.
func (b *imageBench) expectBoot(version string) {
	b.t.Helper()
	session := b.session()
	if running, _ := session.Value(softwareVersion); running != version || !slices.Contains(session.Events(), "1 BOOT") {
		b.t.Fatalf("version %s sent %q, want a boot of %s", running, session.Events(), version)
	}
}
