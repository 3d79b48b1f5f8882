package agent_test

import (
	"strings"
	"testing"

	"github.com/stbagent/stbagent/agent/cwmp/management"
)

func TestFirstInformWaitsForNoWrite(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.config.Device.Serial = "SN1" // One that is detected is stored before the ACS learns it.
		var written []string
		r.onWrite = func() { written = append(written, string(r.flash)) }
		url, _ := r.register().Value(management.ConnectionRequestURLPath)
		r.powerCut()
		if again, _ := r.next("1 BOOT").Value(management.ConnectionRequestURLPath); again != url {
			t.Errorf("the URL was %q, and is %q after a power cut", url, again)
		}
		if !strings.Contains(written[0], `"registered"`) {
			t.Errorf("written before the Inform was answered: %s", written[0])
		}
	})
}
