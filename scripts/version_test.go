package scripts

import (
	"os"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/internal/testkit/reference"
)

func TestVersionIsNeverAnotherProjects(t *testing.T) {
	reference.Program(t, "git")
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	// In an archive of this project, the script's placeholders have been filled in.
	printed := mustRun(t, `set -e
		mkdir -p "$1/ours/scripts" "$1/ours/copied/scripts" "$1/ours/archived"
		cp ../.gitattributes "$1/ours"
		sed "s/^tag=.*/tag='\$Format:%(describe:tags)\$' commit=/" version.sh >"$1/ours/scripts/version.sh"
		cd "$1/ours"
		git init -q
		git add -A
		git -c user.name=test -c user.email=test@example.com commit -q -m Release
		git tag v1
		git archive HEAD | tar -C archived -x
		cp scripts/version.sh copied/scripts
		git tag -d v1 >/dev/null
		git tag v2
		for sources in . archived copied; do sh $sources/scripts/version.sh; done`, t.TempDir())
	if got := strings.Join(strings.Fields(printed), " "); got != "v2 v1 unreleased" {
		t.Errorf("a clone, and an archive and a copy inside it, have the versions %s", got)
	}
}
