package transfer_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/cwmpclient/soap"
)

const (
	logType = "4 Vendor Log File 1"
	hour    = 3600
)

func anyTime(start, end uint32, retries int) soap.TimeWindow {
	return soap.TimeWindow{WindowStart: start, WindowEnd: end, WindowMode: "1 At Any Time", MaxRetries: retries}
}

func whenIdle(start, end uint32) soap.TimeWindow {
	return soap.TimeWindow{WindowStart: start, WindowEnd: end, WindowMode: "3 When Idle"}
}

func in1970(r *rig) { r.box.SetClock(time.Unix(0, 0), false) }

func (r *rig) setClock() {
	r.box.SetClock(time.Now(), true)
	r.service.Recheck()
}

// expectStartIn checks that the only job starts then and no earlier.
func (r *rig) expectStartIn(wait time.Duration) {
	r.Helper()
	expect(r, "StartsIn", r.service.List()[0].StartsIn, wait)
	r.pass(wait - time.Second)
	r.expectStages(transfer.Waiting)
	r.pass(time.Second)
	r.expectInstalled()
}

func TestDueTimes(t *testing.T) {
	run(t, "order", func(r *rig) {
		hold := r.service.Hold()
		r.upload("late", logType, 20)
		r.upload("a", logType, 0)
		r.upload("b", logType, 0)
		r.upload("soon", logType, 10)
		r.pass(time.Minute)
		hold.Release()
		r.pass(0)
		expect(r, "uploads", fmt.Sprint(r.files.snapshot().uploads), "[/a=log lines /b=log lines /soon=log lines /late=log lines]")
	})
	run(t, "waiting writes nothing", func(r *rig) {
		r.download("k", 10*hour)
		for range 9 {
			r.pass(time.Hour)
			r.session()
		}
		r.restart()
		expect(r, "flash writes", r.flash.writes.Load(), 1)
		r.expectStartIn(time.Hour)
	})
	run(t, "clock step", func(r *rig) {
		r.download("k", hour)
		r.box.SetClock(time.Now().AddDate(40, 0, 0), true)
		r.service.Recheck()
		r.reboot(oldVersion, 10*time.Minute)
		r.expectStartIn(50 * time.Minute)
	})
	run(t, "suspend", func(r *rig) {
		r.download("k", hour)
		r.box.Suspend(40 * time.Minute)
		r.service.Recheck()
		r.expectStartIn(20 * time.Minute)
	})
	run(t, "ordered in 1970, set before the reboot", func(r *rig) {
		r.download("k", hour)
		r.pass(10 * time.Minute)
		r.setClock()
		r.reboot(oldVersion, 20*time.Minute)
		r.expectStartIn(30 * time.Minute)
	}, in1970)
	run(t, "booted in 1970, set later", func(r *rig) {
		r.download("k", hour)
		in1970(r)
		r.reboot(oldVersion, 20*time.Minute)
		r.pass(5 * time.Minute)
		r.setClock()
		r.expectStartIn(35 * time.Minute)
	})
	run(t, "a clock that is never set counts the time switched on", func(r *rig) {
		r.download("k", hour)
		for range 2 {
			r.pass(15 * time.Minute)
			r.reboot(oldVersion, time.Hour)
		}
		r.expectStartIn(30 * time.Minute)
		r.installer.end(os.ErrInvalid)
		expect(r, "times are unknown", r.expectReport(soap.DownloadFailure, "").Message.StartTime.IsZero(), true)
	}, in1970)
	run(t, "under an hour late", func(r *rig) {
		r.download("k", 60)
		r.reboot(oldVersion, time.Hour)
		r.expectInstalled()
	})
	run(t, "over an hour late", func(r *rig) {
		r.download("k", 60)
		r.reboot(oldVersion, 62*time.Minute)
		r.expectRefusal(soap.DownloadFailure, "within an hour")
	})
	run(t, "the longest delay", func(r *rig) {
		r.download("k", 1<<32-1)
		r.reboot(oldVersion, time.Second)
		r.expectStartIn((1<<32 - 2) * time.Second)
	})
}

