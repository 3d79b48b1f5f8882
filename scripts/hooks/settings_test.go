package hooks

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/internal/testkit/reference"
)

// settingsBench runs a hook with BusyBox's tools and a root folder of its own.
type settingsBench struct {
	bench
	shell, script string
}

// onEachShell runs test with BusyBox's shell and with the system's.
func onEachShell(t *testing.T, script string, test func(b settingsBench)) {
	busybox := reference.Program(t, "busybox")
	for _, shell := range []string{busybox + " sh", "/bin/sh"} {
		t.Run(filepath.Base(shell), func(t *testing.T) {
			b := settingsBench{bench{T: t, folder: t.TempDir()}, shell, script}
			for tool := range strings.FieldsSeq("awk cat chmod cmp cp dirname grep mv readlink rm sed sync tail tr") {
				b.must(os.Symlink(busybox, b.path(tool)))
			}
			b.must(os.MkdirAll(b.path("root/etc/stbagent"), 0o755))
			test(b)
		})
	}
}

func (b settingsBench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b settingsBench) put(name, content string) {
	b.Helper()
	b.must(os.MkdirAll(filepath.Dir(b.path("root/"+name)), 0o755))
	b.write("root/"+name, content)
}

func (b settingsBench) run(step string, lines ...string) (string, error) {
	words := append(strings.Fields(b.shell), b.script, "-r", b.path("root"))
	script := exec.Command(words[0], append(words[1:], strings.Fields(step)...)...)
	script.Env = []string{"PATH=" + b.folder}
	if lines != nil {
		script.Stdin = strings.NewReader(strings.Join(lines, "\n") + "\n")
	}
	output, err := script.CombinedOutput()
	return string(output), err
}

func (b settingsBench) succeed(step string, lines ...string) string {
	b.Helper()
	output, err := b.run(step, lines...)
	if err != nil {
		b.Fatalf("%s %q: %v: %s", step, lines, err, output)
	}
	return output
}

func (b settingsBench) refuse(complaint, step string, lines ...string) {
	b.Helper()
	if output, err := b.run(step, lines...); err == nil || !strings.Contains(output, complaint) {
		b.Errorf("%s %q: %v, %q; want the complaint %q", step, lines, err, output, complaint)
	}
}

// change goes through the steps up to the verdict. It applies twice, as after a crash.
func (b settingsBench) change(lines ...string) {
	b.Helper()
	b.succeed("check", lines...)
	b.succeed("save")
	b.succeed("apply", lines...)
	b.succeed("apply", lines...)
}

func (b settingsBench) expectFile(name, want string) {
	b.Helper()
	if got, _ := os.ReadFile(b.path("root/" + name)); string(got) != want {
		b.Errorf("%s has %q, want %q", name, got, want)
	}
}

func TestTimeZone(t *testing.T) {
	const set, berlin = "Device.Time.LocalTimeZone=", "CET-1CEST,M3.5.0,M10.5.0/3"
	date := reference.Program(t, "date")
	onEachShell(t, "time.sh", func(b settingsBench) {
		b.put("usr/share/zoneinfo/UTC", "TZif\nUTC0\n")
		b.must(os.Symlink("../usr/share/zoneinfo/UTC", b.path("root/etc/localtime")))
		b.succeed("", set+berlin)
		b.expectFile("usr/share/zoneinfo/UTC", "TZif\nUTC0\n")

		july := time.Date(2030, time.July, 1, 12, 0, 0, 0, time.UTC)
		content, err := os.ReadFile(b.path("root/etc/localtime"))
		b.must(err)
		zone, err := time.LoadLocationFromTZData("", content)
		b.must(err)
		libc := exec.Command(date, "-d", fmt.Sprint("@", july.Unix()), "+%H %Z")
		libc.Env = []string{"TZ=:" + b.path("root/etc/localtime")}
		if got, _ := libc.Output(); string(got) != "14 CEST\n" || july.In(zone).Hour() != 14 {
			b.Errorf("the C library says %q, and Go %v", got, july.In(zone))
		}

		for _, wrong := range []string{"Europe/Berlin", "CET", "$(reboot)0", "CET-1CEST,M13.5.0,M10.5.0"} {
			b.refuse("POSIX time zone", "", set+wrong)
		}
		b.expectFile("etc/localtime", string(content))

		b.put("data/TZ", "UTC0\n")
		b.must(os.Symlink("../data/TZ", b.path("root/etc/TZ")))
		b.succeed("", set+"EST+5 EDT,M4.1.0/2,M10.5.0/2")
		b.expectFile("data/TZ", "EST+5EDT,M4.1.0/2,M10.5.0/2\n")
		b.succeed("", set+"<+03>-3")
		b.expectFile("data/TZ", "<+03>-3\n")
		b.expectFile("etc/ntp.conf", "")
	})
}

