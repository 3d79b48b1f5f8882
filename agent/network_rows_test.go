package agent_test

import (
	"testing"
	"testing/synctest"

	"github.com/stbagent/stbagent/agent/objects/declared"
	"github.com/stbagent/stbagent/platform"
)

func TestANetworkSettingInAnAutoCreatedRowIsOnTrial(t *testing.T) {
	const table = "Device.X_00AB12_Resolver."
	onHomeNetwork(t, func(t *testing.T, h *homeNetwork) {
		h.stop()
		h.config.Vendor.Objects = []declared.Object{{Name: table, MaxRows: 1, Alias: "number", Apply: platform.Command{"dns"}, Network: true}}
		h.config.Vendor.Parameters = []declared.Parameter{
			{Name: table + "{i}.Address", Value: new("192.0.2.1"), Writable: true},
			{Name: table + "{i}.Key", Secret: true, Writable: true},
		}
		h.start()
		synctest.Wait()
		h.expectSteps([]aliasStep{
			{set(autoCreate, "true"), "ok"},
			{set(table+"[tv].Key", "k"), "9003 9002"},
			{set(table+"[tv].Address", "192.0.2.99"), "ok"},
		})
		if t.Failed() {
			return
		}
		h.awaitUndone("")
		h.expectValue(table+"[tv].Address", "192.0.2.1")
		h.expectCalls("dns 1.Address=192.0.2.99", "dns 1.Address=192.0.2.1")
	})
}
