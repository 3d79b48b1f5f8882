package agent_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent/objects/tr135"
	"github.com/stbagent/stbagent/cwmpclient/soap"
)

const (
	monitoring    = tr135.Path + "ServiceMonitoring."
	decodedFrames = monitoring + "MainStream.1.Sample.AudioDecoderStats.DecodedFrames"
)

func TestANightOfSamplesWritesNoFlash(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.register(set(monitoring+"SampleEnable", "true", monitoring+"SampleInterval", "3600", monitoring+"ReportSamples", "8"))
		before := r.written()
		r.quiet(10 * time.Hour)
		if got := r.value(decodedFrames); got != strings.Repeat("112500,", 7)+"112500" || r.written() != before {
			t.Errorf("samples %s, and %d writes", got, r.written()-before)
		}

		r.powerCut()
		r.next("1 BOOT")
		r.quiet(time.Hour)
		if got := r.value(decodedFrames); got != "112500" {
			t.Errorf("an hour after a power cut: %s", got)
		}

		r.call(&soap.FactoryReset{})
		r.next("0 BOOTSTRAP", "1 BOOT")
		if samples, state := r.value(decodedFrames), r.value(monitoring+"SampleState"); samples != "" || state != "Disabled" {
			t.Errorf("after a factory reset: %s, %s", samples, state)
		}
	})
}

func TestSampleStateTriggersOneNotification(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.register(set(monitoring+"SampleEnable", "true", monitoring+"SampleInterval", "600", monitoring+"FetchSamples", "6"),
			notifyAt(2, monitoring+"SampleState"))
		for range 2 {
			r.quiet(50 * time.Minute)
			if state, _ := r.next("4 VALUE CHANGE").Value(monitoring + "SampleState"); state != "Enabled" {
				t.Errorf("SampleState was reported as %q", state)
			}
		}
		r.call(notifyAt(0, monitoring+"SampleState"))
		r.quiet(3 * time.Hour)
	})
}
