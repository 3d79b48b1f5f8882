package hooks

import (
	"os"
	"strings"
	"testing"
)

func TestWipe(t *testing.T) {
	const wipe = "-k ROOT/data/stbagent/ -k ROOT/data/vendor/keys -d ROOT/factory -f ROOT/data/stbagent/done ROOT/data"
	b := newBoxBench(t, "wipe.sh", "data")
	b.putAll(map[string]string{
		"data/stbagent/state.json": "state", "data/vendor/keys/drm": "key", "elsewhere/file": "mine", "factory/etc/TZ": "UTC0",
		"data/vendor/history": "", "data/stbagent-notes": "", "data/.cache/a b": "", "data/..pin": "", "data/-rf": "", "data/etc/TZ": "CET-1",
		"etc/wpa_supplicant.conf": "ap_scan=1\nnetwork={\n\tpsk=\"secret\"\n}\n", "etc/wpa_supplicant.conf.saved": "", "etc/stbagent/name-servers": "192.0.2.7",
	})
	b.must(os.Symlink("../elsewhere", b.at("data/link")))
	b.expectCalls("reboot -f;", "", wipe)
	b.expectOnly("data", map[string]string{"stbagent/state.json": "state", "stbagent/done": "", "vendor/keys/drm": "key", "etc/TZ": "UTC0"})
	b.expectOnly("etc", map[string]string{"wpa_supplicant.conf": "ap_scan=1\n"})

	b.expectCalls("", "root folder", "ROOT")
	b.expectCalls("", "is not mounted", "ROOT/elsewhere")
	b.expectFile("elsewhere/file", "mine")

	b.must(os.Remove(b.path("rm")))
	b.write("rm", "#!/bin/sh\nexit 1\n")
	b.must(os.Remove(b.at("data/stbagent/done")))
	b.expectCalls("", "cannot erase", wipe)
	b.expectOnly("data/stbagent", map[string]string{"state.json": "state"})
}

func TestWipeKeepsAPathHoweverItIsSpelled(t *testing.T) {
	for _, kept := range []string{
		"ROOT/data/my vendor/keys//", "ROOT//data/./my vendor/keys", "ROOT/data/my vendor/../my vendor/keys",
		"ROOT/link/my vendor/keys", "ROOT/data/second/keys", "ROOT/data/second/keys/drm",
	} {
		b := newBoxBench(t, "wipe.sh", "data")
		b.putAll(map[string]string{"data/my vendor/keys/drm": "key", "data/my vendor/history": ""})
		for link, target := range map[string]string{"link": "data", "data/first": "my vendor", "data/second": "first"} {
			b.must(os.Symlink(target, b.at(link)))
		}
		path := strings.Replace(kept, "ROOT", b.path("root"), 1)
		b.expect("reboot -f;", "", b.script, "-r", b.path("root"), "-k", path, b.at("link")+"//")
		b.expectOnly("data/my vendor", map[string]string{"keys/drm": "key"})
		if _, err := os.Stat(path); err != nil {
			t.Error(err)
		}
	}
}

func TestWipeErasesNothingAfterAWrongArgument(t *testing.T) {
	b := newBoxBench(t, "wipe.sh", "data")
	b.put("data/keys", "key")
	b.expectCalls("", "not an absolute path", "-k keys ROOT/data")
	b.expectCalls("", "both to be kept", "-k ROOT/data/ ROOT/data")
	b.expectCalls("", "is not mounted", "ROOT/data ROOT/absent")
	b.expect("", "not an absolute path", b.script, "-r", b.path("root"), "")
	b.expectFile("data/keys", "key")
}

func TestWipeEntersOnlyTheMountsThatItIsGiven(t *testing.T) {
	b := newBoxBench(t, "wipe.sh", "data")
	mounts := "a ROOT/data ext4\nb ROOT/data/mnt/nas\\0402 nfs\nc ROOT/data/keys ubifs\nd ROOT/data/my\\040disk ext4\n"
	b.put("proc/mounts", strings.ReplaceAll(mounts, "ROOT", b.path("root")))
	b.putAll(map[string]string{"data/mnt/nas 2/film": "", "data/mnt/list": "", "data/keys/drm": "", "data/my disk/recording": ""})
	b.expect("reboot -f;", "", b.script, "-r", b.path("root"), b.at("data"), b.at("data/my disk"))
	b.expectOnly("data", map[string]string{"mnt/nas 2/film": "", "keys/drm": ""})
}
