package platform

// WiFi reads the box as a station of a wireless network.
type WiFi interface {
	// Station returns false if nothing on the box says how the link is set up.
	Station(link string) (Station, bool)
}

// Station is one wireless link. What is unknown is zero.
type Station struct {
	// SSID, BSSID and Channel are those of the access point that the link has joined.
	SSID, BSSID string
	Channel     WiFiChannel
	// Channels are those that the radio may use.
	Channels []WiFiChannel
	// Country is an ISO 3166-1 code.
	Country string
	// Modes are those that the station supports.
	Modes    []WiFiMode
	Profiles []WiFiProfile
}

// WiFiChannel is a channel's centre frequency in MHz.
type WiFiChannel uint32

// WiFiProfile is a network that the station may join. It never holds a key.
type WiFiProfile struct {
	SSID            string
	Enabled, Active bool
	// Priority runs from 0, the highest, to 255.
	Priority uint8
	Mode     WiFiMode
}

// WiFiMode is a kind of security, in TR-181's words.
type WiFiMode string

// The modes.
const (
	OpenWiFi       WiFiMode = "None"
	WPAPersonal    WiFiMode = "WPA-Personal"
	WPA2Personal   WiFiMode = "WPA2-Personal"
	WPAOrWPA2      WiFiMode = "WPA-WPA2-Personal"
	WPA3Personal   WiFiMode = "WPA3-Personal"
	WPA3Transition WiFiMode = "WPA3-Personal-Transition"
	WPA2Enterprise WiFiMode = "WPA2-Enterprise"
)

// The lowest frequencies of the upper two bands, in MHz.
const (
	start5GHz = 4900
	start6GHz = 5935
)

// Band is "2.4GHz", "5GHz" or "6GHz".
func (c WiFiChannel) Band() string {
	switch {
	case c >= start6GHz:
		return "6GHz"
	case c >= start5GHz:
		return "5GHz"
	}
	return "2.4GHz"
}

// Number is the channel's number within its band (IEEE 802.11-2020, annex E).
func (c WiFiChannel) Number() uint32 {
	const spacing = 5
	switch mhz := uint32(c); {
	case mhz == 2484:
		return 14
	case mhz == start6GHz:
		return 2
	case mhz > start6GHz:
		return (mhz - 5950) / spacing
	case mhz > 5000:
		return (mhz - 5000) / spacing
	case mhz >= start5GHz:
		return (mhz - 4000) / spacing
	case mhz > 2407:
		return (mhz - 2407) / spacing
	}
	return 0
}
