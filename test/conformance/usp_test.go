package conformance_test

import (
	"errors"
	"testing"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/agent/usp"
	"github.com/stbagent/stbagent/agent/usp/role"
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

// knownUSPMismatches has the problems that Check finds and that are meant.
func knownUSPMismatches() []string {
	return []string{
		// A login that is left out is taken as empty, as for a server that needs none.
		"the input Username is optional and has no default, but the standard says mandatory",
		"the input Password is optional and has no default, but the standard says mandatory",
		// The services that CWMP uses too refuse these, so the commands do not.
		`the input CheckSumAlgorithm accepts "no such choice" (14 characters), which the standard forbids`,
		`the input UUID accepts "no such choice" (14 characters), which the standard forbids`,
	}
}

func TestTheAgentConformsAsUSP(t *testing.T) {
	root, service := conformance.Load(t, conformance.Device2USP), conformance.Load(t, conformance.STBServiceUSP)
	inOwnNetwork(t, func() {
		a := simulatedAgent(t, objects.Device2, withControllers(t))
		m := a.Model()
		addRows(t, m, role.ControllerTable)
		subscriber := m.As(role.Controller{ID: "self::broker", Path: datamodel.RowPath(role.ControllerTable, 1)})
		if _, err := subscriber.AddRow(t.Context(), role.SubscriptionTable); err != nil {
			t.Fatal(err)
		}
		root.ExpectMatch(t, m, knownUSPMismatches()...)
		service.ExpectMatch(t, m)
		root.ExpectComplete(t, m, "Baseline:4", "Firmware:1", "MQTTAgent:1", "MQTTController:2", "IPInterface:2")
		// Upload:1 is left out, since it lists the input TestFileLength among the outputs.
		root.ExpectClaimable(t, m, "LocalAgent:1", "Controllers:1", "Reboot:1", "WebSocketController:1", "VendorLogFiles:1",
			"MemoryStatus:1", "ProcessStatus:1", "TempStatus:1", "IPPing:1", "TraceRoute:1", "Download:1", "NSLookupDiag:1", "BulkDataColl:1", "BulkDataReports:1")
		root.ExpectClaimable(t, subscriber, "Subscriptions:1")

		claimEverything(t, a)
		root.ExpectMatch(t, m, knownUSPMismatches()...)
		service.ExpectMatch(t, m)
		root.ExpectClaimable(t, m, "Time:2", "EthernetInterface:2")
		service.ExpectClaimable(t, m, "Baseline:2", "DigitalOutput:3", "CA:1", "DRM:1", "BasicPerfMon:1", "VideoPerfMon:1", "AudioPerfMon:1")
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
