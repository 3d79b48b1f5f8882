package hooks

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stbagent/stbagent/internal/testkit/reference"
)

// boxBench is a root folder, BusyBox's file tools, and stand-ins for all that acts on a
// box. Its shell is never BusyBox's, which would prefer its own reboot and init to those.
type boxBench struct{ settingsBench }

func newBoxBench(t *testing.T, script, mountPoint string) boxBench {
	b := boxBench{settingsBench{bench{T: t, folder: t.TempDir()}, "/bin/sh", script}}
	busybox := reference.Program(t, "busybox")
	if shell, _ := filepath.EvalSymlinks("/bin/sh"); filepath.Base(shell) == "busybox" {
		reference.Missing(t, "/bin/sh is BusyBox, which would run its own reboot")
	}
	for tool := range strings.FieldsSeq("cat cmp cp dirname find grep gzip mkdir mv readlink rm sed tar") {
		b.must(os.Symlink(busybox, b.path(tool)))
	}
	b.write("sync", "#!/bin/sh\n")
	for _, program := range []string{"init", "reboot", "sleep"} {
		b.standIn(program, "")
	}
	b.put("proc/mounts", "/dev/sda1 "+b.at(mountPoint)+" ext4 rw 0 0\n")
	return b
}

func (b boxBench) at(name string) string { return b.path("root/" + name) }

func (b boxBench) putAll(files map[string]string) {
	for name, content := range files {
		b.put(name, content)
	}
}

// expectCalls runs the script. In calls and args, ROOT stands for the root folder.
func (b boxBench) expectCalls(calls, complaint, args string) {
	b.Helper()
	expand := strings.NewReplacer("ROOT", b.path("root")).Replace
	b.expect(expand(calls), complaint, append([]string{b.script, "-r", b.path("root")}, strings.Fields(expand(args))...)...)
}

// expectOnly compares all files below a folder.
func (b boxBench) expectOnly(folder string, want map[string]string) {
	b.Helper()
	got := map[string]string{}
	b.must(fs.WalkDir(os.DirFS(b.at(folder)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			content, _ := os.ReadFile(b.at(folder + "/" + name))
			got[name] = string(content)
		}
		return err
	}))
	if !maps.Equal(got, want) {
		b.Errorf("%s holds %q, want %q", folder, got, want)
	}
}

func subscribersSettings() map[string]string {
	return map[string]string{
		"etc/enigma2/settings": "config.misc.firstrun=false\n", "etc/enigma2/lamedb": "channels", "etc/enigma2/userbouquet.my list.tv": "bouquet",
		"etc/network/interfaces": "iface wlan0 inet static\n", "etc/wpa_supplicant.wlan0.conf": "psk=secret\n",
	}
}

const (
	upgrade  = "-s ROOT/var/lib/stbagent install ROOT/media/hdd/stbagent/image"
	unzipped = "unzip -q ROOT/media/hdd/stbagent/image -d ROOT/media/hdd/stbagent/unpacked;"
	flashed  = unzipped + "init 4;pidof enigma2;stbagent stop;ofgwrite ROOT/media/hdd/stbagent/unpacked/h9;"
)

func newEnigma2(t *testing.T) boxBench {
	b := newBoxBench(t, "enigma2.sh", "media/hdd")
	b.putAll(subscribersSettings())
	b.put("var/lib/stbagent/state.json", "state")
	b.put("media/hdd/stbagent/image", "zip")
	b.standIn("unzip", `mkdir -p "$4/h9"; : >"$4/root-notes.txt"; : >"$4/h9/rootfs.ubi"; : >"$4/h9/rootfs.tar.bz2"`)
	b.standIn("ofgwrite", "")
	// Enigma2 writes its timers as it exits.
	b.standIn("pidof", "echo timers >'"+b.at("etc/enigma2/timers.xml")+"'; exit 1")
	b.initScript("stbagent")
	return b
}

func (b boxBench) initScript(name string) {
	b.standIn(name, "")
	b.must(os.MkdirAll(b.at("etc/init.d"), 0o755))
	b.must(os.Rename(b.path(name), b.at("etc/init.d/"+name)))
}

// startFlashing ends the script as ofgwrite does.
func (b boxBench) startFlashing() {
	b.Helper()
	b.standIn("sleep", "echo ended >&2; kill -KILL $PPID")
	b.expectCalls(flashed+"sleep 1800;", "ended", upgrade)
	b.standIn("sleep", "")
}

func (b boxBench) replaceRoot() {
	b.must(os.RemoveAll(b.at("etc")))
	b.put("etc/network/interfaces", "iface eth0 inet dhcp\n")
	b.initScript("networking")
}

func (b boxBench) expectSubscribersSettings() {
	b.Helper()
	for name, content := range subscribersSettings() {
		b.expectFile(name, content)
	}
	b.expectFile("etc/enigma2/timers.xml", "timers\n")
}

