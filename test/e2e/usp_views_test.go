//go:build !omit_usp && !omit_simulator

package e2e

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/usp/wire"
	"github.com/stbagent/stbagent/lab/usptest"
)

func TestEachManagerSeesItsOwnTree(t *testing.T) {
	t.Parallel()
	const interval, endpointID = server + "PeriodicInformInterval", "Device.LocalAgent.EndpointID"
	acs, url := startACS(t)
	c := usptest.Start(t, new(net.ListenConfig).Listen, "127.0.0.1:0")
	b := newBox(t, url, "platform: {kind: sim}", fmt.Sprintf("usp: {controllers: [{id: %q, websocket: %q}]}", usptest.ID, c.URL),
		"vendor: {parameters: [{name: "+server+"X_00AB12_Region, value: north}]}")
	acs.Queue(&soap.GetParameterNames{}, &soap.GetParameterValues{ParameterNames: []string{endpointID}})
	b.start()

	replies := acs.Next(t).Replies
	if names := fmt.Sprint(replies[0]); !strings.Contains(names, "X_00AB12_Region") || strings.Contains(names, "LocalAgent") || strings.Contains(names, "FirmwareImage") {
		t.Errorf("the ACS sees %s", names)
	}
	if fault, ok := replies[1].(*soap.Fault); !ok || fault.Code != soap.InvalidParameterName {
		t.Errorf("the ACS's read of %s gives %v", endpointID, replies[1])
	}
	b.mustCLI("get", interval, endpointID)

	seen := fmt.Sprint(c.Get(t, "Device."), usptest.Do[*wire.GetSupportedDMResp](t, c, &wire.GetSupportedDM{Paths: []string{"Device."}, ReturnParams: true}))
	for _, hidden := range []string{server, "GatewayInfo", "DiagnosticsState", "ForceSample"} {
		if strings.Contains(seen, hidden) || !strings.Contains(seen, endpointID) {
			t.Errorf("the controller sees %s, or not its own object", hidden)
		}
	}

	const code = "Device.DeviceInfo.ProvisioningCode"
	c.Subscribe(t, "all", "ValueChange", "Device.")
	b.mustCLI("set", interval+"=4321")
	b.mustCLI("set", code+"=last")
	for path := ""; path != code; {
		if path = usptest.Next[*wire.ValueChange](t, c).Path; strings.HasPrefix(path, server) {
			t.Errorf("the controller hears of %s", path)
		}
	}
}

func TestAControllerRunsWhatTheACSTriggers(t *testing.T) {
	t.Parallel()
	const service = "Device.Services.STBService.1."
	c := usptest.Start(t, new(net.ListenConfig).Listen, "127.0.0.1:0")
	newBox(t, "", "platform: {kind: sim}", fmt.Sprintf("usp: {controllers: [{id: %q, websocket: %q}]}", usptest.ID, c.URL)).start()

	c.Operate(t, "Device.DeviceInfo.TemperatureStatus.TemperatureSensor.1.Reset()", "")
	c.Set(t, service+"ServiceMonitoring.SampleEnable=true")
	c.Operate(t, service+"ServiceMonitoring.ForceSample()", "")
	if end := c.Get(t, service+"ServiceMonitoring.ReportEndTime"); strings.HasPrefix(end[service+"ServiceMonitoring.ReportEndTime"], "0001") {
		t.Errorf("no sample was taken: %v", end)
	}
	unclaimed := usptest.Do[*wire.OperateResp](t, c, &wire.Operate{Command: service + "Components.AudioOutput.1.CancelMute()", SendResp: true})
	if failure := unclaimed.Results[0].Failure; failure == nil || !strings.Contains(failure.Message, "has not claimed") {
		t.Errorf("a command that nobody takes gives %v", failure)
	}
}

func TestAnInterfaceIsResetOnTrial(t *testing.T) {
	t.Parallel()
	c := usptest.Start(t, new(net.ListenConfig).Listen, "127.0.0.1:0")
	b := newBox(t, "", "platform: {kind: sim}", fmt.Sprintf("usp: {controllers: [{id: %q, websocket: %q}]}", usptest.ID, c.URL),
		"vendor: {write_hooks: [{path: Device.IP.Interface., network: true, command: [sh, -c, 'cat >>$DIR/written']}]}")
	b.start()
	c.Operate(t, "Device.IP.Interface.1.Reset()", "")
	eventually(t, "the hook to get the reset", func() bool {
		written, _ := os.ReadFile(b.path("written"))
		return strings.Contains(string(written), "Reset=true")
	})
}
