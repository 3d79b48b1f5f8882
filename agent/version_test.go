package agent_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/lab/acstest"
)

var strayRefusal = acstest.Failure{Status: http.StatusBadRequest}

func TestVersionOfTheACSIsRememberedOverAReboot(t *testing.T) {
	for _, want := range []soap.Version{soap.V14, soap.V10} {
		virtual(t, func(t *testing.T, r *rig) {
			if want == soap.V10 {
				r.acs.Fail(strayRefusal)
				r.register()
				r.next("0 BOOTSTRAP", "1 BOOT")
			} else {
				r.register()
			}
			r.acs.Fail(strayRefusal)
			r.powerCut()
			r.next("1 BOOT")
			r.next("1 BOOT")
			r.must(r.Inform())
			if got := r.next("X 00AB12 Inform").Version; got != want {
				t.Errorf("version %v, want %v", got, want)
			}
		})
	}
}

func TestWakeupOutlastsASessionIn10(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		r.register(set(server+"StandbyPolicy.CRUnawarenessMaxDuration", "60"))
		r.acs.Fail(strayRefusal)
		r.must(r.Standby())
		r.box.Suspend(time.Hour)
		r.must(r.Wake())
		r.next("13 WAKEUP")
		r.next()
		r.next("13 WAKEUP")
		r.quiet(time.Hour)
	})
}

func TestScheduleDownloadIsReportedWithItsMEvent(t *testing.T) {
	for refusals, want := range map[int]string{1: "M ScheduleDownload", 2: "M Download"} {
		virtual(t, func(_ *testing.T, r *rig) {
			r.register()
			r.stop()
			r.editSection("transfers", func(section map[string]any) {
				section["jobs"] = map[string]any{"J": map[string]any{"id": "J", "method": "ScheduleDownload", "stage": "done"}}
			})
			for range refusals {
				r.acs.Fail(strayRefusal, acstest.Failure{})
			}
			r.start()
			r.next("7 TRANSFER COMPLETE", "M ScheduleDownload")
			r.next()
			if refusals == 2 {
				r.next("7 TRANSFER COMPLETE", "M ScheduleDownload")
			}
			r.next("7 TRANSFER COMPLETE", want)
			r.quiet(2 * day)
		})
	}
}
