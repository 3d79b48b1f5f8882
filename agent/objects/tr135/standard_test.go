package tr135

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/platform/sim"
	"github.com/stbagent/stbagent/test/conformance"
)

func simulated(t testing.TB, serial string, uptime time.Duration) *box {
	hardware := sim.New(serial)
	hardware.Suspend(uptime)
	return newSampledBox(t, hardware, hardware.Media()).box
}

func TestSimulatedBoxMeetsTheStandard(t *testing.T) {
	standard := conformance.Load(t, conformance.STBService)
	for _, uptime := range []time.Duration{0, 3 * time.Minute, 400 * 24 * time.Hour} {
		b := simulated(t, "A", uptime)
		standard.ExpectMatch(t, b.model)
		standard.ExpectComplete(t, b.model, profileNames[:]...)
		b.claim("")
		standard.ExpectMatch(t, b.model)
		standard.ExpectClaimable(t, b.model, profileNames[:]...)
	}
}

// The check above sees only what exists, so this shows that it has seen everything.
func TestSimulatedBoxFillsTheSchema(t *testing.T) {
	filled := map[string]bool{}
	for path := range simulated(t, "A", time.Hour).values("") {
		filled[datamodel.Path(path).Generic()] = true
	}
	var visit func(path string, at *object)
	visit = func(path string, at *object) {
		for _, p := range at.params {
			if !filled[path+p.name] && !p.traits.has(vendor) {
				t.Errorf("%s%s is missing", path, p.name)
			}
		}
		for _, child := range at.children {
			if child.traits.has(table) {
				visit(path+child.name+".{i}.", child)
			} else if !child.traits.has(vendor) {
				visit(path+child.name+".", child)
			}
		}
	}
	visit("", &stbService)
}

// playedBy returns a box without hardware whose player has published values.
func playedBy(t *testing.T, values map[string]string) *box {
	t.Helper()
	var entries []string
	for path, value := range values {
		if !strings.HasSuffix(path, "NumberOfEntries") && !strings.HasSuffix(path, "Alias") {
			entries = append(entries, path+"="+value)
		}
	}
	b := newBox(t, nil, Config{})
	b.mustPublish(entries...)
	return b
}

func TestPlayerCanPublishTheWholeService(t *testing.T) {
	want := simulated(t, "A", time.Hour).values("")
	if got := playedBy(t, want).values(""); !maps.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestProfilesAgreeWithTheStandard(t *testing.T) {
	standard := conformance.Load(t, conformance.STBService)
	compare := func(what string, b *box) {
		t.Helper()
		var want []string
		for _, name := range profileNames {
			coverage, err := standard.Profile(t.Context(), b.model, name)
			if err != nil {
				t.Fatal(err)
			}
			if coverage.Claimable() {
				want = append(want, name)
			}
		}
		if got := b.sources.Profiles(t.Context()); !slices.Equal(got, want) {
			t.Errorf("%s: claims %v, but meets %v", what, got, want)
		}
	}
	compare("nothing published", newBox(t, nil, Config{}))
	all := simulated(t, "A", time.Hour).values("")
	sampled := simulated(t, "A", time.Hour)
	sampled.claim("")
	compare("sampled by the agent", sampled)
	compare("nothing claimed", playedBy(t, all))
	b := playedBy(t, all)
	b.claim("")
	compare("everything", b)
	for _, path := range []string{
		"Capabilities.PVR.", "Capabilities.HDMI.HDMI3D", "Components.HDMI.1.DisplayDevice.CECSupport", "Components.CA.", "AVStreams.AVStream.1.DRM",
		"ServiceMonitoring.MainStream.1.Sample.AudioDecoderStats.", "ServiceMonitoring.MainStream.1.Total.VideoDecoderStats.FrameRate", "ServiceMonitoring.",
		"Components.PVR.", "AVStreams.AVStream.1.PVRState", "Components.FrontEnd.3.", "Components.FrontEnd.3.IP.Dejittering.", "Components.FrontEnd.3.IP.Inbound.",
	} {
		b := playedBy(t, all)
		b.claim("")
		b.external.Withdraw(b.model, Path+path)
		compare("without "+path, b)
	}
}

func TestSummaryClaimsOnlyWhatWorks(t *testing.T) {
	b := simulated(t, "A", time.Hour)
	expect := func(want string) {
		t.Helper()
		if got := b.sources.Summary(t.Context()); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	expect("STBService:1.4[1](CA:1, DRM:1, AudioPerfMon:1, PVR:1)")
	b.claim("Components.HDMI.")
	expect("STBService:1.4[1](DigitalOutput:3, CA:1, DRM:1, AudioPerfMon:1, PVR:1)")
	b = newBox(t, nil, Config{})
	expect("STBService:1.4[1]()")
}

func TestSimulatedValuesFollowSerialAndUptime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first := simulated(t, "A", time.Hour).values("")
		if again := simulated(t, "A", time.Hour).values(""); !maps.Equal(first, again) {
			t.Error("two equal boxes differ")
		}
		const (
			snr     = "Components.FrontEnd.1.X_00AB12_Tuner.SNR"
			decoded = "ServiceMonitoring.MainStream.1.Total.AudioDecoderStats.DecodedFrames"
		)
		other, later := simulated(t, "B", time.Hour).values(""), simulated(t, "A", 2*time.Hour).values("")
		if first[snr] == other[snr] || first[snr] == later[snr] {
			t.Errorf("the SNR is %s, on another box %s, and later %s", first[snr], other[snr], later[snr])
		}
		if first[decoded] != "112500" || later[decoded] != "225000" {
			t.Errorf("frames: %s, later %s", first[decoded], later[decoded])
		}
		for path, value := range first {
			if row, isReference := strings.CutPrefix(value, Path); isReference && first[row+".Name"]+first[row+".Profile"] == "" {
				t.Errorf("%s refers to no row: %s", path, value)
			}
			if strings.HasSuffix(path, ".Name") && !strings.Contains(value, "Simulated") {
				t.Errorf("%s is %q, which could pass for real", path, value)
			}
		}
	})
}

func BenchmarkReadServiceAsXML(b *testing.B) {
	model := simulated(b, "A", time.Hour).model
	var response soap.GetParameterValuesResponse
	b.ReportAllocs()
	for b.Loop() {
		response.ParameterList = nil
		err := model.Get(b.Context(), []string{Path}, func(p *datamodel.Param) {
			response.ParameterList = append(response.ParameterList, soap.ParameterValue{Name: p.Path, Value: p.Value, Type: p.Type.String()})
		})
		if err != nil {
			b.Fatal(err)
		}
		soap.Encode(soap.Envelope{Version: soap.V10, Body: &response})
	}
	b.ReportMetric(float64(len(response.ParameterList)), "params")
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(response.ParameterList)), "ns/param")
}
