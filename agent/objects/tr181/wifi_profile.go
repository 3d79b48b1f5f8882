package tr181

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/platform"
)

// declareProfiles declares an end point's networks. A row is a place in the
// station's list. A box whose station cannot be read publishes its rows.
func (n *network) declareProfiles(endPoint *datamodel.Object, l *link) {
	group(endPoint, func() platform.Station { return n.stationOf(l) }, func(station platform.Station) {
		reference := ""
		if i := slices.IndexFunc(station.Profiles, func(p platform.WiFiProfile) bool { return p.Active }); i >= 0 {
			reference = endPoint.Path() + "Profile." + strconv.Itoa(i+1)
		}
		n.External.Writable(endPoint, "ProfileReference", datamodel.Spec{MaxLength: 256, Reference: true}, reference)
	})
	endPoint.Object("Security", func(o *datamodel.Object) {
		group(o, func() platform.Station { return n.stationOf(l) }, func(station platform.Station) {
			var modes []string
			for _, mode := range station.Modes {
				modes = append(modes, string(mode))
			}
			n.External.Param(o, "ModesSupported", text(0), strings.Join(modes, ","))
		})
	})
	var profiles []platform.WiFiProfile
	list := func() (numbers []uint32) {
		profiles = n.stationOf(l).Profiles
		for i := range profiles {
			numbers = append(numbers, uint32(i+1))
		}
		return numbers
	}
	n.External.Rows(endPoint, "Profile", list, func(o *datamodel.Object, number uint32) {
		profile := platform.WiFiProfile{Mode: platform.OpenWiFi}
		if number >= 1 && number <= uint32(len(profiles)) {
			profile = profiles[number-1]
		}
		n.declareProfile(o, profile)
	})
}

func (n *network) declareProfile(o *datamodel.Object, profile platform.WiFiProfile) {
	status := "Disabled"
	if profile.Active {
		status = "Active"
	} else if profile.Enabled {
		status = "Available"
	}
	o.FunctionalKey("SSID", "Location", "Priority")
	n.External.Writable(o, "Enable", boolean(), strconv.FormatBool(profile.Enabled))
	n.External.Param(o, "Status", oneOf("Active", "Available", "Error", "Disabled"), status)
	o.AliasBy("SSID")
	n.External.Writable(o, "SSID", datamodel.Spec{MaxLength: maxSSID, Check: checkSSID}, profile.SSID)
	n.External.Writable(o, "Location", text(0), "")
	n.External.Writable(o, "Priority", datamodel.Between(0, 255), decimal(uint32(profile.Priority)))
	o.Object("Security", func(security *datamodel.Object) {
		modes := oneOf("None", "WEP-64", "WEP-128", "WPA-Personal", "WPA2-Personal", "WPA3-Personal", "WPA-WPA2-Personal",
			"WPA3-Personal-Transition", "WPA-Enterprise", "WPA2-Enterprise", "WPA3-Enterprise", "WPA-WPA2-Enterprise", "OWE")
		n.External.Writable(security, "ModeEnabled", modes, string(profile.Mode))
		n.External.Writable(security, "PreSharedKey", datamodel.Spec{Type: datamodel.HexBinary, MaxLength: keySize, Secret: true, Check: checkKey}, "")
		n.External.Writable(security, "KeyPassphrase", datamodel.Spec{MaxLength: maxPassphrase, Secret: true, Check: passphraseOf(minPassphrase, maxPassphrase)}, "")
		n.External.Writable(security, "SAEPassphrase", datamodel.Spec{Secret: true, Check: passphraseOf(1, maxSAEPassphrase)}, "")
	})
}

// IEEE 802.11's sizes. They count bytes, where TR-181's count characters.
const (
	maxSSID       = 32
	keySize       = 32
	minPassphrase = 8
	maxPassphrase = 63
	// SAE sets no limit, but a line of wpa_supplicant's file has one.
	maxSAEPassphrase = 128
)

func checkSSID(ssid string) error {
	if len(ssid) > maxSSID {
		return fmt.Errorf("expected at most %d bytes", maxSSID)
	}
	return nil
}

func checkKey(digits string) error {
	if len(digits) != 2*keySize {
		return fmt.Errorf("expected %d hex digits", 2*keySize)
	}
	return nil
}

func passphraseOf(shortest, longest int) func(string) error {
	return func(passphrase string) error {
		if len(passphrase) < shortest || len(passphrase) > longest {
			return fmt.Errorf("expected %d to %d bytes", shortest, longest)
		}
		if strings.ContainsFunc(passphrase, unicode.IsControl) {
			return errors.New("expected no line break or other control character")
		}
		return nil
	}
}
