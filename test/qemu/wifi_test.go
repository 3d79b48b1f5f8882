//go:build qemu

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/lab/acstest"
)

const (
	endPoint      = "Device.WiFi.EndPoint.101."
	profile       = endPoint + "Profile.1."
	networkChange = "Device.X_00AB12_NetworkChange."
	changeEvent   = "X 00AB12 NetworkChange"

	// The second access point has all that a shell or wpa_supplicant's file might misread.
	oddSSID = `Ł "机顶盒 $(id) #\n'`
	oddKey  = ` a"b#c $HOME ` + "`id`" + ` \'Ł=} `
)

// startWiFi puts the box behind a radio. The wired port has no address: it is the
// access points' uplink.
const startWiFi = `
for module in /modules/*; do
	case $module in *hwsim*) insmod $module radios=3 ;; *) insmod $module ;; esac
done
echo 1 >/proc/sys/net/ipv4/conf/all/arp_ignore
brctl addbr br0
brctl addif br0 eth0
ip link set br0 up
hostapd -B /etc/first.conf /etc/second.conf
[ -f /data/wpa.conf ] || cp /etc/factory.conf /data/wpa.conf
wpa_supplicant -B -i wlan0 -c /data/wpa.conf
ip address add 10.0.2.15/24 dev wlan0
`

func wifiFiles(t *testing.T, arm board) map[string]string {
	read := func(path string) string {
		content, err := os.ReadFile(path)
		must(t, err)
		return string(content)
	}
	const accessPoint = "interface=%s\nbridge=br0\nhw_mode=g\nchannel=%d\nssid2=%x\nwpa=2\nrsn_pairwise=CCMP\nwpa_passphrase=%s\n%s\n"
	files := map[string]string{
		"etc/init.d/rcS": strings.Replace(read("../../scripts/qemu/root/etc/init.d/rcS"), "ip address add 10.0.2.15/24 dev eth0", startWiFi, 1),
		"etc/stbagent/agent.yaml": read("../../configs/presets/qemu.yaml") + `
vendor:
  network_timeout: 45s
  apply_timeout: 25s # The host may be busy.
  write_hooks: [{path: Device.WiFi., command: [/usr/libexec/stbagent/wifi.sh, -c, /data/wpa.conf], network: true, steps: true}]
`,
		"etc/first.conf":   fmt.Sprintf(accessPoint, "wlan1", 1, "home", "first key", "wpa_key_mgmt=WPA-PSK"),
		"etc/second.conf":  fmt.Sprintf(accessPoint, "wlan2", 6, oddSSID, oddKey, "wpa_key_mgmt=WPA-PSK SAE\nieee80211w=1"),
		"etc/factory.conf": "ctrl_interface=/var/run/wpa_supplicant\nnetwork={\n\tssid=\"home\"\n\tpsk=\"first key\"\n}\n",
	}
	built, _ := filepath.Glob(arm.built("wifi/*/*"))
	for _, path := range built {
		files[strings.TrimPrefix(path, arm.built("wifi")+"/")] = read(path)
	}
	return files
}

// TestWiFi has the shipped hook drive real wpa_supplicant, over the only link to the ACS.
func TestWiFi(t *testing.T) {
	arm := boards("../..")[0]
	b := newBench(t, arm, nil, wifiFiles(t, arm))
	b.powerOn(noBootDelay)
	b.sessionWith("1 BOOT")
	b.expectWiFi("SSID.101.SSID=home", "Radio.101.Channel=1", "Radio.101.OperatingFrequencyBand=2.4GHz", "Radio.101.Status=Up",
		"Radio.101.SupportedFrequencyBands=2.4GHz,5GHz", "EndPoint.101.ProfileReference="+strings.TrimSuffix(profile, "."),
		"EndPoint.101.Profile.1.Status=Active", "EndPoint.101.Profile.1.Security.ModeEnabled=WPA-WPA2-Personal")

	b.inform(setValues(profile+"Security.KeyPassphrase", "a wrong key"))
	b.expectUndone()
	b.shell("cmp /etc/factory.conf /data/wpa.conf && [ ! -e /data/wpa.conf.saved ]")

	b.inform(setValues(profile+"SSID", oddSSID, profile+"Security.KeyPassphrase", oddKey, profile+"Security.ModeEnabled", "WPA2-Personal",
		profile+"Priority", "3", "Device.WiFi.Radio.101.RegulatoryDomain", "DE "))
	b.expectKept(1)
	b.expectWiFi("SSID.101.SSID="+oddSSID, "Radio.101.Channel=6", "Radio.101.RegulatoryDomain=DE ", "EndPoint.101.Profile.1.Priority=3",
		"EndPoint.101.Profile.1.Security.ModeEnabled=WPA2-Personal", "EndPoint.101.Profile.1.Security.KeyPassphrase=")

	b.inform(setValues(profile+"Security.ModeEnabled", "WPA3-Personal", profile+"Security.SAEPassphrase", oddKey))
	b.expectKept(2)
	b.shell("wpa_cli -i wlan0 status | grep -x key_mgmt=SAE")

	b.inform(setValues(profile+"SSID", "nobody has this", profile+"Security.KeyPassphrase", "first key"))
	b.await(`(?s)(?:applying a network change.*){4}session failed`, 1)
	b.expectNoKeyInLog()
	b.cutPower()
	b.powerOn(noBootDelay)
	b.expectUndone()
	b.expectWiFi("SSID.101.SSID=" + oddSSID)
	b.expectNoKeyInLog()
}

// sessionWith passes over sessions that lack the event.
func (b *bench) sessionWith(event string) acstest.Session {
	b.t.Helper()
	for {
		if session := b.session(); slices.Contains(session.Events(), event) {
			return session
		}
	}
}

// inform has the box call and answer a request.
func (b *bench) inform(request soap.Message) soap.Message {
	b.t.Helper()
	b.acs.Queue(request)
	b.shell("stbagent inform")
	return b.sessionWith("X 00AB12 Inform").Replies[0]
}

func (b *bench) expectKept(count int) {
	b.t.Helper()
	if status, _ := b.session().Value(networkChange + "Status"); status != "Applied" {
		b.t.Fatalf("the change is %q", status)
	}
	b.await("network change kept", count)
}

// expectUndone logs the hook's remark, which depends on the moment in wpa_supplicant's retries.
func (b *bench) expectUndone() {
	b.t.Helper()
	got, _ := b.sessionWith(changeEvent + "Undone").Value(networkChange + "UndoneReason")
	b.t.Log(got)
	if !strings.Contains(got, "out of reach") || strings.Contains(got, "state was unknown") {
		b.t.Error("want the reason, with a remark from wpa_supplicant")
	}
}

func (b *bench) expectWiFi(want ...string) {
	b.t.Helper()
	var lines []string
	for _, each := range b.inform(&soap.GetParameterValues{ParameterNames: []string{"Device.WiFi."}}).(*soap.GetParameterValuesResponse).ParameterList {
		lines = append(lines, strings.TrimPrefix(each.Name, "Device.WiFi.")+"="+each.Value)
	}
	for _, line := range want {
		if !slices.Contains(lines, line) {
			b.t.Errorf("want %s in %q", line, lines)
		}
	}
}

func (b *bench) expectNoKeyInLog() {
	b.t.Helper()
	for _, key := range []string{"first key", "=a wrong key", "b#c"} {
		if strings.Contains(b.text(), key) {
			b.t.Errorf("the console shows %q", key)
		}
	}
}
