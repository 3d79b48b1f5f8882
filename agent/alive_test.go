package agent_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/cwmpclient/soap"
)

func TestAwaitLoopWaitsForALoopThatIsStuck(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		unstuck := make(chan struct{})
		r.parts = []datamodel.Part{func(device *datamodel.Object) {
			read := func() (string, error) {
				<-unstuck
				return "", nil
			}
			datamodel.Group(device, read, func(value string) { device.String("X_00AB12_Stuck", value) })
		}}
		r.register()
		writes := r.written()
		r.must(r.AwaitLoop(t.Context()))
		r.quiet(time.Hour)
		if r.written() != writes {
			t.Error("AwaitLoop wrote to the flash")
		}

		r.acs.Queue(&soap.GetParameterValues{ParameterNames: []string{"Device.X_00AB12_Stuck"}})
		r.must(r.Inform())
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Hour)
		defer cancel()
		if r.AwaitLoop(ctx) == nil {
			t.Error("the loop is stuck, and AwaitLoop did not wait")
		}
		close(unstuck)
		r.must(r.AwaitLoop(t.Context()))
	})
}
