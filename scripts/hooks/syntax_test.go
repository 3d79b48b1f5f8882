package hooks

import (
	"embed"
	"os/exec"
	"testing"
)

// Go's test cache does not see what a shell reads. Embedding the scripts makes
// a change to one of them run this package's tests again.
//
//go:embed *.sh
var hookScripts embed.FS

func TestEveryScriptParses(t *testing.T) {
	scripts, err := hookScripts.ReadDir(".")
	if err != nil {
		t.Fatal(err)
	}
	for _, script := range scripts {
		if output, err := exec.Command("/bin/sh", "-n", script.Name()).CombinedOutput(); err != nil {
			t.Errorf("%s: %v: %s", script.Name(), err, output)
		}
	}
}
