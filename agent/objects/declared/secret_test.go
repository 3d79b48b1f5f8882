package declared_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/agent/objects/declared"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/hook"
)

func TestCommandThatServesASecretIsNeverQuoted(t *testing.T) {
	tell := platform.Command{"sh", "-c", "echo PIN=hunter2 >&2; exit 3"}
	r := newRigOn(t, state.InMemory(), hook.Exec{}, declared.Config{
		Objects:    objects{{Name: x, Command: tell, Apply: tell}},
		Parameters: parameters{{Name: x + "Name", Writable: true}, {Name: x + "PIN", Writable: true, Secret: true}},
	})
	_, readErr := r.get("Name")
	writeErr := r.trySet("Name=a")
	expectError(t, readErr, "exit status 3")
	expectError(t, writeErr, "exit status 3")
	if said := fmt.Sprint(readErr, writeErr, r.log.String()); strings.Contains(said, "hunter2") {
		t.Errorf("a secret got into %q", said)
	}
}
