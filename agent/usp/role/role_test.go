package role_test

import (
	"testing"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/usp/role"
)

type recipients map[string]string

func (r *recipients) Recipient(row string) string { return (*r)[row] }

func TestWhatEachRoleMayDo(t *testing.T) {
	const own, other = role.ControllerTable + "1.", role.ControllerTable + "11."
	subscriptions := &recipients{role.SubscriptionTable + "1.": own, role.SubscriptionTable + "2.": other}
	support := &role.Role{Write: []string{"Device.Time.", "Device.WiFi.EndPoint.*.Enable"}, Operate: []string{"Device.Reboot()", "Device.IP.Diagnostics."}}
	for _, c := range []struct {
		action                  datamodel.Action
		path                    string
		full, support, readOnly bool
	}{
		{datamodel.Read, other + "EndpointID", true, true, true},
		{datamodel.Write, "Device.Time.NTPServer1", true, true, false},
		{datamodel.Write, "Device.WiFi.EndPoint.7.Enable", true, true, false},
		{datamodel.Write, "Device.WiFi.EndPoint.7.EnableAll", true, false, false},
		{datamodel.Write, "Device.IP.Diagnostics.X", true, false, false},
		{datamodel.Execute, "Device.Reboot()", true, true, false},
		{datamodel.Execute, "Device.IP.Diagnostics.IPPing()", true, true, false},
		{datamodel.Execute, "Device.LocalAgent.Request.1.Cancel()", true, true, false},
		{datamodel.Execute, "Device.FactoryReset()", true, false, false},
		{datamodel.Write, own + "ProvisioningCode", true, false, false},
		{datamodel.Write, other + "ProvisioningCode", false, false, false},
		{datamodel.Write, other + "BootParameter.", false, false, false},
		{datamodel.Execute, other + "SendOnBoardRequest()", false, false, false},
		{datamodel.Write, role.ClientTable + "1.KeepAliveTime", true, false, false},
		{datamodel.Write, role.ClientTable + "11.KeepAliveTime", false, false, false},
		{datamodel.Write, role.MTPTable + "11.Alias", false, false, false},
		{datamodel.Write, role.SubscriptionTable, true, true, true},
		{datamodel.Write, role.SubscriptionTable + "1.Enable", true, true, true},
		{datamodel.Write, role.SubscriptionTable + "2.Enable", false, false, false},
		{datamodel.Write, role.SubscriptionTable + "2.", false, false, false},
	} {
		for rules, want := range map[*role.Role]bool{nil: c.full, support: c.support, {}: c.readOnly} {
			controller := role.Controller{ID: "self::a", Path: own, Connection: 1, Role: rules, Subscriptions: subscriptions}
			if refusal := controller.Permit(c.action, c.path); (refusal == nil) != want {
				t.Errorf("%+v, action %d on %s: %v", rules, c.action, c.path, refusal)
			}
		}
	}
}
