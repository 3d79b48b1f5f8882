package dhcp

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/internal/testkit/netns"
	"github.com/stbagent/stbagent/internal/testkit/reference"
)

const (
	acs   = "https://acs.example.net/cwmp"
	forum = "\x00\x00\x0d\xe9"
)

func sized(code, value string) string { return code + string([]byte{byte(len(value))}) + value }

func TestParse(t *testing.T) {
	whole := Offer{URL: acs, ProvisioningCode: "gold", RetryMinimumWait: 30, RetryMultiplier: 1500}
	values := func(url, code, wait, multiplier string) string {
		return sized(url, acs+"\x00") + sized(code, "gold") + sized(wait, "30") + sized(multiplier, "1500")
	}
	for option, payload := range map[int]string{
		43:  "\x00" + sized("\x09", "other") + values("\x01", "\x02", "\x03", "\x04") + "\xff\x01",
		125: sized("\x00\x00\x00\x09", sized("\x0b", "other")) + sized(forum, values("\x0b", "\x0c", "\x0d", "\x0e")+sized("\x01", "00AB12")),
		17:  forum + values("\x00\x01\x00", "\x00\x02\x00", "\x00\x03\x00", "\x00\x04\x00"),
	} {
		if got, err := Parse(option, []byte(payload)); got != whole || err != nil {
			t.Errorf("option %d: %+v, %v", option, got, err)
		}
	}
	for _, c := range []struct {
		option        int
		payload, want string
	}{
		{43, "", "nothing about"},
		{125, sized(forum, sized("\x04", "00AB12")), "nothing about"},
		{17, "\x00\x00\x00\x09" + sized("\x00\x01\x00", acs), "nothing about"},
		{43, sized("\x01", acs)[:10], "cut short"},
		{125, forum, "cut short"},
		{17, "\x00", "cut short"},
		{43, sized("\x01", "file:///etc/hostname"), "URL"},
		{43, sized("\x01", "http://user:password@acs/"), "URL"},
		{43, sized("\x01", acs) + sized("\x02", "a\nb"), "provisioning code"},
		{43, sized("\x03", "\x00\x1e"), "minimum wait"},
		{43, sized("\x04", "999"), "multiplier"},
		{60, "", "not 60"},
	} {
		if got, err := Parse(c.option, []byte(c.payload)); got != (Offer{}) || err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("option %d %q: %+v, %v", c.option, c.payload, got, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sized("\x01", acs)))
	f.Add([]byte(sized(forum, sized("\x0b", acs)+sized("\x0e", "2000"))))
	f.Add([]byte(forum + sized("\x00\x01\x00", acs)))
	f.Fuzz(func(t *testing.T, payload []byte) {
		for _, option := range []int{VendorSpecific, VendorIdentifying, VendorOptionsV6} {
			offer, err := Parse(option, payload)
			if (err == nil) == (offer == Offer{}) || strings.ContainsAny(offer.URL+offer.ProvisioningCode, "\x00\r\n") {
				t.Errorf("option %d: %+v, %v", option, offer, err)
			}
		}
	})
}

// A lease goes from BusyBox's server to its client, whose script must hand both
// options to an agent that is not yet up at the first try.
func TestScriptUnderUdhcpc(t *testing.T) {
	busybox := reference.Program(t, "busybox")
	box, router := netns.New(t), netns.New(t)
	netns.Connect(netns.End{In: box, Device: "eth0"}, netns.End{In: router, Device: "lan", Addresses: []string{"10.0.0.1/24"}})
	option43, option125 := fmt.Sprintf("%x", sized("\x01", acs)), fmt.Sprintf("%x", sized(forum, sized("\x0b", acs)))
	folder := t.TempDir()
	for name, content := range map[string]string{
		"udhcpd.conf": fmt.Sprintf("interface lan\nstart 10.0.0.2\nend 10.0.0.9\nmax_leases 8\nlease_file %[1]s/leases\npidfile %[1]s/pid\noption 43 %s\noption 125 %s\n", folder, option43, option125),
		"stbagent":    "#!/bin/sh\nmkdir \"$0.tried.$2\" && exit 3\necho \"$*\" >>\"$0.calls\"\n",
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	router.Start(exec.Command(busybox, "udhcpd", "-f", "-a", "1", filepath.Join(folder, "udhcpd.conf")))
	box.Shell("LEASE_DIR=" + folder + "/run PATH=" + folder + ":$PATH busybox udhcpc -fqn -T 1 -t 10 -i eth0 -V dslforum.org -O 43 -s $PWD/../../scripts/udhcpc/stbagent.script")

	want := []string{"dhcp 125 " + option125 + "\n", "dhcp 43 " + option43 + "\n"}
	var calls []string
	for deadline := time.Now().Add(30 * time.Second); len(calls) < len(want) && time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		content, _ := os.ReadFile(filepath.Join(folder, "stbagent.calls"))
		calls = slices.Sorted(strings.Lines(string(content)))
	}
	if !slices.Equal(calls, want) {
		t.Errorf("got %q, want %q", calls, want)
	}
}
