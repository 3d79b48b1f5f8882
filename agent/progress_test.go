package agent_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/platform"
)

func TestProgressShowsADownloadBetweenItsWindowsAsPaused(t *testing.T) {
	withModules(t, func(_ *testing.T, m *moduleRig) {
		const fileType = "2 Web Content"
		m.config.Transfers.Downloads = []transfer.DownloadConfig{{FileType: fileType, Command: platform.Command{"portal", "load"}, Verify: transfer.VerifyNone}}
		m.register(&soap.ScheduleDownload{FileType: fileType, URL: "http://192.0.2.5/unreachable", TimeWindowList: []soap.TimeWindow{
			{WindowEnd: 600, WindowMode: "2 Immediately"}, {WindowStart: 3600, WindowEnd: 7200, WindowMode: "2 Immediately"},
		}})
		state := "Device.DeviceInfo.X_" + string(m.config.Device.OUI) + "_Progress.State"
		time.Sleep(30 * time.Minute)
		synctest.Wait()
		m.expectValue(state, "Paused")
		time.Sleep(2 * time.Hour)
		m.expectValue(state, "Idle")
	})
}
