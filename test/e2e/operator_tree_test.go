package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

const (
	iptvTree  = "Device.X_CTC_IPTV."
	iptvSTBID = "3B1001990070114000010200AB120001"
)

// iptvExample returns the manual's example, with its files in the box's folder.
func iptvExample(t *testing.T) string {
	text, err := os.ReadFile("../../docs/examples/iptv-operator.yaml")
	must(t, err)
	return strings.NewReplacer("/var/lib/iptv/", "$DIR/iptv/", "/usr/libexec/iptv/", "$DIR/iptv/").Replace(string(text))
}

// bootAsIPTVBox supplies what the example expects of a box, and starts it.
func (b *box) bootAsIPTVBox() {
	writeFile(b.t, b.path("iptv/stbid"), iptvSTBID+"\n")
	writeFile(b.t, b.path("iptv/first-use"), "2026-03-01T08:00:00+08:00\n")
	writeFile(b.t, b.path("iptv/set-account"), "#!/bin/sh\nsort >\"$0.input\"\n")
	writeFile(b.t, b.path("iptv/statistics"), "#!/bin/sh\nprintf '%s\\n' AuthFailNumbers=2 MultiFailNumbers=0x1f VodFailNumbers=0\n")
	b.start()
	b.awaitTheWaitForReady()
	b.mustCLI("publish", iptvTree+"StatisticConfiguration.LogUploadInterval=3600", "Device.X_00E0FC.ErrorCode.1.Value=10071")
	b.mustCLI("ready")
}

// iptvSettings are names and values that an operator sets.
func iptvSettings() [][2]string {
	return [][2]string{
		{iptvTree + "ServiceInfo.Password", "s3cret"},
		{iptvTree + "ServiceInfo.UserID", "021555@iptv"},
		{"Device.X_00E0FC.ServiceInfo.UserID", "021555"},
		{"Device.X_CMCC_OTV.ServiceInfo.PPPoEID", "139555"},
		{server + "URLBackup", "http://backup.example.net/"},
		{"Device.UserInterface.AutoUpdateServer", "http://update.example.net/"},
		{"Device.UserInterface.CurrentLanguage", "en"},
		{"Device.UserInterface.Logo.X_CT-COM_BootPicURL", "http://epg.example.net/logo.png"},
	}
}

// iptvReadings are what the ACS reads after it has set iptvSettings.
func iptvReadings() [][2]string {
	return append(iptvSettings()[1:],
		[2]string{iptvTree + "ServiceInfo.Password", ""},
		[2]string{"Device.X_00E0FC.STBID", iptvSTBID},
		[2]string{"Device.X_00E0FC.ErrorCode.1.Value", "10071"},
		[2]string{iptvTree + "ServiceStatistics.MultiFailNumbers", "31"},
		[2]string{iptvTree + "StatisticConfiguration.LogUploadInterval", "3600"},
	)
}

func (b *box) expectIPTVSettingsApplied() {
	b.t.Helper()
	for file, want := range map[string]string{"set-account.input": "Password=s3cret\nUserID=021555@iptv\n", "boot-logo-url": "http://epg.example.net/logo.png\n"} {
		if got, err := os.ReadFile(b.path("iptv/" + file)); string(got) != want {
			b.t.Errorf("%s holds %q, %v; want %q", file, got, err, want)
		}
	}
}

func TestNamesArePublishedWithoutADeclaration(t *testing.T) {
	acs, url := startACS(t)
	b := newBox(t, url, "control: {wait_for_ready: 1h}")
	names := []string{
		"Device.X_00E0FC.ServiceInfo.UserID", server + "URLBackup", "Device.UserInterface.AutoUpdateServer",
		"Device.UserInterface.Logo.X_CT-COM_BootPicURL", "Device.Services.STBService.1.AVStreams.AVStream.7.X_CTC_Channel",
	}
	acs.Queue(&soap.GetParameterValues{ParameterNames: names})
	b.start()
	b.awaitTheWaitForReady()
	for _, name := range names {
		b.mustCLI("publish", name+"="+name)
	}
	b.expectRefusal(1, "declare it", "publish", "Device.Services.STBService.1.AVStreams.AVStream.7.Title=One")
	b.mustCLI("ready")
	replies := acs.Next(t).Replies
	read, ok := replies[0].(*soap.GetParameterValuesResponse)
	if !ok || len(read.ParameterList) != len(names) {
		t.Fatalf("got %+v", replies[0])
	}
	for _, p := range read.ParameterList {
		if p.Value != p.Name {
			t.Errorf("%s is %q", p.Name, p.Value)
		}
	}
}

func TestIPTVOperatorExample(t *testing.T) {
	acs, url := startACS(t)
	b := newBox(t, url, iptvExample(t))
	write := new(soap.SetParameterValues)
	for _, pair := range iptvSettings() {
		write.ParameterList = append(write.ParameterList, soap.ParameterValue{Name: pair[0], Value: pair[1]})
	}
	acs.Queue(write, &soap.GetParameterValues{ParameterNames: []string{"Device."}})
	b.bootAsIPTVBox()
	first := acs.Next(t)
	if id, _ := first.Value(iptvTree + "STBID"); id != iptvSTBID {
		t.Errorf("the Inform has the STBID %q", id)
	}
	read, ok := first.Replies[1].(*soap.GetParameterValuesResponse)
	if !ok {
		t.Fatalf("replies %+v", first.Replies)
	}
	values := map[string]string{}
	for _, p := range read.ParameterList {
		values[p.Name] = p.Value
	}
	for _, pair := range append(iptvReadings(), [2]string{"Device.DeviceInfo.FirstUseDate", "2026-03-01T00:00:00Z"}) {
		if got, exists := values[pair[0]]; !exists || got != pair[1] {
			t.Errorf("%s is %q, want %q", pair[0], got, pair[1])
		}
	}
	b.expectIPTVSettingsApplied()

	for _, code := range []string{"M CTC LOG_PERIODIC", "M X_CTC_SHUT_DOWN", "X CTC ALARM"} {
		b.mustCLI("event", code)
		expectEvents(t, acs.Next(t), code)
	}
	if report := b.mustCLI("check"); !strings.Contains(report, `spelling parameter="`+server+`URLBackup"`) || strings.Contains(report, `parameter="`+iptvTree) {
		t.Errorf("check printed:\n%s", report)
	}
}