func TestTimeServers(t *testing.T) {
	const first, second = "Device.Time.NTPServer1=", "Device.Time.NTPServer2="
	onEachShell(t, "time.sh", func(b settingsBench) {
		b.put("etc/systemd/timesyncd.conf", "[Time]\n#NTP=\n")
		b.succeed("", second+"b.example", first+"a.example")
		b.expectFile("etc/systemd/timesyncd.conf", "[Time]\n#NTP=\nNTP=a.example b.example\n")
		b.succeed("", first, second+"2001:db8::1")
		b.expectFile("etc/systemd/timesyncd.conf", "[Time]\n#NTP=\nNTP=2001:db8::1\n")

		b.put("etc/ntp.conf", "driftfile /var/drift\nserver 127.127.1.0\npool a.example maxpoll 9\nserver b.example\nserver c.example\n")
		b.put("etc/init.d/S49ntp", "#!/bin/sh\necho $1 >$PATH/root/restarted\n")
		b.succeed("", second+"new.example")
		const want = "driftfile /var/drift\nserver 127.127.1.0\npool a.example maxpoll 9\nserver new.example iburst\nserver c.example\n"
		b.expectFile("etc/ntp.conf", want)
		b.expectFile("restarted", "restart\n")

		for _, wrong := range []string{"a.example includefile", "$(id)", "-x", `a"b`, "机顶盒"} {
			b.refuse("host name", "", "Device.Time.LocalTimeZone=UTC0", first+wrong)
		}
		b.refuse("cannot switch NTP off", "", "Device.Time.Enable=false")
		b.expectFile("etc/ntp.conf", want)
		b.expectFile("etc/localtime", "")

		b.put("etc/init.d/S49ntp", "#!/bin/sh\nexit 1\n")
		b.refuse("restart failed", "", first+"other.example")
	})
}

func TestTimeServersOnABoxWithoutAFile(t *testing.T) {
	const set = "Device.Time.NTPServer1=a.example"
	onEachShell(t, "time.sh", func(b settingsBench) {
		b.put("run/systemd/system/unit", "")
		b.put("etc/systemd/system.conf", "")
		b.standIn("systemctl", `[ "$3" = systemd-timesyncd ]`)
		b.succeed("", set)
		b.expectFile("etc/systemd/timesyncd.conf", "[Time]\nNTP=a.example\n")

		b.must(os.Remove(b.path("root/etc/systemd/timesyncd.conf")))
		b.must(os.Symlink("../run/chrony.conf", b.path("root/etc/chrony.conf")))
		b.succeed("", set)
		b.expectFile("run/chrony.conf", "server a.example iburst\n")
	})
}

func TestNameServers(t *testing.T) {
	const (
		row    = "Device.DNS.Client.Server."
		leased = "search lan\nnameserver 192.0.2.1\nnameserver 192.0.2.2\nnameserver 192.0.2.3\n"
		ours   = " # Chosen by the operator\n"
		chosen = "nameserver 2001:db8::53" + ours + "nameserver 192.0.2.3" + ours
	)
	onEachShell(t, "dns.sh", func(b settingsBench) {
		b.put("run/resolv.conf", leased)
		b.must(os.Symlink("../run/resolv.conf", b.path("root/etc/resolv.conf")))
		b.change(row+"1.Enable=false", row+"2.DNSServer=2001:db8::53")
		b.expectFile("run/resolv.conf", chosen+strings.ReplaceAll(leased, "nameserver", "# Replaced: nameserver"))

		// The box reboots into another network, and loses what was in RAM.
		const moved = "search other\nnameserver 198.51.100.1\n"
		const replaced = "search other\n# Replaced: nameserver 198.51.100.1\n"
		b.must(os.RemoveAll(b.path("root/run")))
		b.put("run/resolv.conf", moved)
		b.succeed("refresh")
		b.expectFile("run/resolv.conf", chosen+replaced)
		b.succeed("undo")
		b.succeed("undo")
		b.succeed("forget")
		b.succeed("refresh")
		b.expectFile("run/resolv.conf", moved)

		b.change("Device.LAN.DNSServers=192.0.2.7, 192.0.2.8")
		b.succeed("forget")
		b.change(row + "1.DNSServer=192.0.2.99")
		b.succeed("undo")
		b.expectFile("run/resolv.conf", "nameserver 192.0.2.7"+ours+"nameserver 192.0.2.8"+ours+replaced)
		b.change("Device.LAN.DNSServers=")
		b.expectFile("run/resolv.conf", moved)

		b.refuse("cannot set", "check", "Device.DNS.Client.Enable=false")
		b.refuse("cannot set", "check", row+"1.Interface=Device.IP.Interface.1")
		b.refuse("IP addresses", "check", row+"1.DNSServer=$(id)")
	})
}

