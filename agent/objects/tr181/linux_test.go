package tr181

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/agent/cwmp/management"
	"github.com/stbagent/stbagent/agent/cwmp/rpc"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/external"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/linux"
	"github.com/stbagent/stbagent/platform/sim"
	"github.com/stbagent/stbagent/test/conformance"
)

func modelOver(system platform.System, clock platform.Clock) *datamodel.Model {
	return datamodel.New(state.InMemory(), New(Sources{System: system, Clock: clock, External: &external.Values{}}))
}

func linuxModel(root string) *datamodel.Model {
	config := linux.DefaultConfig()
	config.Platform.Root = linux.Root(root)
	box := linux.New(config, nil)
	return modelOver(linux.NewSystem(box), box)
}

func TestThisHostMatchesTheStandard(t *testing.T) {
	model := linuxModel("/")
	mismatches, err := conformance.Load(t, conformance.Device2).Check(t.Context(), model)
	// Processes come and go between the checker's walks, and their number with them.
	mismatches = slices.DeleteFunc(mismatches, func(m conformance.Mismatch) bool {
		return strings.Contains(m.Path, ".Process.") && (strings.Contains(m.Problem, "rows") || strings.Contains(m.Problem, "among the names"))
	})
	if err != nil || len(mismatches) > 0 {
		t.Error(mismatches, err)
	}
}

func TestEveryNameHasAValueWhenFilesAreMissing(t *testing.T) {
	root := t.TempDir()
	for _, folder := range []string{"sys/class/net/eth0", "sys/class/net/wlan0", "sys/class/thermal/thermal_zone0"} {
		if err := os.MkdirAll(root+"/"+folder, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	model := linuxModel(root)
	var paths []string
	if err := model.Describe(t.Context(), []string{""}, func(p *datamodel.Param) { paths = append(paths, p.Path) }); err != nil {
		t.Fatal(err)
	}
	values := map[string]string{}
	if err := model.Get(t.Context(), paths, func(p *datamodel.Param) { values[p.Path] = p.Value }); err != nil {
		t.Error(err)
	}
	for path, want := range map[string]string{
		"Ethernet.Interface.1.Status":                             "Unknown",
		"Ethernet.Interface.1.Stats.BytesSent":                    "18446744073709551615",
		"DeviceInfo.TemperatureStatus.TemperatureSensor.1.Status": "Error",
		"DeviceInfo.MemoryStatus.Total":                           "",
		"WiFi.EndPoint.101.Stats.SignalStrength":                  "",
	} {
		if got := values["Device."+path]; got != want {
			t.Errorf("%s is %q, want %q", path, got, want)
		}
	}
	conformance.Load(t, conformance.Device2).ExpectMatch(t, model)
}

// BenchmarkRead times GetParameterValues from the request to the response's XML.
func BenchmarkRead(b *testing.B) {
	box := sim.New("A")
	host, simulated := linuxModel("/"), modelOver(sim.NewSystem(box), box)
	for _, c := range []struct {
		name  string
		model *datamodel.Model
		paths []string
	}{
		{"host/all", host, []string{"Device."}},
		{"host/processes", host, []string{"Device.DeviceInfo.ProcessStatus."}},
		{"host/network", host, []string{"Device.Ethernet.", "Device.IP.", "Device.DNS."}},
		{"simulated/all", simulated, []string{"Device."}},
	} {
		b.Run(c.name, func(b *testing.B) {
			byNumber := func() management.Addressing { return management.Addressing{} }
			server := rpc.Server(rpc.Parameters{Model: c.model, Addressing: byNumber}.Methods())
			parameters := 0
			for b.Loop() {
				response := server.Serve(b.Context(), &soap.GetParameterValues{ParameterNames: c.paths})
				soap.Encode(soap.Envelope{Version: soap.V12, Body: response})
				parameters += len(response.(*soap.GetParameterValuesResponse).ParameterList)
			}
			b.ReportMetric(float64(parameters/b.N), "parameters")
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(parameters), "µs/parameter")
		})
	}
}
