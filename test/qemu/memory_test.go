//go:build qemu

package main

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

const (
	idleSessions = 100
	// maxRSS is the agent's stated limit, in kB.
	maxRSS = 32 << 10
)

func TestMemory(t *testing.T) {
	onEachBoard(t, func(t *testing.T, board board) {
		for _, scheme := range []string{"http", "https"} {
			measureMemory(newBench(t, board, nil, nil), scheme)
		}
	})
}

func measureMemory(b *bench, scheme string) {
	show := func(what, value string) int {
		fmt.Printf("%-4s  %-5s  %-36s %6s kB\n", b.machine.board.name, scheme, what, value)
		kB, err := strconv.Atoi(value)
		must(b.t, err)
		return kB
	}
	status := func(field string) string {
		return b.shell("awk '/^" + field + ":/ { print $2 }' /proc/" + agentPID + "/status")
	}

	b.powerOn(append(b.acceptConnectionRequests(), noBootDelay,
		"STBAGENT_ACS_URL="+scheme+"://"+acsAddress+"/cwmp", "STBAGENT_CONNECTION_REQUEST_MAX_PER_MINUTE=0",
		// The agent stays up after a download, so that its peak can be read.
		"STBAGENT_HOOKS_INSTALL_FIRMWARE=[/usr/sbin/slot]")...)
	b.session()
	show("binary on disk", b.shell("echo $(($(wc -c </usr/bin/stbagent) / 1024))"))
	for range idleSessions {
		b.call()
	}
	b.shell("sleep 15")
	show(fmt.Sprintf("idle RssAnon after %d sessions", idleSessions), status("RssAnon"))
	show(fmt.Sprintf("idle RSS after %d sessions", idleSessions), status("VmRSS"))

	for range 3 {
		b.call(&soap.GetParameterNames{ParameterPath: "Device."}, &soap.GetParameterValues{ParameterNames: []string{"Device."}})
	}
	for n := range 20 {
		b.acs.Queue(setValues("Device.DeviceInfo.ProvisioningCode", strconv.Itoa(n), server+"STUNUsername", strconv.Itoa(n)))
	}
	b.call()
	b.call(download(scheme, "1.0.img"))
	// 9010 from the installer's usage message shows that the image was fetched and verified.
	if report := b.expectSession("7 TRANSFER COMPLETE", "M Download").Requests[0].(*soap.TransferComplete); report.FaultCode != 9010 {
		b.t.Errorf("the download ended with %+v", report)
	}
	if peak := show("peak RSS: refreshes, sets, a download", status("VmHWM")); peak > maxRSS {
		b.t.Errorf("the peak of %d kB is over the limit", peak)
	}
	b.cutPower()
}
