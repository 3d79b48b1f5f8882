package e2e

import (
	"testing"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/reference"
)

const (
	aliasMode   = server + "InstanceMode"
	aliasCreate = server + "AutoCreateInstances"
	nameServers = "Device.DNS.Client.Server."

	// The release has no key "alias", but takes this way to give a table one.
	slotsWithAlias = "vendor: {objects: [{name: '" + slots + "', max_rows: 4}], parameters: [" +
		"{name: '" + slots + "{i}.Text', writable: true}, {name: '" + slots + "{i}.Alias', writable: true}]}"
)

func TestStblabAddressesRowsByAlias(t *testing.T) {
	acs := startBenchACS(t)
	b := newBox(t, acs.url, slotsWithAlias, "connection_request: {listen: '127.0.0.1:0', password: factory}")
	writeFile(t, b.path("root/etc/resolv.conf"), "nameserver 192.0.2.1\nnameserver 192.0.2.2\n")
	b.start()
	b.awaitLog(`msg=session events="0 BOOTSTRAP`, 1)

	acs.expect("done", "set", nameServers+"[cpe-192-0-2-2].Alias=backup", aliasMode+"=InstanceAlias", aliasCreate+"=true")
	acs.expect("1", "add", slots+"[first].")
	acs.expect("fault 9005", "add", slots+"[first].")
	acs.expect("done", "set", slots+"[second one].Text=b")
	acs.expect("done", "notify", slots+"[second one].Text", "--level", "passive")
	acs.expect("done", "delete", slots+"[first].")

	writeFile(t, b.path("root/etc/resolv.conf"), "nameserver 192.0.2.2\n")
	b.reboot()
	b.awaitLog(`msg=session events="1 BOOT`, 1)
	acs.expect(nameServers+"[backup].DNSServer = 192.0.2.2\n", "get", nameServers)
	acs.expect(slots+"[second one].Text notify=passive", "attributes", slots)
	acs.expect(slots+"[second one].", "names", slots, "--next-level")
	expectParts(t, "stbagent get", b.mustCLI("get", nameServers+"[backup].DNSServer"), nameServers+"1.DNSServer=192.0.2.2")
}

// The release knows neither parameter, so it cannot end alias mode for the new ACS.
func TestAliasesOutlastARollback(t *testing.T) {
	t.Parallel()
	released, current := releasedProgram(t, "stbagent"), program(t, "stbagent")
	acs, url := startACS(t)
	b := newBox(t, url, slotsWithAlias)
	writeFile(t, b.path("root/etc/resolv.conf"), "nameserver 192.0.2.1\n")
	sessions := 0
	next := func() (replies []soap.Message, envelopes [][]byte) {
		session := acs.Next(t)
		must(t, session.Err)
		sessions++
		b.awaitLog("msg=session", sessions)
		return session.Replies, session.Envelopes
	}
	boot := func(binary string, requests ...soap.Message) ([]soap.Message, [][]byte) {
		acs.Queue(requests...)
		b.command = []string{binary}
		b.reboot()
		return next()
	}
	_, envelopes := boot(current, setValues(aliasMode, "InstanceAlias", aliasCreate, "true", nameServers+"1.Alias", "main"),
		setValues(slots+"[a].Text", "kept", slots+"[b].Text", "deleted"), getValues("Device."), &soap.GetParameterNames{ParameterPath: "Device."},
		&soap.GetParameterAttributes{ParameterNames: []string{slots}}, setValues(slots+"[a].Alias", "b"))
	b.stop()

	replies, _ := boot(released, &soap.DeleteObject{ObjectName: slots + "2."}, &soap.AddObject{ObjectName: slots}, getValues(slots+"1."))
	expectEqual(t, "the release's row", valuesIn(replies[2]), map[string]string{slots + "1.Text": "kept", slots + "1.Alias": "a"})
	b.stop()
	replies, _ = boot(current, getValues(slots+"*.Alias", nameServers+"*.Alias"))
	expectEqual(t, "the aliases", valuesIn(replies[0]), map[string]string{
		slots + "[a].Alias": "a", slots + "[cpe-3].Alias": "cpe-3", nameServers + "[main].Alias": "main",
	})
	b.stop()

	boot(released, setValues(server+"URL", url+"?moved"))
	next()
	b.stop()
	replies, _ = boot(current, getValues(aliasMode))
	expectEqual(t, "the mode", valuesIn(replies[0]), map[string]string{aliasMode: "InstanceNumber"})
	reference.ValidateEnvelopes(t, envelopes...)
}