// Buildroot's script for udhcpc replaces only the lines that end in the interface's name.
func TestNameServersBesideAClientThatEditsTheFile(t *testing.T) {
	const file, nextLease = "etc/resolv.conf", "search other # eth0\nnameserver 198.51.100.1 # eth0\n"
	onEachShell(t, "dns.sh", func(b settingsBench) {
		b.put(file, "search lan # eth0\nnameserver 192.0.2.1 # eth0\n")
		b.change("Device.DNS.Client.Server.1.DNSServer=192.0.2.7")
		content, err := os.ReadFile(b.path("root/" + file))
		b.must(err)
		b.put(file, regexp.MustCompile(".*# eth0\n").ReplaceAllString(string(content), "")+nextLease)
		b.succeed("refresh")
		b.succeed("undo")
		b.expectFile(file, nextLease)
	})
}

func TestWiFiProfiles(t *testing.T) {
	const (
		profile = "Device.WiFi.EndPoint.101.Profile."
		file    = "etc/wpa_supplicant.conf"
		head    = "ctrl_interface=/var/run/wpa_supplicant\n"
		hexKey  = "d48fe6d7763c1f29ff6714a297922f3dd1f67a2c8252097083c8dae6bd390376"
		first   = "network={\r\n  ssid=\"home\"\r\n  psk=" + hexKey + "\r\n}\r\n"
		factory = head + first + "network={\n\tssid=\"guest\"\n\tbssid=02:00:00:00:00:01\n\tkey_mgmt=NONE\n\tdisabled=1\n}\n"
		odd     = ` # "Ł" $(id) ` + "`id`" + ` \n }= `
	)
	onEachShell(t, "wifi.sh", func(b settingsBench) {
		b.refuse("no configuration file", "check")
		b.put(file, factory)
		b.standIn("wpa_cli", "exit 255")
		b.refuse("does not answer", "check")
		b.standIn("wpa_cli", `case $5 in ping) echo PONG ;; reconfigure) echo OK ;; list_networks) echo '0 home any [TEMP-DISABLED]' ;; esac`)

		b.change(profile+"2.Enable=true", profile+"2.Priority=0", profile+"2.SSID="+odd,
			profile+"2.Security.KeyPassphrase="+odd, profile+"2.Security.ModeEnabled=WPA2-Personal", "Device.WiFi.Radio.101.RegulatoryDomain=DE ")
		b.expectFile(file, "country=DE\n"+head+first+"network={\n\tssid=\""+odd+"\"\n\tpriority=255\n\tpsk=\""+odd+"\"\n\tkey_mgmt=WPA-PSK\n\tproto=RSN\n}\n")
		if calls, _ := os.ReadFile(b.path("calls")); strings.Contains(string(calls), "Ł") || !strings.Contains(string(calls), "reconfigure") {
			b.Errorf("wpa_cli got %s", calls)
		}
		if remark := b.succeed("undo"); !strings.Contains(remark, "wrong key") {
			b.Errorf("the undo says %q", remark)
		}
		b.succeed("undo")
		b.succeed("forget")
		b.expectFile(file, factory)
		b.expectFile(file+".saved", "")

		b.succeed("apply", profile+"1.SSID=home")
		b.put(file, factory)
		b.refuse("fits only its old SSID", "apply", profile+"1.SSID=other")
		b.refuse("no WPA3", "check", profile+"1.Security.ModeEnabled=WPA3-Personal")
		b.refuse("security mode", "check", profile+"1.Security.ModeEnabled=WEP-64")
		b.refuse("no network number 3", "check", profile+"3.SSID=other")
		b.refuse("sets only wlan0", "check", "Device.WiFi.EndPoint.102.Profile.1.SSID=other")
		b.refuse("from a profile", "check", "Device.WiFi.Radio.101.Channel=6")
		b.refuse("reference to a profile", "check", "Device.WiFi.EndPoint.101.ProfileReference=$(id)")
		b.expectFile(file, factory)

		b.change("Device.WiFi.EndPoint.101.ProfileReference=" + profile + "2.")
		b.expectFile(file, strings.NewReplacer("\tdisabled=1\n", "", "}\r\n", "\tdisabled=1\n}\r\n").Replace(factory))

		b.put(file, head)
		b.change(profile+"1.Enable=true", profile+"1.SSID=new", profile+"1.Security.PreSharedKey="+hexKey)
		b.expectFile(file, head+"network={\n\tkey_mgmt=WPA-PSK\n\tssid=\"new\"\n\tpsk="+hexKey+"\n}\n")

		// wpa_supplicant would take these for the start of a comment.
		b.standIn("wpa_passphrase", "exit 127")
		commented := []string{profile + `1.SSID=Ł"#`, profile + `1.Security.KeyPassphrase= abc"#$x `, profile + `1.Security.SAEPassphrase=a"#`}
		b.refuse("", "apply", commented...)
		b.standIn("wpa_passphrase", `IFS= read -r key; [ "$1:$key" = 'Ł"#: abc"#$x ' ] && echo "	psk=00ff"`)
		b.succeed("apply", commented...)
		b.expectFile(file, head+"network={\n\tkey_mgmt=WPA-PSK\n\tssid=c5812223\n\tsae_password=612223\n\tpsk=00ff\n}\n")

		b.put(file, first)
		b.refuse("no ctrl_interface", "check")
	})
}
