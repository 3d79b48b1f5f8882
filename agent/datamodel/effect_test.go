package datamodel_test

import (
	"context"
	"testing"

	dm "github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/state"
)

func TestNetworkSettingsAndHooks(t *testing.T) {
	apply := func(context.Context, []dm.Change) error { return nil }
	m := dm.New(state.InMemory(), func(device *dm.Object) {
		device.Setting("Plain", dm.Spec{}, "", nil)
		device.Setting("VLAN", dm.Spec{Network: true}, "", nil)
		device.Setting("Hooked", dm.Spec{}, "", &dm.Writer{Apply: apply})
		device.Setting("Volatile", dm.Spec{}, "", &dm.Writer{Apply: apply, Volatile: true})
		device.Object("IP", func(ip *dm.Object) {
			ip.Setting("IPv6Enable", dm.Spec{}, "", nil)
			ip.Object("Diagnostics", func(o *dm.Object) { o.Setting("Host", dm.Spec{}, "", nil) })
		})
	})
	for path, want := range map[string]struct{ network, hook bool }{
		"Device.Plain":               {},
		"Device.VLAN":                {network: true},
		"Device.Hooked":              {hook: true},
		"Device.Volatile":            {},
		"Device.IP.IPv6Enable":       {network: true},
		"Device.IP.Diagnostics.Host": {},
	} {
		var param dm.Param
		err := m.Describe(t.Context(), []string{path}, func(p *dm.Param) { param = *p })
		if err != nil || param.IsNetworkSetting() != want.network || param.HasHook() != want.hook {
			t.Errorf("%s is %+v, %v", path, param, err)
		}
		nodes, err := m.Schema(t.Context(), path)
		if err != nil || nodes[0].IsNetworkSetting() != want.network || nodes[0].HasHook != want.hook {
			t.Errorf("%s has the schema %+v, %v", path, nodes, err)
		}
	}
}
