package agent_test

import (
	"testing"
	"time"

	"github.com/stbagent/stbagent/internal/usp/wire"
	"github.com/stbagent/stbagent/lab/usptest"
)

func TestASubscriptionToTheWholeTreeIsQuietWhileTheBoxPlays(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		c := r.addOnlyController()
		r.register()
		c.Subscribe(t, "all", "ValueChange", "Device.", "Persistent=true", "NotifRetry=true")
		time.Sleep(time.Hour) // The lowest and highest temperatures settle.
		c.Notifies()
		writes := r.written()
		time.Sleep(time.Hour)
		for _, notify := range c.Notifies() {
			t.Errorf("the controller heard %+v", notify.Notification)
		}
		if more := r.written() - writes; more != 0 {
			t.Errorf("%d flash writes", more)
		}
	})
}

func TestOnlyUSPIgnoresVolatileValues(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		c := r.addOnlyController()
		r.register()
		for _, path := range volatilePaths() {
			if got := outcome(r.call(notifyAt(2, path))[0]); got != "ok" {
				t.Errorf("%s: the ACS got %s", path, got)
			}
			supported := usptest.Do[*wire.GetSupportedDMResp](t, c, &wire.GetSupportedDM{Paths: []string{path}, ReturnParams: true})
			if got := supported.Results[0].Objects[0].Params[0]; got.ValueChange != wire.ValueChangeWillIgnore {
				t.Errorf("%s: the controller got %+v", path, got)
			}
		}
	})
}

func volatilePaths() []string {
	return []string{
		"Device.DeviceInfo.ProcessStatus.ProcessNumberOfEntries",
		"Device.DeviceInfo.TemperatureStatus.TemperatureSensor.1.Value",
		"Device.Services.STBService.1.ServiceMonitoring.MainStream.1.Total.RTPStats.PacketsLost",
	}
}
