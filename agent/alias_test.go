package agent_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects/declared"
	"github.com/stbagent/stbagent/cwmpclient/soap"
)

const (
	instanceMode = server + "InstanceMode"
	autoCreate   = server + "AutoCreateInstances"
)

// listed puts a reply's list, or else its outcome, on one line without the root's name.
func listed(reply soap.Message) string {
	var entries []string
	switch reply := reply.(type) {
	case *soap.GetParameterValuesResponse:
		for _, p := range reply.ParameterList {
			entries = append(entries, p.Name+"="+p.Value)
		}
	case *soap.GetParameterNamesResponse:
		for _, p := range reply.ParameterList {
			entries = append(entries, p.Name)
		}
	case *soap.GetParameterAttributesResponse:
		for _, p := range reply.ParameterList {
			entries = append(entries, fmt.Sprint(p.Name, "=", p.Notification))
		}
	default:
		return outcome(reply)
	}
	return strings.ReplaceAll(strings.Join(entries, " "), "Device.", "")
}

func valuesAt(paths ...string) soap.Message { return &soap.GetParameterValues{ParameterNames: paths} }

type aliasStep struct {
	request soap.Message
	want    string
}

func (r *rig) expectSteps(steps []aliasStep) {
	r.t.Helper()
	var requests []soap.Message
	for _, step := range steps {
		requests = append(requests, step.request)
	}
	for i, reply := range r.call(requests...) {
		if got := listed(reply); got != steps[i].want {
			r.t.Errorf("%+v: got %q, want %q", steps[i].request, got, steps[i].want)
		}
	}
}

func TestEveryRPCTakesAliases(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		const ip, profile = "Device.IP.Interface.", "Device.BulkData.Profile."
		if value, _ := r.register().Value(server + "AliasBasedAddressing"); value != "true" {
			t.Errorf("the Inform says %q", value)
		}
		r.expectSteps([]aliasStep{
			{set(ip+"[cpe-eth0].Alias", "wan"), "ok"},
			{valuesAt(ip+"[wan].LowerLayers", ip+"[wan].IPv4Address.*.Alias"), "IP.Interface.[wan].LowerLayers=Ethernet.Link.1 IP.Interface.[wan].IPv4Address.1.Alias=cpe-1"},
			{valuesAt("Device.InterfaceStack.1.HigherAlias", "Device.InterfaceStack.1.LowerAlias"), "InterfaceStack.1.HigherAlias=wan InterfaceStack.1.LowerAlias=cpe-eth0"},
			{valuesAt(ip + "[cpe-eth0].Name"), "9005"},
			{notifyAt(1, ip+"[wan].Name"), "ok"},
			{notifyAt(1, ip+"[lan].Name"), "9005"},
			{&soap.AddObject{ObjectName: profile + "[daily]."}, "ok"},
			{&soap.AddObject{ObjectName: profile + "[daily]."}, "9005"},
			{&soap.AddObject{ObjectName: profile + "[daily].Parameter.[p]."}, "9005"},
			{set(profile+"[hourly].Name", "h"), "9003 9005"},
			{set(instanceMode, "InstanceAlias", autoCreate, "true"), "ok"},
			{set(profile+"[hourly].Name", "h"), "ok"},
			{set(profile+"[weekly].ReportingInterval", "1"), "9003 9007"},
			{&soap.GetParameterNames{ParameterPath: profile, NextLevel: true}, "BulkData.Profile.[daily]. BulkData.Profile.[hourly]."},
			{&soap.DeleteObject{ObjectName: profile + "[daily]."}, "ok"},
			{&soap.DeleteObject{ObjectName: profile + "[daily]."}, "9005"},
		})
		r.powerCut()
		r.next("1 BOOT")
		r.expectSteps([]aliasStep{
			{valuesAt(ip+"1.LowerLayers", profile+"*.Name"), "BulkData.Profile.[hourly].Name=h IP.Interface.1.LowerLayers=Ethernet.Link.[cpe-eth0]"},
			{&soap.GetParameterAttributes{ParameterNames: []string{ip + "[wan].Name"}}, "IP.Interface.[wan].Name=1"},
		})
		writes := r.written()
		r.call(valuesAt("Device."))
		if r.written() != writes {
			t.Error("a read of the whole tree wrote to the flash")
		}
	})
}

func TestNotificationsFollowInstanceMode(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		const profile = "Device.BulkData.Profile."
		r.register(set(instanceMode, "InstanceAlias", autoCreate, "true"), notifyAt(2, "Device.BulkData."),
			set(profile+"[a].Name", "one", profile+"[b].Name", "two"), notifyAt(2, profile+"[b].Name"), set(profile+"[b].Alias", "c"))
		r.quiet(time.Hour)
		r.setLocally(profile+"[c].Name", "local")
		if value, _ := r.next("4 VALUE CHANGE").Value(profile + "[c].Name"); value != "local" {
			t.Errorf("the Inform has %q under the alias", value)
		}
	})
}

