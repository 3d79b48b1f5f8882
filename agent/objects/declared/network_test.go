package declared

import (
	"strings"
	"testing"

	"github.com/stbagent/stbagent/platform"
)

func TestNetworkNeedsSomethingToApplyIt(t *testing.T) {
	const name = "Device.X_00AB12_Link.VLAN"
	for complaint, config := range map[string]Config{
		"network needs a writable": {Parameters: []Parameter{{Name: name, Writable: true, Network: true}}},
		"network needs apply": {
			Parameters: []Parameter{{Name: name}},
			Objects:    []Object{{Name: "Device.X_00AB12_Link.", Command: platform.Command{"read"}, Network: true}},
		},
	} {
		if err := config.Validate(); err == nil || !strings.Contains(err.Error(), complaint) {
			t.Errorf("got %v, want %q", err, complaint)
		}
	}
}
