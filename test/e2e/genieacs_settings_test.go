//go:build interop

package e2e

import (
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const networkChangeObject = "Device.X_00AB12_NetworkChange."

// shippedHook is a script's command, confined to the box's own root folder.
func shippedHook(t *testing.T, name string) string {
	script, err := filepath.Abs("../../scripts/hooks/" + name)
	must(t, err)
	return fmt.Sprintf("[env, 'PATH=$DIR/bin:/usr/bin:/bin', %q, -r, $DIR/root]", script)
}

func (b *box) fileHas(name, text string) bool {
	content, _ := os.ReadFile(b.path(name))
	return strings.Contains(string(content), text)
}

// startBehindLink registers a box that reaches GenieACS only while isUp says so.
func startBehindLink(g *genie, b *box, isUp func() bool, sections ...string) {
	t := g.t
	acs, err := url.Parse(g.cwmp)
	must(t, err)
	link, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { link.Close() })
	go func() {
		for {
			near, err := link.Accept()
			if err != nil {
				return
			}
			go forwardIf(isUp(), near, acs.Host)
		}
	}()
	g.configure(b, append(sections,
		fmt.Sprintf("acs: {url: 'http://%s%s', username: %q, password: %q}", link.Addr(), acs.Path, required(t, "USERNAME"), required(t, "PASSWORD")))...)
	b.start()
	g.awaitSession(b, "0 BOOTSTRAP, 1 BOOT", 1)
}

func forwardIf(isUp bool, near net.Conn, address string) {
	defer near.Close()
	if !isUp {
		return
	}
	far, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(far, near)
		far.Close()
	}()
	_, _ = io.Copy(near, far)
}

// awaitUndone waits for GenieACS's own record of an undo, which no task has fetched.
func (g *genie) awaitUndone(count int, parameter, reason string) {
	g.t.Helper()
	eventually(g.t, "the undo in GenieACS", func() bool { return g.value(networkChangeObject+"UndoneCount") == fmt.Sprint(count) })
	parameters, got := g.value(networkChangeObject+"UndoneParameters"), g.value(networkChangeObject+"UndoneReason")
	if g.value(networkChangeObject+"Status") != "Undone" || parameters != parameter || !strings.Contains(got, reason) {
		g.t.Errorf("%s was undone because %s; want %s and %q", parameters, got, parameter, reason)
	}
	g.t.Log(got)
}

func (g *genie) expectRefusal(wake func(), complaint, path, value string) {
	g.t.Helper()
	fault := g.fail(genieTask{Name: "setParameterValues", ParameterValues: [][2]string{{path, value}}}, wake)
	if !strings.Contains(fmt.Sprint(fault.Detail), complaint) {
		g.t.Errorf("%s: %+v; want %q", path, fault, complaint)
	}
}

func TestGenieACSSetsTimeAndLanguage(t *testing.T) {
	const zone, ntp, language = "Device.Time.LocalTimeZone", "Device.Time.NTPServer1", "Device.UserInterface.CurrentLanguage"
	for _, root := range []string{"Device:2", "Device:1"} {
		t.Run(root, func(t *testing.T) {
			g, b := registeredWithGenie(t, "data_model: {root: '"+root+"'}",
				"vendor: {write_hooks: [{path: Device.Time., command: "+shippedHook(t, "time.sh")+"}, {path: Device.UserInterface., command: [cat]}]}")
			writeFile(t, b.path("root/etc/locale.conf"), "LANG=\"en_GB.UTF-8\"\r\n")
			if got := g.read(language); got != "en-GB" {
				t.Errorf("the language is %q", got)
			}
			want := [][2]string{{zone, "<+03>-3"}, {ntp, "ntp.example.net"}, {language, "tr"}}
			g.set(nil, want...)
			g.expectRefusal(nil, "expected a POSIX time zone", zone, "Mars/Olympus")
			g.expectRefusal(nil, "expected a host name", ntp, "$(reboot)")
			g.expectRefusal(nil, "expected a language tag", language, "tr; reboot")
			for _, pair := range want {
				if got := g.read(pair[0]); got != pair[1] {
					t.Errorf("%s is %q", pair[0], got)
				}
			}
			if local := g.read("Device.Time.CurrentLocalTime"); local == "" || !strings.Contains(b.mustCLI("get", "Device.Time.CurrentLocalTime"), "+03:00") {
				t.Errorf("the local time is %q", local)
			}
		})
	}
}