func TestASetThatCreatesARowIsNoNewsToTheACS(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		const profile, code = "Device.BulkData.Profile.", info + "ProvisioningCode"
		r.register(set(instanceMode, "InstanceAlias", autoCreate, "true"), set(profile+"[a].Name", "one"), notifyAt(2, profile+"[a].Name"))
		r.expectSteps([]aliasStep{{set(profile+"[a].Name", "changed", code, "changed", profile+"[b].Name", "two"), "ok"}})
		r.call() // A VALUE CHANGE would come before this session.
	})
}

func TestBootstrapEndsAliasMode(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		first := r.config.ACS.URL
		r.register(set(instanceMode, "InstanceAlias"), set(server+"URL", first+"?second"))
		r.next("0 BOOTSTRAP")
		r.expectSteps([]aliasStep{
			{valuesAt(instanceMode), "ManagementServer.InstanceMode=InstanceNumber"},
			{set(instanceMode, "InstanceAlias"), "ok"},
		})
	})
}

func TestDeclaredTablesHaveAliases(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		const hosts, vendor = "Device.Hosts.Host.", "Device.X_00AB12_"
		r.config.Vendor.Parameters = []declared.Parameter{
			{Name: hosts + "{i}.PhysAddress", Published: true},
			{Name: hosts + "{i}.Layer3Interface", Published: true, Reference: true},
			{Name: "Device.Users.User.1.Username", Value: new("admin")},
			{Name: "Device.Results.Row.1.Text", Value: new("a")},
			{Name: "Device.WiFi.Radio.7.Name", Value: new("second")},
			{Name: "Device.DeviceInfo.TemperatureStatus.TemperatureSensor.1.Alias", Value: new("soc")},
			{Name: vendor + "Timer.{i}.Name", Writable: true},
			{Name: vendor + "List.{i}.Alias", Writable: true},
			{Name: vendor + "Card.{i}.Alias", Published: true},
			{Name: vendor + "Log.{i}.Text", Published: true},
		}
		r.config.Vendor.Objects = []declared.Object{
			{Name: hosts, Alias: "PhysAddress"}, {Name: "Device.Results.Row.", Alias: "none"},
			{Name: vendor + "Timer.", MaxRows: 1, Alias: "number"}, {Name: vendor + "List.", MaxRows: 2},
		}
		publish := func(pairs ...string) {
			var changes []datamodel.Change
			for _, p := range set(pairs...).ParameterList {
				changes = append(changes, datamodel.Change{Path: p.Name, Value: p.Value})
			}
			_, err := r.External().Publish(t.Context(), r.Model(), changes)
			r.must(err)
		}
		r.register(set(instanceMode, "InstanceAlias", autoCreate, "true"))
		publish(hosts+"1.PhysAddress", "02:01", hosts+"1.Layer3Interface", "Device.IP.Interface.1", vendor+"Card.1.Alias", "slot", vendor+"Log.1.Text", "t")
		r.expectSteps([]aliasStep{
			{set(hosts+"[cpe-02-01].Alias", "tv", "Device.Users.User.[cpe-1].Alias", "root"), "ok"},
			{set("Device.WiFi.Radio.[cpe-7].Alias", "r7", "Device.WiFi.Radio.[cpe-wlan0].Alias", "r0"), "ok"},
			{valuesAt("Device.WiFi.Radio.*.Name"), "WiFi.Radio.[r0].Name=wlan0 WiFi.Radio.[r7].Name=second"},
			{valuesAt(hosts + "[tv].Layer3Interface"), "Hosts.Host.[tv].Layer3Interface=IP.Interface.[cpe-eth0]"},
			{valuesAt("Device.Results.Row.", vendor+"Card.", vendor+"Log."), "Results.Row.1.Text=a X_00AB12_Card.[slot].Alias=slot X_00AB12_Log.1.Text=t"},
			{valuesAt(info + "TemperatureStatus.TemperatureSensor.[soc].Enable"), "DeviceInfo.TemperatureStatus.TemperatureSensor.[soc].Enable=true"},
			{set(vendor+"Timer.[news].Name", "n"), "ok"},
			{set(vendor+"Timer.[film].Name", "n"), "9004"},
			{&soap.AddObject{ObjectName: vendor + "List."}, "ok"},
			{&soap.AddObject{ObjectName: vendor + "List.[mine]."}, "ok"},
			{valuesAt(vendor + "List."), "X_00AB12_List.[cpe-1].Alias=cpe-1 X_00AB12_List.[mine].Alias=mine"},
		})
		r.powerCut()
		r.next("1 BOOT")
		publish(hosts+"1.PhysAddress", "02:02", hosts+"2.PhysAddress", "02:01")
		r.expectSteps([]aliasStep{
			{valuesAt(hosts+"*.PhysAddress", "Device.Users.User.[root].Username"), "Hosts.Host.[cpe-02-02].PhysAddress=02:02 Hosts.Host.[tv].PhysAddress=02:01 Users.User.[root].Username=admin"},
		})
	})
}

func TestTheInterfaceStackShowsAnAliasThatAPortDeclares(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		r.config.Vendor.Parameters = []declared.Parameter{{Name: "Device.WiFi.Radio.101.Alias", Value: new("dongle")}}
		r.register()
		r.expectSteps([]aliasStep{{valuesAt("Device.InterfaceStack.2010000101.LowerAlias"), "InterfaceStack.2010000101.LowerAlias=dongle"}})
	})
}
