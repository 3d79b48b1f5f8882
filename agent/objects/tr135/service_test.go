package tr135

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/agent/datamodel"
)

func TestBareBoxMakesNothingUp(t *testing.T) {
	want := []string{"Enable=true"}
	for _, table := range []string{"FrontEnd", "AudioDecoder", "VideoDecoder", "AudioOutput", "SPDIF", "VideoOutput", "HDMI", "CA", "DRM"} {
		want = append(want, "Components."+table+"NumberOfEntries=0")
	}
	newBox(t, &fakeMedia{}, Config{}).expect("", want...)
}

func TestPlayerWinsOverConfigurationAndThatOverHardware(t *testing.T) {
	b := newBox(t, terrestrialTuner(), fixed(t, "Components.FrontEnd.2.Name = Aerial", "Components.FrontEnd.7.Name=IP", "Capabilities.HDMI.CECSupport=1"))
	b.expect("Capabilities.", "HDMI.CECSupport=true")
	b.expect("Components.FrontEnd.2.Name", "=Aerial")
	b.mustPublish("Components.FrontEnd.2.Name=Main", "Components.FrontEnd.1.Name=USB")
	b.expect("Components.FrontEnd.2.Name", "=Main")
	b.expect("Components.FrontEnd.1.", "Name=USB")
	b.expect("Components.FrontEnd.7.", "Name=IP")
	b.expect("Components.FrontEndNumberOfEntries", "=3")
}

func TestSettingsTakeWritesOnlyWhileClaimed(t *testing.T) {
	const output = "Components.AudioOutput.1."
	b := newBox(t, nil, Config{})
	b.mustPublish(output+"AudioLevel=20", output+"Status=Muted")
	if err := b.set(output+"AudioLevel", "30"); reasonOf(err) != datamodel.ReadOnly {
		t.Errorf("unclaimed: %v", err)
	}
	taken := b.claim(output)
	for name, c := range map[string]struct {
		value string
		want  datamodel.Reason
	}{"AudioLevel": {"101", datamodel.BadValue}, "Status": {"Enabled", datamodel.ReadOnly}, "CancelMute": {"1", 0}} {
		if err := b.set(output+name, c.value); reasonOf(err) != c.want {
			t.Errorf("%s: %v", name, err)
		}
	}
	if err := b.set(output+"AudioLevel", "30"); err != nil {
		t.Error(err)
	}
	if want := []datamodel.Change{{Path: Path + output + "CancelMute", Value: "true"}, {Path: Path + output + "AudioLevel", Value: "30"}}; !slices.Equal(*taken, want) {
		t.Errorf("the player got %v", *taken)
	}
	b.expect(output, "AudioLevel=30", "Status=Muted", "CancelMute=false")
}

func TestValuesAreChecked(t *testing.T) {
	for entry, complaint := range map[string]string{
		"Capabilities.VideoDecoder.VideoStandards=MPEG4-Part10, X_00AB12_HEVC":         "",
		"Capabilities.VideoOutput.DisplayFormats=4:3,16:9":                             "",
		"ServiceMonitoring.MainStream.1.Sample.SampleSeconds=":                         "",
		"Capabilities.VideoDecoder.VideoStandards=HEVC":                                "X_<OUI>_<name> or one of MPEG2-Part2",
		"Capabilities.VideoOutput.DisplayFormats=wide":                                 "16:9",
		"Capabilities.MaxActiveAVStreams=-2":                                           "from -1",
		"Components.HDMI.1.ResolutionValue=1280x720p/60Hz,1920x1080i/60Hz":             "one of",
		"ServiceMonitoring.MainStream.1.Sample.SampleSeconds=60,,60":                   "empty items",
		"ServiceMonitoring.MainStream.1.Sample.SampleSeconds=60,-1":                    "unsignedInt",
		"ServiceMonitoring.MainStream.1.Sample.HighLevelMetricStats.1.Metric1=1,65536": "65535",
		"Components.CA.0.Name=x":                                                       "no such parameter",
		"Components.CA.Name=x":                                                         "no such parameter",
		"Capabilities.Colour=red":                                                      "no such parameter",
	} {
		for source, err := range map[string]error{
			"configured": new(Fixed).UnmarshalText([]byte(entry)),
			"published":  newBox(t, nil, Config{}).publish(entry),
		} {
			if (err == nil) != (complaint == "") || err != nil && !strings.Contains(err.Error(), complaint) {
				t.Errorf("%s %s: got %v, want %q", source, entry, err, complaint)
			}
		}
	}
	if err := fixed(t, "Enable=1", "Components.CA.1.Name=a", "Components.CA.2.Name=a").Validate(); err != nil {
		t.Error(err)
	}
	if err := fixed(t, "Enable=1", "Enable=0").Validate(); err == nil {
		t.Error("a repeated parameter passed")
	}
}

func TestDocumentedConfigurationIsValid(t *testing.T) {
	page, err := os.ReadFile("../../../docs/data-model.md")
	if err != nil {
		t.Fatal(err)
	}
	var entries []string
	for _, match := range regexp.MustCompile(`(?m)^    - (.*=.*)$`).FindAllSubmatch(page, -1) {
		entries = append(entries, string(match[1]))
	}
	newBox(t, nil, fixed(t, entries...)).expect("Capabilities.VideoDecoder.MPEG4Part10.", "ProfileLevelNumberOfEntries=1", "ProfileLevel.1.Profile=MAIN,HIGH")
	for _, p := range vendorTuner.params {
		if !strings.Contains(string(page), "`"+p.name+"`") {
			t.Errorf("the vendor parameter %s is not documented", p.name)
		}
	}
}

func FuzzFixed(f *testing.F) {
	f.Add("Capabilities.VideoOutput.HDCP=2.2")
	f.Add("Components.HDMI.12.DisplayDevice.EEDID=00ff")
	f.Add("Components.CA..Name=x")
	f.Add(".Enable=0")
	f.Fuzz(func(t *testing.T, text string) {
		var entry Fixed
		if entry.UnmarshalText([]byte(text)) == nil {
			newBox(t, nil, Config{Fixed: []Fixed{entry}}).expect(entry.object+entry.name, "="+entry.value)
		}
	})
}
