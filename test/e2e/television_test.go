package e2e

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

const (
	stbService        = "Device.Services.STBService.1."
	serviceMonitoring = stbService + "ServiceMonitoring."
	streamTotals      = serviceMonitoring + "MainStream.1.Total."
	streamSamples     = serviceMonitoring + "MainStream.1.Sample."
)

// televisionOperator is an ACS as an operator uses it.
type televisionOperator struct {
	// set takes names and values in turn, and reports whether the box took them.
	set func(pairs ...string) bool
	// read fetches the service, and returns a way to look up its values.
	read func() (value func(path string) string)
}

// joinGroup gives the box the table that its kernel would have.
func (b *box) joinGroup(group string) {
	number := binary.NativeEndian.Uint32(netip.MustParseAddr(group).AsSlice())
	writeFile(b.t, b.path("root/proc/net/igmp"), fmt.Sprintf("Idx\tDevice    : Count Querier\tGroup    Users Timer\tReporter\n"+
		"2\teth0      :     1      V2\n\t\t\t\t%08X     1 0:00000000\t\t1\n", number))
}

// investigateAFreeze has the operator see what the box plays, and what went wrong with it.
func investigateAFreeze(t *testing.T, b *box, operator televisionOperator) {
	const (
		groups    = stbService + "Components.FrontEnd.101.IP.IGMP.ClientGroup."
		stream    = stbService + "AVStreams.AVStream.1"
		playState = stbService + "AVPlayers.AVPlayer.1.X_00AB12_PlayState"
		disk      = stbService + "Components.PVR.Storage.1.Name"
	)
	expect := func(entries ...string) {
		t.Helper()
		value := operator.read()
		for _, entry := range entries {
			if path, want, _ := strings.Cut(entry, "="); value(path) != want {
				t.Errorf("%s is %q, want %q", path, value(path), want)
			}
		}
	}
	b.joinGroup("233.252.0.1")
	playing := []string{stream + ".Name=One", stream + ".PVRState=Disabled", playState + "=Playing", disk + "=USB disk"}
	b.mustCLI(append([]string{"publish"}, playing...)...)
	b.mustCLI("publish", serviceMonitoring+"MainStream.1.AVStream="+stream,
		streamTotals+"DejitteringStats.Underruns=10", streamTotals+"TCPStats.BytesReceived=4294967000")
	expect(append(playing, groups+"167510018.GroupAddress=233.252.0.1", groups+"167510018.X_00AB12_Version=v2", serviceMonitoring+"SampleState=Disabled")...)

	if operator.set(serviceMonitoring+"SampleEnable", "true", serviceMonitoring+"ReportSamples", "100000") {
		t.Error("the box took more samples than it can hold")
	}
	expect(serviceMonitoring + "SampleState=Disabled")
	if !operator.set(serviceMonitoring+"SampleEnable", "true", serviceMonitoring+"SampleInterval", "3600") {
		t.Fatal("sampling was refused")
	}
	b.joinGroup("233.252.0.2")
	b.mustCLI("publish", stream+".Name=Two", stream+".PVRState=Paused", playState+"=Buffering",
		streamTotals+"DejitteringStats.Underruns=13", streamTotals+"TCPStats.BytesReceived=704")
	b.mustCLI("withdraw", serviceMonitoring+"MainStream.")
	if !operator.set(serviceMonitoring+"ForceSample", "true") {
		t.Fatal("ForceSample was refused")
	}
	expect(groups+"167510018.GroupAddress=", groups+"167510019.GroupAddress=233.252.0.2", playState+"=Buffering",
		streamSamples+"DejitteringStats.Underruns=3", streamSamples+"TCPStats.BytesReceived=1000",
		streamSamples+"SignificantChanges=1", streamSamples+"PVRTimeShift=1")
}

func TestAnOperatorInvestigatesAFreeze(t *testing.T) {
	acs, url := startACS(t)
	b := newBox(t, url)
	b.start()
	acs.Next(t)
	call := func(request soap.Message) soap.Message {
		acs.Queue(request)
		b.mustCLI("inform")
		return acs.Next(t).Replies[0]
	}
	investigateAFreeze(t, b, televisionOperator{
		set: func(pairs ...string) bool {
			_, isFault := call(setValues(pairs...)).(*soap.Fault)
			return !isFault
		},
		read: func() func(string) string {
			values := map[string]string{}
			reply := call(&soap.GetParameterValues{ParameterNames: []string{stbService}})
			for _, each := range reply.(*soap.GetParameterValuesResponse).ParameterList {
				values[each.Name] = each.Value
			}
			return func(path string) string { return values[path] }
		},
	})
}