func TestEnigma2UpgradeKeepsTheSubscribersSettings(t *testing.T) {
	for distribution, image := range map[string]struct {
		files  map[string]string
		backup string
		flags  []string
	}{
		"OpenViX": {},
		"OpenATV": {
			map[string]string{"etc/init.d/settings-restore": "", "usr/lib/enigma.info": "distro='openatv'\nmachinebuild='zgemmah9s'\n"},
			"backup_openatv_zgemmah9s/enigma2settingsbackup.tar.gz", []string{"images/config/settings", "images/config/noplugins"},
		},
		"OpenPLi": {
			map[string]string{"etc/init.d/settings-restore.sh": "", "sys/class/net/eth0/address": "00:1a:2b:3c:4d:5e\n"},
			"backup/PLi-AutoBackup001a2b3c4d5e.tar.gz", []string{"backup/.timestamp"},
		},
	} {
		t.Run(distribution, func(t *testing.T) {
			b := newEnigma2(t)
			b.putAll(image.files)
			if image.backup != "" {
				b.put("media/hdd/"+image.backup, "the subscriber's own")
			}
			b.startFlashing()
			b.expectOnly("media/hdd/stbagent/unpacked/h9", map[string]string{"rootfs.ubi": ""})
			b.expectFile("media/hdd/stbagent/state.json", "state")
			for _, flag := range image.flags {
				b.expectFile("media/hdd/"+flag, "")
			}
			if image.backup != "" {
				ours, err := os.ReadFile(b.at("media/hdd/stbagent/settings.tar.gz"))
				b.must(err)
				b.expectFile("media/hdd/"+image.backup, string(ours))
			}

			b.replaceRoot()
			b.expectCalls("networking restart;", "", "restore")
			b.expectSubscribersSettings()
			if image.backup != "" {
				b.expectFile("media/hdd/"+image.backup, "the subscriber's own")
			}
			b.expectCalls("", "", "restore")
		})
	}
}

func TestEnigma2RestoresNothingOverARootThatWasNotFlashed(t *testing.T) {
	b := newEnigma2(t)
	b.startFlashing()
	b.put("etc/enigma2/lamedb", "newer")
	b.expectCalls("", "", "restore")
	b.expectFile("etc/enigma2/lamedb", "newer")
	b.replaceRoot()
	b.expectCalls("", "", "restore")
}

func TestEnigma2WaitsForTheDiskAtTheFirstBootOnly(t *testing.T) {
	b := newEnigma2(t)
	b.put("proc/mounts", "")
	b.expectCalls(strings.Repeat("sleep 1;", 30), "", "restore")
	b.expectCalls("", "", "restore")
}

func TestEnigma2InstallThatFailsLeavesTheBoxRunning(t *testing.T) {
	const resumed = "stbagent start;init 3;"
	b := newEnigma2(t)
	b.expectCalls(flashed+"sleep 1800;"+resumed, "did not reboot", upgrade)
	b.standIn("ofgwrite", "echo 'no kernel' >&2; exit 1")
	b.expectCalls(flashed+resumed, "no kernel", upgrade)

	b.must(os.Remove(b.path("tar")))
	b.write("tar", "#!/bin/sh\nexit 1\n")
	b.expectCalls(unzipped+"init 4;pidof enigma2;"+resumed, "cannot save", upgrade)
	b.standIn("unzip", `mkdir "$4"; : >"$4/root-notes.txt"`)
	b.expectCalls(unzipped, "no root file system", upgrade)
	b.put("proc/mounts", "")
	b.expectCalls("", "is not mounted", upgrade)
	b.expectOnly("media/hdd", map[string]string{"stbagent/image": "zip", "stbagent/state.json": "state"})
	b.expectSubscribersSettings()
}

func TestEnigma2EraseSparesNetworkShares(t *testing.T) {
	b := newEnigma2(t)
	b.put("proc/mounts", "nas:/a "+b.at("media/hdd/movie/my\\0402nd")+" nfs rw 0 0\n//nas/b "+b.at("media/share")+" cifs rw 0 0\n")
	spared := map[string]string{"hdd/stbagent/image": "zip", "hdd/movie/my 2nd/film.ts": "", "share/movie/film.ts": "", "share/backup/PLi-AutoBackup.tar.gz": ""}
	for name, content := range spared {
		b.put("media/"+name, content)
	}
	b.put("media/hdd/movie/local.ts", "")
	b.expectCalls("init 4;pidof enigma2;reboot ;", "", "erase ROOT/etc/enigma2 ROOT/media/hdd/movie ROOT/media/share/movie")
	b.expectOnly("media", spared)
}

