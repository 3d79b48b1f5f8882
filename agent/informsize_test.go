package agent_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/lab/acstest"
)

const counters = "Device.X_00AB12_Counters."

// addCounters adds parameters that all show the number that it returns.
func (r *rig) addCounters(count int) *atomic.Uint32 {
	shown := new(atomic.Uint32)
	r.parts = append(r.parts, func(o *datamodel.Object) {
		o.Object("X_00AB12_Counters", func(o *datamodel.Object) {
			for i := range count {
				o.Uint(fmt.Sprint("C", i), shown.Load())
			}
		})
	})
	return shown
}

// limitBodies puts a server before the ACS that refuses large requests with a
// status, or with 0 by hanging up. It returns the count of its refusals.
func (r *rig) limitBodies(limit int64, status int) *atomic.Int32 {
	refusals := new(atomic.Int32)
	listener, err := r.network.Listen(r.t.Context(), "tcp", "192.0.2.4:80")
	r.must(err)
	front := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.ContentLength <= limit {
			r.acs.ServeHTTP(w, request)
			return
		}
		refusals.Add(1)
		if status == 0 {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(status)
	})}
	go func() { _ = front.Serve(listener) }()
	r.t.Cleanup(func() { front.Close() })
	r.config.ACS.URL = "http://192.0.2.4/"
	return refusals
}

// countersReported returns how many counters the ACS has heard of, and in how many entries.
func (r *rig) countersReported() (distinct, entries int) {
	seen := map[string]bool{}
	for _, session := range r.acs.Sessions() {
		for _, parameter := range session.Inform.ParameterList {
			if strings.HasPrefix(parameter.Name, counters) && slices.Contains(session.Events(), "4 VALUE CHANGE") {
				seen[parameter.Name] = true
				entries++
			}
		}
	}
	return len(seen), entries
}

func TestManyChangesAreDeliveredInParts(t *testing.T) {
	for _, front := range []struct {
		limit  int64
		status int
	}{{256 << 10, 413}, {32 << 10, 413}, {32 << 10, 0}, {32 << 10, 502}} {
		t.Run(fmt.Sprint(front), func(t *testing.T) {
			virtual(t, func(t *testing.T, r *rig) {
				shown := r.addCounters(4000)
				r.limitBodies(front.limit, front.status)
				r.register(notifyAt(1, counters))
				shown.Add(1)
				r.must(r.Inform())
				r.next("4 VALUE CHANGE", "X 00AB12 Inform")
				r.start()
				time.Sleep(time.Hour)
				if distinct, entries := r.countersReported(); distinct != 4000 || entries != 4000 {
					t.Errorf("%d counters in %d entries", distinct, entries)
				}
				r.quiet(time.Hour)
			})
		})
	}
}

func TestValuesThatNeverStopChangingAreAllReportedWithoutWrites(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.parts = append(r.parts, func(o *datamodel.Object) {
			o.Object("X_00AB12_Counters", func(o *datamodel.Object) {
				for i := range 1200 {
					o.String(fmt.Sprint("C", i), fmt.Sprint(time.Now().Unix()))
				}
			})
		})
		r.config.Periodic.Enable = true
		r.register(notifyAt(1, counters))
		writes := r.written()
		r.next("2 PERIODIC", "4 VALUE CHANGE")
		r.next("4 VALUE CHANGE")
		r.next("4 VALUE CHANGE")
		r.quiet(50 * time.Minute)
		if distinct, _ := r.countersReported(); distinct != 1200 || r.written() != writes {
			t.Errorf("%d counters, %d writes", distinct, r.written()-writes)
		}
	})
}

func TestTurningNotificationsOffDropsTheRest(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		shown := r.addCounters(4000)
		r.limitBodies(256<<10, http.StatusRequestEntityTooLarge)
		r.register(notifyAt(1, counters))
		shown.Add(1)
		r.acs.Queue(notifyAt(0, counters))
		r.must(r.Inform())
		r.next("4 VALUE CHANGE", "X 00AB12 Inform")
		r.quiet(time.Hour)
		r.call()
	})
}

func TestValueThatTheACSRefusesDoesNotStopTheOthers(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		shown := r.addCounters(3)
		r.parts = append(r.parts, func(o *datamodel.Object) { o.String("X_00AB12_Large", strings.Repeat("<", 20_000*int(shown.Load()))) })
		r.limitBodies(32<<10, http.StatusRequestEntityTooLarge)
		r.register(notifyAt(1, counters), notifyAt(1, "Device.X_00AB12_Large"))
		shown.Add(1)
		r.must(r.Inform())
		time.Sleep(time.Hour)
		if distinct, _ := r.countersReported(); distinct != 3 || !r.Status().Connected {
			t.Errorf("%d counters, status %+v", distinct, r.Status())
		}
		r.quiet(time.Hour)
	})
}

func TestInformParametersShrinkToo(t *testing.T) {
	for _, status := range []int{http.StatusRequestEntityTooLarge, 0} {
		virtual(t, func(t *testing.T, r *rig) {
			r.addCounters(400)
			for i := range 400 {
				r.config.Vendor.InformParameters = append(r.config.Vendor.InformParameters, fmt.Sprint(counters, "C", i))
			}
			refusals := r.limitBodies(16<<10, status)
			r.register()
			r.call()
			refused := refusals.Load()
			r.call()
			if refusals.Load() != refused {
				t.Errorf("status %d: every session begins with a refusal", status)
			}
		})
	}
}

func TestOutageDoesNotLeaveInformsSmall(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.addCounters(100)
		for i := range 100 {
			r.config.Vendor.InformParameters = append(r.config.Vendor.InformParameters, fmt.Sprint(counters, "C", i))
		}
		r.acs.Fail(slices.Repeat([]acstest.Failure{{Status: http.StatusBadGateway}}, 4)...)
		full := len(r.register().Inform.ParameterList)
		for range 4 {
			r.next("0 BOOTSTRAP", "1 BOOT")
		}
		r.must(r.Inform())
		if listed := len(r.next("X 00AB12 Inform").Inform.ParameterList); listed != full {
			t.Errorf("%d parameters of %d", listed, full)
		}
	})
}

func TestMoreThan64EventsAreAllDelivered(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.register()
		r.stop()
		pending := []soap.Event{{Code: "3 SCHEDULED"}}
		for i := range 100 {
			pending = append(pending, soap.Event{Code: "M ScheduleInform", CommandKey: fmt.Sprint(i)})
		}
		pending = append(pending, soap.Event{Code: "M Reboot"})
		r.editSection("events", func(section map[string]any) {
			var stored []map[string]string
			for _, e := range pending {
				stored = append(stored, map[string]string{"code": e.Code, "command_key": e.CommandKey})
			}
			section["pending"] = stored
		})
		r.box.SetSoftwareVersion("2.0")
		r.powerCut()
		first, second := r.acs.Next(t), r.acs.Next(t)
		delivered := slices.Concat(first.Inform.Event, second.Inform.Event)
		for _, e := range pending {
			if !slices.Contains(delivered, e) {
				t.Errorf("%v was lost", e)
			}
		}
		if len(first.Events()) != 64 || !slices.Contains(first.Events(), "M Reboot") ||
			!slices.Equal(slices.Compact(second.Events()), []string{"3 SCHEDULED", "M ScheduleInform"}) {
			t.Errorf("first %q, then %q", first.Events(), second.Events())
		}
		r.quiet(time.Hour)
	})
}
