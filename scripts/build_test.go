package scripts

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/internal/testkit/reference"
)

// useFakeCompiler puts a "go" first in PATH that prints how it was called.
func useFakeCompiler(t *testing.T) {
	t.Helper()
	reference.Program(t, "make")
	folder := t.TempDir()
	script := "#!/bin/sh\n[ \"$1\" != build ] || echo \"CGO_ENABLED=$CGO_ENABLED $*\"\n"
	if err := os.WriteFile(filepath.Join(folder, "go"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", folder+":"+os.Getenv("PATH"))
	t.Setenv("GO", "")
	t.Setenv("MAKEFLAGS", "") // It holds the variables of the make that runs this test.
}

// The ways to build the agent, as shell commands that take OMIT as $1. The last
// two run a recipe's own build step, with the variables that its build system sets,
// but without the notices, which need a real program.
const (
	makeDist  = `make -s --no-print-directory -C .. OMIT="$1" dist/linux-armv7/stbagent`
	buildroot = `make -s --no-print-directory -C .. -f scripts/buildroot/package/stbagent/stbagent.mk \
		--eval 'qstrip = $(subst ",,$1)' --eval 'compile: ; $(subst notices.sh,version.sh >/dev/null,$(STBAGENT_BUILD_CMDS))' \
		BR2_EXTERNAL_STBAGENT_PATH="$PWD/buildroot" \
		HOST_GO_TARGET_ENV=CGO_ENABLED=1 GO_BIN=go PARALLEL_JOBS=2 BR2_PACKAGE_STBAGENT_OMIT="\"$1\"" compile`
	yocto = `S=$(mktemp -d); trap 'rm -r "$S"' EXIT; mkdir "$S/src"; ln -s "$PWD/.." "$S/src/stbagent"
		B=$S GO_IMPORT=stbagent GO=go STBAGENT_OMIT=$1
		eval "$(sed -n '/notices.sh/d; /^do_compile() {/,/^}/p' yocto/recipes-connectivity/stbagent/stbagent_git.bb)"
		do_compile 2>/dev/null`
)

func TestRecipesBuildWithTheFlagsOfMakeDist(t *testing.T) {
	useFakeCompiler(t)
	// These flags do not change the code.
	incidental := regexp.MustCompile(` -o \S+| -modcacherw| -p \d+| -X \S+\.stamp=\S*`)
	for _, omit := range []string{"", "mqttstatus diagnostics", "all"} {
		want := incidental.ReplaceAllString(mustRun(t, makeDist, omit), "")
		if !strings.HasPrefix(want, "CGO_ENABLED=0 build -gcflags=all=-l -gcflags=runtime= ") {
			t.Fatalf("make dist ran: %s", want)
		}
		for name, recipe := range map[string]string{"Buildroot": buildroot, "Yocto": yocto} {
			if got := incidental.ReplaceAllString(mustRun(t, recipe, omit), ""); got != want {
				t.Errorf("without %q, %s ran\n%sand make dist ran\n%s", omit, name, got, want)
			}
		}
	}
}

func TestOmitBecomesTags(t *testing.T) {
	useFakeCompiler(t)
	for omit, want := range map[string]string{
		"":                       " -tags nethttpomithttp2 ",
		"diagnostics mqttstatus": " -tags nethttpomithttp2,omit_mqttstatus,omit_diagnostics ",
		"all":                    ",omit_mqttstatus,omit_bulkdata,omit_diagnostics,omit_modules,omit_simulator",
	} {
		if got := mustRun(t, makeDist, omit); !strings.Contains(got, want) {
			t.Errorf("OMIT=%q: want %q in %s", omit, want, got)
		}
	}
}

func TestOmitRefusesAnUnknownFeature(t *testing.T) {
	useFakeCompiler(t)
	for _, goal := range []string{"build", "dist", "size", "test"} {
		output, err := run(t, `make -s -C .. OMIT="all mqtt" "$1"`, goal)
		if err == nil || !strings.Contains(output, "no feature 'mqtt'") || strings.Contains(output, "CGO_ENABLED") {
			t.Errorf("make %s: %v, %s", goal, err, output)
		}
	}
}