func TestWindows(t *testing.T) {
	run(t, "start", func(r *rig) {
		r.schedule(anyTime(100, 200, 0))
		r.service.SetBusy(true)
		r.expectStartIn(100 * time.Second)
		r.installer.end(nil)
		expect(r, "reboots", r.reboots.Load(), 1)
		r.reboot("2.0", time.Hour)
		expect(r, "event", r.expectReport(0, "").Event.Code, "M ScheduleDownload")
	})
	run(t, "first missed while switched off", func(r *rig) {
		r.schedule(anyTime(100, 200, 0), anyTime(1000, 2000, 0))
		r.reboot(oldVersion, 300*time.Second)
		r.expectStartIn(700 * time.Second)
	})
	run(t, "nothing is applied while the time is in doubt", func(r *rig) {
		r.schedule(anyTime(60, hour, 0))
		in1970(r)
		r.reboot(oldVersion, 12*time.Hour)
		r.pass(10 * time.Minute)
		r.expectStages(transfer.Waiting)
		r.setClock()
		r.expectRefusal(soap.TimeWindowsMissed, "windows ended")
	})
	run(t, "a download stops with one window and resumes in the next", func(r *rig) {
		r.schedule(anyTime(0, 30, 0), anyTime(hour, 2*hour, 0))
		r.pass(time.Hour - time.Second)
		expect(r, "requests", r.files.snapshot().imageRequests, 1)
		r.pass(time.Second)
		r.expectInstalled()
		expect(r, "bytes sent", r.files.snapshot().sent, 200_001)
	}, stallAfter(100_000))

	failing := func(status int, requests int, code soap.FaultCode, windows ...soap.TimeWindow) func(*rig) {
		return func(r *rig) {
			r.files.onImage(answer(status))
			r.schedule(windows...)
			r.pass(4 * time.Hour)
			r.expectRefusal(code, fmt.Sprint(status))
			expect(r, "requests", r.files.snapshot().imageRequests, requests)
		}
	}
	run(t, "retries count per window", failing(http.StatusServiceUnavailable, 3+2, soap.FileServerUnreachable, anyTime(0, hour, 2), anyTime(2*hour, 3*hour, 1)))
	run(t, "no retries", failing(http.StatusServiceUnavailable, 1, soap.FileServerUnreachable, anyTime(0, hour, 0)))
	run(t, "our own retries", failing(http.StatusServiceUnavailable, 4, soap.FileServerUnreachable, anyTime(0, hour, -1)))
	run(t, "a lasting error ends the job", failing(http.StatusNotFound, 1, soap.FileNotAccessible, anyTime(0, hour, 5), anyTime(hour, 2*hour, 5)))
	run(t, "endless retries are paced to the end", func(r *rig) {
		r.files.onImage(answer(http.StatusServiceUnavailable))
		r.schedule(anyTime(0, hour, 1<<31-1))
		r.pass(time.Hour)
		r.expectRefusal(soap.FileServerUnreachable, "503")
		expect(r, "at most one request in 10 s", r.files.snapshot().imageRequests <= 360, true)
	})
}

