package linux

import (
	"encoding/hex"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/stbagent/stbagent/platform"
)

const (
	// supplicantTimeout bounds a whole reading, which an Inform may be waiting for.
	supplicantTimeout = time.Second
	// maxReply is the size of wpa_supplicant's own buffer for a reply.
	maxReply = 4096
)

// supplicant is a connection to wpa_supplicant's control interface. Its first error sticks.
type supplicant struct {
	conn net.Conn
	err  error
}

// Station implements platform.WiFi by asking wpa_supplicant. It asks for no key.
func (s *System) Station(link string) (platform.Station, bool) {
	for _, folder := range [...]string{"/var/run/wpa_supplicant", "/run/wpa_supplicant"} {
		// Replies need an address. An abstract one leaves no file, and need only be unique.
		own := &net.UnixAddr{Name: fmt.Sprintf("@stbagent-%x", rand.Uint64())}
		conn, err := net.DialUnix("unixgram", own, &net.UnixAddr{Name: s.root.Path(folder, link)})
		if err == nil {
			return readStation(conn)
		}
	}
	return platform.Station{}, false
}

func readStation(conn net.Conn) (station platform.Station, ok bool) {
	defer conn.Close()
	w := &supplicant{conn: conn, err: conn.SetDeadline(time.Now().Add(supplicantTimeout))}
	status := map[string]string{}
	for line := range strings.Lines(w.ask("STATUS")) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		status[name] = value
	}
	isJoined := status["wpa_state"] == "COMPLETED"
	// After a heading, each line begins with a network's id.
	_, networks, _ := strings.Cut(w.ask("LIST_NETWORKS"), "\n")
	for line := range strings.Lines(networks) {
		id, _, _ := strings.Cut(line, "\t")
		profile := w.profile(id)
		profile.Active = isJoined && id == status["id"]
		if profile.Active {
			station.SSID = profile.SSID
		}
		station.Profiles = append(station.Profiles, profile)
	}
	if isJoined {
		station.BSSID = status["bssid"]
		station.Channel = platform.WiFiChannel(counterOf(status["freq"]))
	}
	station.Country = w.ask("GET country")
	station.Channels = w.channels()
	station.Modes = []platform.WiFiMode{platform.OpenWiFi, platform.WPAPersonal, platform.WPA2Personal, platform.WPAOrWPA2}
	if slices.Contains(strings.Fields(w.ask("GET_CAPABILITY auth_alg")), "SAE") {
		station.Modes = append(station.Modes, platform.WPA3Personal, platform.WPA3Transition)
	}
	return station, w.err == nil
}

// ask returns nothing for a request that is refused.
func (w *supplicant) ask(request string) string {
	if w.err == nil {
		_, w.err = w.conn.Write([]byte(request))
	}
	if w.err != nil {
		return ""
	}
	buffer := make([]byte, maxReply)
	var n int
	n, w.err = w.conn.Read(buffer)
	if reply := string(buffer[:n]); reply != "FAIL\n" && reply != "UNKNOWN COMMAND\n" {
		return reply
	}
	return ""
}

func (w *supplicant) profile(id string) platform.WiFiProfile {
	field := func(name string) string { return w.ask("GET_NETWORK " + id + " " + name) }
	return platform.WiFiProfile{
		SSID:    decodeSSID(field("ssid")),
		Enabled: field("disabled") == "0",
		// wpa_supplicant prefers the higher number.
		Priority: uint8(math.MaxUint8 - min(counterOf(field("priority")), math.MaxUint8)),
		Mode:     modeOf(field("key_mgmt"), field("proto")),
	}
}

// decodeSSID takes text in quotes, or the hex digits that stand for any other bytes.
func decodeSSID(field string) string {
	if text, isQuoted := strings.CutPrefix(field, `"`); isQuoted {
		return strings.TrimSuffix(text, `"`)
	}
	bytes, _ := hex.DecodeString(field)
	return strings.ToValidUTF8(string(bytes), "?")
}

func modeOf(keyManagement, protocols string) platform.WiFiMode {
	hasPSK, hasSAE := strings.Contains(keyManagement, "PSK"), strings.Contains(keyManagement, "SAE")
	switch {
	case hasSAE && hasPSK:
		return platform.WPA3Transition
	case hasSAE:
		return platform.WPA3Personal
	case hasPSK && protocols == "RSN":
		return platform.WPA2Personal
	case hasPSK && protocols == "WPA":
		return platform.WPAPersonal
	case hasPSK:
		return platform.WPAOrWPA2
	case strings.Contains(keyManagement, "EAP"):
		return platform.WPA2Enterprise
	}
	return platform.OpenWiFi
}

// channels reads lines such as " 1 = 2412 MHz", which repeat for each of the radio's modes.
func (w *supplicant) channels() (channels []platform.WiFiChannel) {
	for words := range recordsOf(w.ask("GET_CAPABILITY freq")) {
		if len(words) >= 4 && words[3] == "MHz" {
			channels = append(channels, platform.WiFiChannel(counterOf(words[2])))
		}
	}
	slices.Sort(channels)
	return slices.Compact(channels)
}
