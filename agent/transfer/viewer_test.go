package transfer_test

import (
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/cwmpclient/soap"
)

func TestPlainDownloadWaitsForTheViewer(t *testing.T) {
	busy := func(name string, test func(*rig), prepare ...func(*rig)) {
		run(t, name, func(r *rig) {
			r.service.SetBusy(true)
			test(r)
		}, prepare...)
	}
	busy("until the box is idle", func(r *rig) {
		r.download("k", 0)
		writes := r.flash.writes.Load()
		r.pass(time.Hour)
		status := r.service.List()[0]
		expect(r, "percent", status.Percent(), 100)
		expect(r, "wait", status.ViewerWait, 3*time.Hour)
		expect(r, "flash writes", r.flash.writes.Load(), writes)
		expect(r, "an ordered reboot may go ahead", r.canBar(), true)
		r.service.SetBusy(false)
		r.expectInstalled()

		r.service.SetBusy(true)
		r.installer.end(nil)
		r.pass(time.Hour)
		expect(r, "reboots", r.reboots.Load(), 0)
		expect(r, "an ordered reboot may go ahead", r.canBar(), true)
		r.service.SetBusy(false)
		expect(r, "reboots", r.reboots.Load(), 1)
		r.reboot("2.0", time.Minute)
		r.expectReport(0, "")
	})
	busy("for viewer_wait in all, over a reboot", func(r *rig) {
		r.download("k", 0)
		r.pass(3 * time.Hour)
		r.reboot(oldVersion, 0)
		r.pass(30 * time.Second)
		r.service.SetBusy(true)
		r.pass(59 * time.Minute)
		r.expectStages(transfer.Transferring)
		r.pass(time.Minute)
		r.expectInstalled()
		r.installer.end(nil)
		expect(r, "reboots", r.reboots.Load(), 1)
	})
	busy("for a minute after a restart", func(r *rig) {
		r.download("k", 0)
		r.restart()
		r.pass(59 * time.Second)
		r.expectStages(transfer.Transferring)
		r.pass(time.Second)
		r.expectInstalled()
	})
	busy("and can be cancelled, and keeps the next image from being fetched", func(r *rig) {
		r.download("first", 0)
		r.download("second", 0)
		r.expectStages(transfer.Transferring, transfer.Waiting)
		r.must(&soap.CancelTransfer{CommandKey: "first"})
		r.expectStages(transfer.Transferring)
	})
	busy("also with another file type", func(r *rig) {
		r.pushChannels(0)
		r.expectStages(transfer.Transferring)
		r.service.SetBusy(false)
		r.expectInstalled()
	}, takeChannels)
	busy("but not with while_busy, even behind firmware", func(r *rig) {
		r.signAs("product_class=Box")
		r.download("k", 0)
		r.signAs(channelsComment)
		r.pushChannels(0)
		r.expectStages(transfer.Transferring, transfer.Applying)
	}, takeChannels, func(r *rig) { r.config.Downloads[0].WhileBusy = true })
	busy("but not with a viewer_wait of 0", func(r *rig) {
		r.download("k", 0)
		r.expectInstalled()
	}, func(r *rig) { r.config.Firmware.ViewerWait = 0 })
	busy("but not past the opening of a later image's window", func(r *rig) {
		r.download("first", 0)
		r.schedule(soap.TimeWindow{WindowStart: 600, WindowEnd: 3600, WindowMode: "2 Immediately"})
		r.pass(599 * time.Second)
		r.expectStages(transfer.Transferring, transfer.Waiting)
		r.pass(time.Second)
		r.expectStages(transfer.Installing, transfer.Waiting)
		r.installer.end(nil)
		expect(r, "reboots", r.reboots.Load(), 1)
	})
	busy("but is not overtaken by a scheduled file of its type", func(r *rig) {
		r.pushChannels(0)
		r.must(&soap.ScheduleDownload{FileType: channelsType, URL: imageURL, TimeWindowList: []soap.TimeWindow{{WindowEnd: 3600, WindowMode: "2 Immediately"}}})
		r.expectStages(transfer.Applying, transfer.Transferring)
	}, takeChannels)
	busy("and holds back no upload", func(r *rig) {
		r.download("k", 0)
		r.upload("log", "4 Vendor Log File 1", 0)
		r.expectStages(transfer.Done, transfer.Transferring)
	})
	busy("but a ScheduleDownload keeps its mode", func(r *rig) {
		r.schedule(soap.TimeWindow{WindowEnd: 3600, WindowMode: "1 At Any Time"})
		r.installer.end(nil)
		expect(r, "reboots", r.reboots.Load(), 1)
	})
}
