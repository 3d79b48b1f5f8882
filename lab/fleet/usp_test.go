package fleet

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/usp"
	"github.com/stbagent/stbagent/internal/usp/mtp"
	"github.com/stbagent/stbagent/lab/controller"
)

func againstController(t *testing.T, devices, capacity int, bootMax time.Duration) (Config, *controller.Controller) {
	server := controller.New(controller.Config{Capacity: capacity})
	config := DefaultConfig()
	config.Devices = devices
	config.Dial = serve(t, server)
	config.Agent.Jitter.BootMax = bootMax
	config.USP.Controllers = []usp.Controller{{ID: server.ID(), Server: usp.Server{WebSocket: mtp.URL{Host: "192.0.2.1", Port: 80, Path: "/secret"}}}}
	return config, server
}

func TestAStormOverUSPIsSpreadByTheJitter(t *testing.T) {
	for _, register := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			config, server := againstController(t, 100, 0, time.Minute)
			config.Register = register
			result := mustRun(t, config)
			synctest.Wait()
			connects := 100
			if register {
				connects = 200
			}
			if result.Succeeded != 100 || result.Failed != 0 || sum(result.Arrivals) != 100 || server.Totals().Connects != connects || len(server.Boxes()) != 100 {
				t.Errorf("%+v\n%+v", result, server.Totals())
			}
			if slices.Max(result.Arrivals) > 20 || *result.AllInSeconds < 40 || *result.AllInSeconds > 60 {
				t.Errorf("arrivals: %v", result.Arrivals)
			}
			var page strings.Builder
			if err := result.Page().WriteText(&page); err != nil || strings.Contains(page.String(), "Inform") || strings.Contains(page.String(), "secret") {
				t.Errorf("%v\n%s", err, page.String())
			}
		})
	}
}

func TestBoxesThatAControllerRefusesComeBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config, server := againstController(t, 40, 10, 0)
		result := mustRun(t, config)
		synctest.Wait()
		totals := server.Totals()
		if result.DevicesIn != 40 || totals.Connects != 40 || totals.Refused < 30 || result.Arrivals[0] != 40 {
			t.Errorf("%+v\n%+v", result, totals)
		}
		if result.Refusals != totals.Refused || result.Failures["refused (HTTP 503)"] != totals.Refused {
			t.Errorf("%d refusals and %v, but the controller counts %d", result.Refusals, result.Failures, totals.Refused)
		}
	})
}
