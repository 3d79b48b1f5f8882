package linux

import (
	"net"
	"os"
	"testing"

	"github.com/stbagent/stbagent/platform"
)

// serveSupplicant answers as wpa_supplicant 2.10 does. With no replies, it is one that hangs.
func (f systemFixture) serveSupplicant(replies map[string]string) {
	f.t.Helper()
	f.expect(os.MkdirAll(f.root.Path("/run/wpa_supplicant"), 0o700), nil)
	conn, err := net.ListenPacket("unixgram", f.root.Path("/run/wpa_supplicant/wlan0"))
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { conn.Close() })
	go func() {
		request := make([]byte, maxReply)
		for replies != nil {
			n, client, err := conn.ReadFrom(request)
			if err != nil {
				return
			}
			reply, known := replies[string(request[:n])]
			if !known {
				reply = "FAIL\n"
			}
			_, _ = conn.WriteTo([]byte(reply), client)
		}
	}()
}

func TestStation(t *testing.T) {
	f := newSystemFixture(t, nil)
	f.serveSupplicant(map[string]string{
		"STATUS":                  "bssid=02:00:00:00:01:00\nfreq=5180\nssid=\\xc5\\x81\\n\\xff\nid=4\nwpa_state=COMPLETED\n",
		"LIST_NETWORKS":           "network id / ssid / bssid / flags\n1\ta \\\"b\\\"\tany\t[DISABLED]\n4\t\\xc5\\x81\\n\\xff\tany\t[CURRENT]\n",
		"GET_NETWORK 1 ssid":      `"a "b""`,
		"GET_NETWORK 1 disabled":  "1",
		"GET_NETWORK 1 priority":  "1000",
		"GET_NETWORK 1 key_mgmt":  "NONE",
		"GET_NETWORK 4 ssid":      "c5810aff",
		"GET_NETWORK 4 disabled":  "0",
		"GET_NETWORK 4 priority":  "0",
		"GET_NETWORK 4 key_mgmt":  "WPA-PSK",
		"GET_NETWORK 4 proto":     "RSN",
		"GET_CAPABILITY auth_alg": "OPEN SHARED LEAP",
		"GET_CAPABILITY freq":     "Mode[G] Channels:\n 1 = 2412 MHz\nMode[A] Channels:\n 36 = 5180 MHz (NO_IR)\nMode[B] Channels:\n 1 = 2412 MHz\n",
	})
	station, ok := f.Station("wlan0")
	f.expect(ok, true)
	f.expect(station, platform.Station{
		SSID: "Ł\n?", BSSID: "02:00:00:00:01:00", Channel: 5180, Channels: []platform.WiFiChannel{2412, 5180},
		Modes: []platform.WiFiMode{platform.OpenWiFi, platform.WPAPersonal, platform.WPA2Personal, platform.WPAOrWPA2},
		Profiles: []platform.WiFiProfile{
			{SSID: `a "b"`, Mode: platform.OpenWiFi},
			{SSID: "Ł\n?", Enabled: true, Active: true, Priority: 255, Mode: platform.WPA2Personal},
		},
	})
	_, ok = f.Station("wlan1")
	f.expect(ok, false)
}

func TestAHungStation(t *testing.T) {
	f := newSystemFixture(t, nil)
	f.serveSupplicant(nil)
	_, ok := f.Station("wlan0")
	f.expect(ok, false)
}

func TestChannelNumbers(t *testing.T) {
	for mhz, want := range map[platform.WiFiChannel]struct {
		band   string
		number uint32
	}{2412: {"2.4GHz", 1}, 2484: {"2.4GHz", 14}, 4920: {"5GHz", 184}, 5825: {"5GHz", 165}, 5935: {"6GHz", 2}, 5955: {"6GHz", 1}} {
		if mhz.Band() != want.band || mhz.Number() != want.number {
			t.Errorf("%d MHz is channel %d of %s", mhz, mhz.Number(), mhz.Band())
		}
	}
}

func TestLanguage(t *testing.T) {
	f := newSystemFixture(t, nil)
	f.expect(f.Language(), "")
	f.write("/etc/default/locale", "LANG=C.UTF-8\n")
	f.expect(f.Language(), "")
	f.write("/etc/locale.conf", "# LANG=fr\r\nLANG=\"de_DE.UTF-8@euro\" \r\n")
	f.expect(f.Language(), "de-DE")
	f.write("/etc/enigma2/settings", "config.av.aspect=16_9\nconfig.osd.language=tr_TR\n")
	f.expect(f.Language(), "tr-TR")
}
