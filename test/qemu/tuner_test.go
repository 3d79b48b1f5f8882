//go:build qemu

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

const frontEnd = "Device.Services.STBService.1.Components.FrontEnd.1."

// TestTuner reads the kernel's virtual tuner while another program holds it.
func TestTuner(t *testing.T) {
	arm, files := boards("../..")[0], map[string]string{}
	built, _ := filepath.Glob(arm.built("vidtv/*"))
	for _, path := range built {
		content, err := os.ReadFile(path)
		must(t, err)
		files["dvb/"+filepath.Base(path)] = string(content)
	}
	b := newBench(t, arm, nil, files)
	b.powerOn(append(b.acceptConnectionRequests(), noBootDelay)...)
	b.session()
	b.shell("cd /dvb && for m in mc dvb-core dvb-vidtv-tuner dvb-vidtv-demod dvb-vidtv-bridge; do insmod $m.ko || exit; done")

	b.expectFrontEnd("Status=Enabled", "Tuner.Locked=false")
	b.tune("t 474000000")
	b.expectFrontEnd("Modulation.Locked=true", "Modulation.Frequency=474000", "Modulation.ChannelBandwidth=8MHz",
		"Modulation.Constellation=64QAM", "Modulation.CodeRateHP=2/3", "Modulation.GuardInterval=1/8", "Modulation.TransmissionMode=8k")
	b.tune("c 474000000")
	b.expectFrontEnd("Modulation.Locked=false", "Tuner.Locked=true", "Tuner.DeliverySystem=DVB-C", "Tuner.SymbolRate=6900000")
	b.tune("t 690000000") // The virtual tuner has nothing there.
	b.expectFrontEnd("Tuner.Locked=false", "Tuner.Frequency=690000")
}

func (b *bench) tune(args string) {
	b.shell("killall -q tune; sleep 1; /dvb/tune " + args + " >/dev/console 2>&1 & sleep 3; kill -0 $!")
}

// expectFrontEnd takes the ends of NAME=VALUE lines.
func (b *bench) expectFrontEnd(want ...string) {
	b.t.Helper()
	reply := b.call(&soap.GetParameterValues{ParameterNames: []string{frontEnd}}).Replies[0]
	var lines string
	for _, each := range reply.(*soap.GetParameterValuesResponse).ParameterList {
		lines += strings.TrimPrefix(each.Name, frontEnd) + "=" + each.Value + "\n"
	}
	b.t.Log("\n" + lines)
	for _, line := range want {
		if !strings.Contains(lines, line+"\n") {
			b.t.Errorf("want %s", line)
		}
	}
}
