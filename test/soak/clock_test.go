package soak

import (
	"context"
	"math"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/agent/bulkdata"
	"github.com/stbagent/stbagent/agent/diagnostics"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/memnet"
	"github.com/stbagent/stbagent/internal/testkit/reference"
	"github.com/stbagent/stbagent/lab/acstest"
	"github.com/stbagent/stbagent/platform/sim"
)

// onVirtualTime runs a test that begins at start. boot boots the box, again if it runs.
func onVirtualTime(t *testing.T, start time.Time, test func(t *testing.T, acs *acstest.ACS, box *sim.Box, boot func())) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(start))
		var network memnet.Network
		acs, box, store := &acstest.ACS{Timeout: 100 * 365 * 24 * time.Hour}, sim.New("SN1"), state.InMemory()
		config := boxConfig(t, acs.Start(t, network.Listen, "192.0.2.1:80"))
		stop := func() {}
		defer func() { stop() }()
		test(t, acs, box, func() {
			synctest.Wait()
			stop()
			box.Reboot()
			ctx, cancel := context.WithCancel(t.Context())
			a, err := agent.New(ctx, config, agent.Deps{
				Box: box, Store: store, Dial: network.Dial, Listen: network.Listen,
				Features: []feature.Constructor{diagnostics.New, bulkdata.New},
			})
			must(t, err)
			var running sync.WaitGroup
			running.Go(func() { a.Run(ctx) })
			stop = func() { cancel(); running.Wait() }
		})
	})
}

func expectSession(t *testing.T, acs *acstest.ACS, at time.Time, event string) {
	t.Helper()
	session := acs.Next(t)
	if !session.Inform.CurrentTime.Equal(at) || !slices.Contains(session.Events(), event) {
		t.Fatalf("%q at %v, want %q at %v", session.Events(), session.Inform.CurrentTime, event, at)
	}
}

func setServer(name, value string) soap.Message {
	return &soap.SetParameterValues{ParameterList: []soap.ParameterValue{{Name: server + name, Value: value}}}
}

func TestYear2038(t *testing.T) {
	// 32 bits of seconds run out at 03:14:07.
	at := func(hour, minute int) time.Time {
		return time.Date(2038, time.January, 19, hour, minute, 0, 0, time.UTC)
	}
	onVirtualTime(t, at(2, 0), func(t *testing.T, acs *acstest.ACS, _ *sim.Box, boot func()) {
		acs.Queue(setServer("PeriodicInformTime", "2106-03-01T00:30:00Z"), &soap.ScheduleInform{DelaySeconds: 2 * 3600})
		boot()
		expectSession(t, acs, at(2, 0), "1 BOOT")
		expectSession(t, acs, at(2, 30), "2 PERIODIC")
		expectSession(t, acs, at(3, 30), "2 PERIODIC")
		boot()
		expectSession(t, acs, at(3, 30), "1 BOOT")
		acs.Queue(setServer("PeriodicInformEnable", "false"), &soap.ScheduleInform{DelaySeconds: math.MaxInt32 + 1})
		expectSession(t, acs, at(4, 0), "3 SCHEDULED")
		expectSession(t, acs, at(4, 0).Add((math.MaxInt32+1)*time.Second), "3 SCHEDULED")
	})
}

func TestClockJumps(t *testing.T) {
	start := time.Date(2030, time.May, 1, 12, 0, 0, 0, time.UTC)
	for _, years := range []int{-3, 10, 100} {
		onVirtualTime(t, start, func(t *testing.T, acs *acstest.ACS, box *sim.Box, boot func()) {
			acs.Queue(setServer("PeriodicInformTime", "2000-01-01T00:30:00Z"), &soap.ScheduleInform{DelaySeconds: 45 * 60})
			boot()
			expectSession(t, acs, start, "1 BOOT")
			synctest.Wait()
			jumped := start.AddDate(years, 0, 0)
			box.SetClock(jumped, true)
			time.Sleep(2 * time.Hour)
			var got []string
			for _, session := range acs.Sessions()[1:] {
				// One periodic Inform at once may stand for all that were jumped over.
				if after := session.Inform.CurrentTime.Sub(jumped); after > 0 || len(got) > 0 {
					got = append(got, after.String()+" "+session.Events()[0])
				}
			}
			if want := []string{"30m0s 2 PERIODIC", "45m0s 3 SCHEDULED", "1h30m0s 2 PERIODIC"}; !slices.Equal(got, want) || len(acs.Sessions()) > 5 {
				t.Errorf("%d years: %d sessions with %q, want %q", years, len(acs.Sessions()), got, want)
			}
		})
	}
}

func TestTimeWith32Bits(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		reference.Missing(t, "use an amd64 machine, which can run a 386 build")
	}
	again := exec.Command("go", "test", "-v", "-run=^(TestYear2038|TestClockJumps)$", ".")
	again.Env = append(os.Environ(), "GOARCH=386", "CGO_ENABLED=0")
	if output, err := again.CombinedOutput(); err != nil || strings.Count(string(output), "--- PASS") != 2 {
		t.Errorf("%v\n%s", err, output)
	}
}