func TestGenieACSSetsNameServers(t *testing.T) {
	for root, path := range map[string]string{"Device:2": "Device.DNS.Client.Server.1.DNSServer", "Device:1": "Device.LAN.DNSServers"} {
		t.Run(root, func(t *testing.T) {
			const resolv = "root/etc/resolv.conf"
			g := newGenie(t)
			b := g.newBox()
			inform := func() { b.mustCLI("inform") }
			writeFile(t, b.path(resolv), "nameserver 192.0.2.1\n")
			must(t, os.MkdirAll(b.path("root/etc/stbagent"), 0o755))
			startBehindLink(g, b, func() bool { return !b.fileHas(resolv, "192.0.2.99") }, "data_model: {root: '"+root+"'}",
				"vendor: {network_timeout: 1s, write_hooks: [{path: "+path+", command: "+shippedHook(t, "dns.sh")+", network: true, steps: true}]}")

			g.set(inform, [2]string{path, "192.0.2.53"})
			b.awaitLog("network change kept", 1)
			g.set(inform, [2]string{path, "192.0.2.99"})
			eventually(t, "the wrong server", func() bool { return b.fileHas(resolv, "192.0.2.99") })
			b.reboot()
			g.awaitUndone(1, path, "the ACS was out of reach")
			if got := b.mustCLI("get", path); got != path+"=192.0.2.53\n" {
				t.Errorf("the box has %s", got)
			}
		})
	}
}

// The radio and wpa_cli are stand-ins here. test/qemu has the real ones.
func TestGenieACSSetsAWiFiKey(t *testing.T) {
	const (
		file    = "root/etc/wpa_supplicant.conf"
		profile = "Device.WiFi.EndPoint.101.Profile.1."
		key     = profile + "Security.KeyPassphrase"
		oddKey  = `s3cret #"$HOME' <é>`
	)
	g := newGenie(t)
	b := g.newBox()
	inform := func() { b.mustCLI("inform") }
	writeFile(t, b.path(file), "ctrl_interface=/var/run/wpa_supplicant\nnetwork={\n\tssid=\"home\"\n\tpsk=\"s3cret one\"\n}\n")
	writeFile(t, b.path("bin/wpa_cli"), "#!/bin/sh\ncase $5 in ping) echo PONG ;; reconfigure) [ -e \"$0.broken\" ] && rm \"$0.broken\" || echo OK ;; esac\n")
	must(t, os.Chmod(b.path("bin/wpa_cli"), 0o700))
	startBehindLink(g, b, func() bool { return !b.fileHas(file, "s3cret wrong") },
		"platform: {kind: sim}", "device: {manufacturer: Acme, oui: 00AB12, product_class: Box, serial: $SERIAL}", "log: {level: debug, trace: true}",
		"vendor: {network_timeout: 1s, write_hooks: [{path: Device.WiFi., command: "+shippedHook(t, "wifi.sh")+", network: true, steps: true}]}")

	g.set(inform, [2]string{key, oddKey}, [2]string{profile + "SSID", `机顶盒 "$x"`})
	b.awaitLog("network change kept", 1)

	g.set(inform, [2]string{key, "s3cret wrong"})
	g.awaitUndone(1, key, "the ACS was out of reach")

	writeFile(t, b.path("bin/wpa_cli.broken"), "")
	g.set(inform, [2]string{profile + "SSID", "other"})
	g.awaitUndone(2, profile+"SSID", "wpa_supplicant did not take its file")

	g.expectRefusal(inform, "8 to 63 bytes", key, "s3cret")
	g.expectRefusal(inform, "one line", profile+"SSID", "two\nlines")
	g.expectRefusal(inform, "cannot set the security mode", profile+"Security.ModeEnabled", "WEP-64")
	if !b.fileHas(file, `psk="`+oddKey+"\"\n") || !b.fileHas(file, `ssid="机顶盒 "$x""`) {
		t.Error("the file lacks the settings that worked")
	}
	g.do(genieTask{Name: "refreshObject", ObjectName: new("Device.WiFi")}, inform)
	if g.value(key) != "" || strings.Contains(b.log.String(), "s3cret") {
		t.Error("a key was read or logged")
	}
}
