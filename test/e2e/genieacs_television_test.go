//go:build interop

package e2e

import (
	"slices"
	"strings"
	"testing"
)

func TestGenieACSInvestigatesAFreeze(t *testing.T) {
	g, b := registeredWithGenie(t)
	inform := func() { b.mustCLI("inform") }
	investigateAFreeze(t, b, televisionOperator{
		set: func(pairs ...string) bool {
			task := genieTask{Name: "setParameterValues"}
			for pair := range slices.Chunk(pairs, 2) {
				task.ParameterValues = append(task.ParameterValues, [2]string(pair))
			}
			g.queue(task, inform)
			eventually(t, "the outcome", func() bool { return len(g.faults()) > 0 || len(g.find("tasks", "device")) == 0 })
			g.awaitIdle()
			if len(g.faults()) == 0 {
				return true
			}
			t.Logf("refused: %+v", g.takeFault())
			return false
		},
		read: func() func(string) string {
			g.do(genieTask{Name: "refreshObject", ObjectName: new(strings.TrimSuffix(stbService, "."))}, inform)
			return g.value
		},
	})
}

// This takes one real sample interval, of the shortest length.
func TestGenieACSIsCalledToFetchSamples(t *testing.T) {
	g, b := registeredWithGenie(t, "platform: {kind: sim}", "device: {manufacturer: Acme, oui: 00AB12, product_class: Box, serial: $SERIAL}")
	g.set(nil, [2]string{serviceMonitoring + "SampleEnable", "true"}, [2]string{serviceMonitoring + "SampleInterval", "10"},
		[2]string{serviceMonitoring + "FetchSamples", "1"})
	g.preset("sample", "", `const at = "`+serviceMonitoring+`";
		declare(at + "SampleState", {notification: 1}, {notification: 2});
		declare(at + "MainStream.1.Sample.SampleSeconds", {value: Date.now()});
		declare("`+stbService+`Components.FrontEnd.1.X_00AB12_TunerSample.LockedSeconds", {value: Date.now()});`)
	before := strings.Count(b.log.String(), `msg=session events="4 VALUE CHANGE"`)
	b.mustCLI("inform")
	g.awaitSession(b, "4 VALUE CHANGE", before+1)
	for _, path := range []string{streamSamples + "SampleSeconds", stbService + "Components.FrontEnd.1.X_00AB12_TunerSample.LockedSeconds"} {
		if got := g.value(path); got == "" || strings.HasPrefix(got, "0") {
			t.Errorf("GenieACS has %s=%q", path, got)
		}
	}
}
