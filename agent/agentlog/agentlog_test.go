package agentlog

import (
	"strings"
	"testing"

	"github.com/stbagent/stbagent/agent/datamodel"
)

func TestTailHoldsTheLastWholeLines(t *testing.T) {
	fits := strings.Repeat(strings.Repeat("x", 1023)+"\n", MaxTail/1024)
	for lines, want := range map[string]string{"": "", fits: fits, "old\n" + fits: fits, fits + "new\n": fits[1024:] + "new\n"} {
		if got := tail([]byte(lines)); got != want {
			t.Errorf("of %d bytes: got %d, want %d", len(lines), len(got), len(want))
		}
	}
}

func TestTheControlGroupMayNotUseTheLog(t *testing.T) {
	for _, action := range []datamodel.Action{datamodel.Read, datamodel.Write} {
		if datamodel.ControlGroup.Permit(action, "Device.X_00AB12_AgentLog.Tail") == nil {
			t.Errorf("action %d is permitted", action)
		}
	}
}
