package conformance_test

import (
	"errors"
	"testing"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/agent/usp"
	"github.com/stbagent/stbagent/test/conformance"
)

// withControllers is the USP feature with a controller on each transport.
func withControllers(t *testing.T) feature.Constructor {
	t.Helper()
	byMQTT, byWebSocket := usp.Controller{ID: "self::broker", Topic: "usp/controller"}, usp.Controller{ID: "self::socket"}
	err := errors.Join(byMQTT.MQTT.UnmarshalText([]byte("mqtt://"+ownAddress)), byWebSocket.WebSocket.UnmarshalText([]byte("ws://"+ownAddress+"/usp")))
	if err != nil {
		t.Fatal(err)
	}
	return usp.New(&usp.Config{Controllers: []usp.Controller{byMQTT, byWebSocket}})
}

func TestTheAgentConformsAsUSP(t *testing.T) {
	root, service := conformance.Load(t, conformance.Device2USP), conformance.Load(t, conformance.STBServiceUSP)
	inOwnNetwork(t, func() {
		a := simulatedAgent(t, objects.Device2, withControllers(t))
		m := a.Model()
		root.ExpectMatch(t, m)
		service.ExpectMatch(t, m)

		claimEverything(t, a)
		root.ExpectMatch(t, m)
		service.ExpectMatch(t, m)
	})
}

func TestUSPLeavesTheTreeOfTheACSAsItIs(t *testing.T) {
	inOwnNetwork(t, func() {
		alone := namesOf(t, simulatedAgent(t, objects.Device2), datamodel.CWMP)
		for path := range namesOf(t, simulatedAgent(t, objects.Device2, withControllers(t)), datamodel.CWMP) {
			if !alone[path] {
				t.Errorf("the ACS sees %s", path)
			}
			delete(alone, path)
		}
		if len(alone) > 0 {
			t.Errorf("the ACS has lost %v", alone)
		}
	})
}

// namesOf lists the objects and parameters that a protocol can come to see.
func namesOf(t *testing.T, a *agent.Agent, protocol datamodel.Protocol) map[string]bool {
	t.Helper()
	names := map[string]bool{}
	for _, node := range schemaOf(t, a, protocol) {
		if node.Kind != datamodel.CommandKind && node.Kind != datamodel.EventKind {
			names[node.Path] = true
		}
	}
	return names
}

func schemaOf(t *testing.T, a *agent.Agent, protocol datamodel.Protocol) []datamodel.Node {
	t.Helper()
	nodes, err := a.Model().For(protocol).Schema(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	return nodes
}
