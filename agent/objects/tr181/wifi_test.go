package tr181

import (
	"testing"

	"github.com/stbagent/stbagent/platform"
)

// withStation replaces the simulated station. nil is one that cannot be read.
type withStation struct {
	platform.System
	station *platform.Station
	reads   *int
}

func (w withStation) Station(string) (platform.Station, bool) {
	*w.reads++
	if w.station == nil {
		return platform.Station{}, false
	}
	return *w.station, true
}

func TestAJoinedStation(t *testing.T) {
	r := newRig(t)
	r.expect("WiFi.", "SSID.101.SSID=Simulated home", "SSID.101.LowerLayers=Device.WiFi.Radio.101", "Radio.101.Channel=36",
		"Radio.101.SupportedFrequencyBands=2.4GHz,5GHz", "Radio.101.RegulatoryDomain=DE ",
		"EndPoint.101.ProfileReference=Device.WiFi.EndPoint.101.Profile.1", "EndPoint.101.Profile.1.Status=Active")
	const key = "WiFi.EndPoint.101.Profile.1.Security.KeyPassphrase"
	r.publish(key, "a published key")
	r.expect(key, "=")
}

func TestAStationWithoutNetworksHasAnEmptyProfile(t *testing.T) {
	r, reads := newRig(t), 0
	r.System = withStation{r.System, new(platform.Station), &reads}
	r.get("IP.")
	r.get("WiFi.Radio.101.Status")
	values := r.get("WiFi.")
	if _, hasChannel := values["Device.WiFi.Radio.101.Channel"]; hasChannel || reads != 1 {
		t.Errorf("%d readings gave %v", reads, values)
	}
	r.expect("WiFi.Radio.101.", "RegulatoryDomain=ZZ ")
	r.expect("WiFi.EndPoint.101.", "ProfileNumberOfEntries=1", "ProfileReference=", "Profile.1.Enable=false", "Profile.1.Status=Disabled")
}

func TestAStationThatCannotBeReadIsPublished(t *testing.T) {
	r := newRig(t)
	r.System = withStation{r.System, nil, new(int)}
	r.expect("WiFi.EndPoint.101.", "ProfileNumberOfEntries=0")
	r.publish("WiFi.EndPoint.101.Profile.3.SSID", "home")
	r.publish("WiFi.Radio.101.Channel", "6")
	r.expect("WiFi.", "EndPoint.101.ProfileNumberOfEntries=1", "EndPoint.101.Profile.3.SSID=home", "Radio.101.Channel=6")
}

func TestLanguages(t *testing.T) {
	r := newRig(t)
	r.expect("UserInterface.", "CurrentLanguage=en-GB", "AvailableLanguages=en-GB")
	r.publish("UserInterface.CurrentLanguage", "de")
	r.expect("UserInterface.", "CurrentLanguage=de", "AvailableLanguages=de")
	r.claimAll()
	r.mustSet("UserInterface.CurrentLanguage", "zh-Hant")
	if r.set("UserInterface.CurrentLanguage", "de\nfr") == nil {
		t.Error("a line break passed for a language")
	}
}
