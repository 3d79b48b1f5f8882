package hooks

import (
	"os"
	"testing"
)

func TestWipe(t *testing.T) {
	const wipe = "-k ROOT/data/stbagent/ -k ROOT/data/vendor/keys -d ROOT/factory -f ROOT/data/stbagent/done ROOT/data"
	b := newBoxBench(t, "wipe.sh", "data")
	b.putAll(map[string]string{
		"data/stbagent/state.json": "state", "data/vendor/keys/drm": "key", "elsewhere/file": "mine", "factory/etc/TZ": "UTC0",
		"data/vendor/history": "", "data/stbagent-notes": "", "data/.cache/a b": "", "data/..pin": "", "data/-rf": "", "data/etc/TZ": "CET-1",
	})
	b.must(os.Symlink("../elsewhere", b.at("data/link")))
	b.expectCalls("reboot -f;", "", wipe)
	b.expectOnly("data", map[string]string{"stbagent/state.json": "state", "stbagent/done": "", "vendor/keys/drm": "key", "etc/TZ": "UTC0"})

	b.expectCalls("", "root folder", "ROOT")
	b.expectCalls("", "is not mounted", "ROOT/elsewhere")
	b.expectFile("elsewhere/file", "mine")

	b.must(os.Remove(b.path("rm")))
	b.write("rm", "#!/bin/sh\nexit 1\n")
	b.must(os.Remove(b.at("data/stbagent/done")))
	b.expectCalls("", "cannot erase", wipe)
	b.expectOnly("data/stbagent", map[string]string{"state.json": "state"})
}