func TestEnigma2Erase(t *testing.T) {
	const reset = "-f ROOT/reset-done erase ROOT/etc/enigma2 ROOT/media/hdd/movie ROOT/media/hdd/absent"
	b := newEnigma2(t)
	b.putAll(map[string]string{
		"etc/wpa_supplicant.conf":               "update_config=1\nnetwork={\n\tpsk=\"secret\"\n}\n",
		"usr/share/enigma2/defaults/lamedb":     "factory channels",
		"usr/share/enigma2/defaults/interfaces": "factory network",
		"media/hdd/movie/film.ts":               "", "media/hdd/movie/.Trash/old.ts": "", "media/hdd/images/config/settings": "",
		"media/hdd/backup_openatv_h9/enigma2settingsbackup.tar.gz": "", "media/hdd/backup/PLi-AutoBackup.tar.gz": "",
	})
	b.expectCalls("", "root folder", "erase ROOT/etc/..")
	b.expectCalls("", "not an absolute path", "erase enigma2")
	b.expectCalls("init 4;pidof enigma2;reboot ;", "", reset)
	b.must(os.Remove(b.at("reset-done")))
	b.expectOnly("etc/enigma2", map[string]string{"lamedb": "factory channels"})
	b.expectOnly("media/hdd", map[string]string{"stbagent/image": "zip"})
	b.expectFile("etc/network/interfaces", "factory network")
	b.expectFile("etc/wpa_supplicant.conf", "update_config=1\n")
	if _, err := os.Stat(b.at("etc/wpa_supplicant.wlan0.conf")); err == nil {
		t.Error("the Wi-Fi password is still there")
	}

	b.standIn("pidof", "echo 321")
	b.expectCalls("init 4;"+strings.Repeat("pidof enigma2;sleep 1;", 59)+"pidof enigma2;init 3;", "did not stop", reset)
}

func TestEnigma2EraseFollowsNoLinkOnTheDisk(t *testing.T) {
	b := newEnigma2(t)
	b.put("usr/bin/enigma2", "program")
	b.must(os.Symlink("../../usr", b.at("media/hdd/movie")))
	b.expectCalls("init 4;pidof enigma2;reboot ;", "", "erase ROOT/etc/enigma2 ROOT/media/hdd/movie")
	b.expectFile("usr/bin/enigma2", "program")
}

func TestEnigma2WhoseDiskCannotBeErasedKeepsItsNetwork(t *testing.T) {
	b := newEnigma2(t)
	b.put("media/hdd/movie/film.ts", "")
	b.must(os.Remove(b.path("rm")))
	b.write("rm", "#!/bin/sh\ncase $2 in *.ts) exit 1 ;; esac\nexec "+reference.Program(t, "rm")+` "$@"`)
	b.expectCalls("init 4;pidof enigma2;init 3;", "cannot erase", "erase ROOT/etc/enigma2 ROOT/media/hdd/movie")
	b.expectSubscribersSettings()
}

func TestEnigma2ResetRemovesOneFile(t *testing.T) {
	b := newEnigma2(t)
	b.expectCalls("init 4;pidof enigma2;init 3;", "", "reset ROOT/etc/enigma2")
	b.expectOnly("etc/enigma2", map[string]string{"lamedb": "channels", "userbouquet.my list.tv": "bouquet", "timers.xml": "timers\n"})
	b.expectFile("etc/wpa_supplicant.wlan0.conf", "psk=secret\n")
}

func TestEnigma2WithoutADiskIsFlashedIfNoStateIsToBeHandedOver(t *testing.T) {
	b := newEnigma2(t)
	b.put("proc/mounts", "")
	b.expectCalls("", "no image", "install ROOT/absent")
	b.expectCalls(strings.Replace(flashed, "stbagent stop;", "", 1)+"sleep 1800;init 3;", "did not reboot", "install ROOT/media/hdd/stbagent/image")
}

func TestEnigma2SetsAsideABackupThatItDidNotRestore(t *testing.T) {
	const backup = "media/hdd/stbagent/settings.tar.gz"
	b := newEnigma2(t)
	b.put(backup, "damaged")
	b.expectCalls("", "", "restore")
	b.expectOnly("media/hdd/stbagent", map[string]string{"image": "zip", "settings.tar.gz.unused": "damaged"})
	b.put(backup, "on a disk that came late")
	b.expectCalls("", "", "restore")
	b.expectFile(backup+".unused", "on a disk that came late")
}

func TestEnigma2KeepsTheSubscribersBackupOverAPowerCut(t *testing.T) {
	const theirs = "backup/PLi-AutoBackup.tar.gz"
	for _, cutAt := range []string{"*.place", "*.before-upgrade", "*AutoBackup.tar.gz"} {
		for _, cut := range []string{`kill -KILL 0`, `"$mv" "$@"; kill -KILL 0`} {
			b := newEnigma2(t)
			b.put("etc/init.d/settings-restore.sh", "")
			b.put("sys/class/net/eth0/address", "")
			b.put("media/hdd/"+theirs, "theirs")
			mv := reference.Program(t, "mv")
			b.must(os.Remove(b.path("mv")))
			b.write("mv", "#!/bin/sh\nmv="+mv+"\nfor last; do :; done\ncase $last in "+cutAt+") "+cut+" ;; esac\n"+`exec "$mv" "$@"`)
			install := b.command(b.script, "-r", b.path("root"), "install", b.at("media/hdd/stbagent/image"))
			install.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // The cut ends this group alone.
			if _ = install.Run(); install.ProcessState.Exited() {
				t.Fatalf("no cut at %s", cutAt)
			}
			b.write("mv", "#!/bin/sh\nexec "+mv+` "$@"`)
			b.expectCalls("", "", "restore")
			b.expectOnly("media/hdd/backup", map[string]string{"PLi-AutoBackup.tar.gz": "theirs"})
		}
	}
}
