package control

import (
	"slices"
	"testing"

	"github.com/stbagent/stbagent/agent/status"
)

func TestTheGroupLearnsOnlyWhetherAControllerIsConnected(t *testing.T) {
	s := Status{Controllers: []status.Controller{
		{ID: "self::acme", Server: "mqtts://broker.example.net:8883", Connected: true},
		{ID: "self::lab", Server: "wss://usp.example.net:443", Reason: "lookup usp.example.net: no such host"},
	}}
	hideControllers(&s)
	if want := []status.Controller{{Connected: true}, {}}; !slices.Equal(s.Controllers, want) {
		t.Errorf("the group sees %+v", s.Controllers)
	}
}
