package transfer_test

import (
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent/transfer"
)

func TestSeveralHoldsAndBars(t *testing.T) {
	run(t, "a transfer waits for the last hold", func(r *rig) {
		first, second := r.service.Hold(), r.service.Hold()
		r.download("k", 0)
		first.Release()
		first.Release()
		r.expectStages(transfer.Waiting)
		second.Release()
		r.expectInstalled()
	})
	run(t, "an installer waits for the last bar", func(r *rig) {
		first, _ := r.service.BarInstallers()
		second, _ := r.service.BarInstallers()
		r.download("k", 0)
		first()
		first()
		r.expectStages(transfer.Transferring)
		second()
		r.expectInstalled()
	})
	run(t, "each session that announced a new image gets its result", func(r *rig) {
		r.upgradeTo("2.0", nil)
		announced := r.service.Completions()
		results := make(chan []transfer.Result)
		for range 2 {
			go func() { results <- r.service.Hold().Answered(r.Context(), announced) }()
		}
		expect(r, "results", len(<-results)+len(<-results), 2)
	}, (&confirmHook{takes: time.Second}).install)
}