func TestNothingIsAppliedOutsideAWindow(t *testing.T) {
	run(t, "an installer that outlasts the last window", func(r *rig) {
		r.schedule(anyTime(0, hour/2, 0))
		r.pass(45 * time.Minute)
		r.expectStages(transfer.Installing)
		r.installer.end(nil)
		r.restart()
		expect(r, "reboots", r.reboots.Load(), 0)
		r.expectReportAfterAnyBoot("windows ended")
	})
	run(t, "the reboot waits for the next window, also over a restart", func(r *rig) {
		r.schedule(anyTime(0, hour/2, 0), anyTime(3*hour, 4*hour, 0))
		r.pass(45 * time.Minute)
		r.installer.end(nil)
		r.restart()
		r.pass(135*time.Minute - time.Second)
		expect(r, "early reboots", r.reboots.Load(), 0)
		r.pass(time.Second)
		expect(r, "reboots", r.reboots.Load(), 1)
		r.reboot("2.0", time.Minute)
		r.expectReport(0, "")
	})
	run(t, "a session holds the reboot past the window", func(r *rig) {
		r.schedule(anyTime(0, 120, 0))
		hold := r.service.Hold()
		r.installer.end(nil)
		r.pass(3 * time.Minute)
		hold.Release()
		expect(r, "reboots", r.reboots.Load(), 0)
		r.expectReportAfterAnyBoot("windows ended")
	})

	// readyAt has the image ready after so many seconds. want is when its installer starts, or 0.
	readyAt := func(ready, want int, windows ...soap.TimeWindow) func(*rig) {
		return func(r *rig) {
			release, _ := r.service.BarInstallers()
			r.schedule(windows...)
			r.pass(time.Duration(ready) * time.Second)
			release()
			if want != ready {
				r.expectStages(transfer.Transferring)
			}
			if want == 0 {
				r.pass(time.Hour)
				r.expectRefusal(soap.TimeWindowsMissed, "windows ended")
				return
			}
			r.pass(time.Duration(want-ready) * time.Second)
			r.expectInstalled()
		}
	}
	run(t, "just in time to install", readyAt(hour-300, hour-300, anyTime(0, hour, 0)))
	run(t, "too late to install", readyAt(hour-299, 0, anyTime(0, hour, 0)))
	run(t, "too late for the first window", readyAt(hour-299, 2*hour, anyTime(0, hour, 0), anyTime(2*hour, 3*hour, 0)))
	run(t, "in time for a short window", readyAt(45, 45, anyTime(0, 60, 0)))
	run(t, "too late for a short window", readyAt(46, 0, anyTime(0, 60, 0)))
}

func TestWhenIdle(t *testing.T) {
	run(t, "never idle", func(r *rig) {
		r.service.SetBusy(true)
		r.schedule(whenIdle(0, hour))
		r.pass(time.Hour)
		r.expectRefusal(soap.TimeWindowsMissed, "")
	})
	run(t, "a viewer pauses the download and the reboot", func(r *rig) {
		r.schedule(whenIdle(0, hour))
		r.service.SetBusy(true)
		r.pass(10 * time.Minute)
		expect(r, "requests", r.files.snapshot().imageRequests, 1)
		r.service.SetBusy(false)
		r.expectInstalled()
		r.service.SetBusy(true)
		r.installer.end(nil)
		r.pass(20 * time.Minute)
		expect(r, "reboots", r.reboots.Load(), 0)
		r.service.SetBusy(false)
		expect(r, "reboots", r.reboots.Load(), 1)
	}, stallAfter(100_000))
	run(t, "no reboot outside the windows", func(r *rig) {
		r.schedule(whenIdle(0, hour), whenIdle(2*hour, 3*hour))
		r.service.SetBusy(true)
		r.installer.end(nil)
		r.pass(90 * time.Minute)
		r.service.SetBusy(false)
		r.service.SetBusy(true)
		r.pass(90 * time.Minute)
		expect(r, "reboots", r.reboots.Load(), 0)
		r.expectReportAfterAnyBoot("windows ended")
	})
}

func TestHousekeeping(t *testing.T) {
	run(t, "a BOOTSTRAP drops reports and keeps orders", func(r *rig) {
		r.upload("now", logType, 0)
		r.upload("later", logType, hour)
		r.service.DiscardResults()
		r.restart()
		r.expectStages(transfer.Waiting)
	})
	run(t, "after a factory reset only the image goes", func(r *rig) {
		r.download("k", 0)
		foreign := filepath.Join(r.deps.Dir, "transfer-notes.txt")
		_ = os.WriteFile(foreign, nil, 0o600)
		expect(r, "Reset", r.deps.Store.Reset(), nil)
		r.restart()
		r.expectStages()
		expect(r, "files", fmt.Sprint(r.leftovers()), fmt.Sprint([]string{foreign}))
	}, stallAfter(1000))
	run(t, "an empty queue never touches the flash", func(r *rig) {
		hold := r.service.Hold()
		hold.Answered(r.Context(), nil)
		r.service.DiscardResults()
		hold.Release()
		r.restart()
		expect(r, "flash writes", r.flash.writes.Load(), 0)
	})
}
