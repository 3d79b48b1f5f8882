//go:build qemu

package main

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

const shortestDelay, longestDelay = 3 * time.Second, 4 * time.Second

// TestBox follows one box from its first boot on. Each step builds on the last.
func TestBox(t *testing.T) {
	onEachBoard(t, func(t *testing.T, board board) {
		b := newBench(t, board, nil, nil)
		for _, step := range []struct {
			name string
			run  func(*bench)
		}{
			{"first boot", (*bench).checkFirstBoot},
			{"periodic Informs", (*bench).checkPeriodicInforms},
			{"connection request", (*bench).checkConnectionRequest},
			{"init script", (*bench).checkInitScript},
			{"address change", (*bench).checkAddressChange},
			{"clock steps", (*bench).checkClockSteps},
			{"reboot", (*bench).checkReboot},
			{"upgrade", (*bench).checkUpgrade},
			{"rollback", (*bench).checkRollback},
		} {
			start := time.Now()
			step.run(b)
			t.Logf("%s, %s: %.1f s", board.name, step.name, time.Since(start).Seconds())
		}
	})
}

func (b *bench) checkFirstBoot() {
	// No later step waits for a random delay.
	b.acs.Queue(setValues(
		server+"X_00AB12_Jitter.BootMinMs", "0", server+"X_00AB12_Jitter.BootMaxMs", "0",
		server+"CWMPRetryMinimumWaitInterval", "1", server+"PeriodicInformInterval", "2"))
	b.powerOn(append(b.acceptConnectionRequests(),
		"STBAGENT_JITTER_BOOT_MIN="+shortestDelay.String(), "STBAGENT_JITTER_BOOT_MAX="+longestDelay.String())...)

	session := b.expectSession("0 BOOTSTRAP", "1 BOOT")
	if serial := session.Inform.DeviceID.SerialNumber; serial != boxSerial {
		b.t.Fatalf("the serial is %q, want the UART's %q", serial, boxSerial)
	}
	drawn, err := time.ParseDuration(b.await(`first session" delay=(\S+)\s`, 1)[0])
	must(b.t, err)
	if waited := session.Time.Sub(*b.machine.serialAsked.Load()); drawn < shortestDelay || drawn > longestDelay || waited < drawn {
		b.t.Errorf("drew %v and waited %v; want %v to %v", drawn, waited, shortestDelay, longestDelay)
	}
	if now := session.Inform.CurrentTime; now.Year() != 1 {
		b.t.Errorf("CurrentTime is %v, want the time since boot", now)
	}
	b.expect("date +%Y", "1970")
	b.expect("touch /etc/probe 2>&1 | grep -o Read-only", "Read-only")
	b.expect("stbagent check | tail -n 1", "The configuration is valid.")
}

func (b *bench) checkPeriodicInforms() {
	b.expectSession("2 PERIODIC")
	b.expectSession("2 PERIODIC")
	b.acs.Queue(setValues(server+"PeriodicInformEnable", "false"))
	for len(b.expectSession("2 PERIODIC").Replies) == 0 {
		continue
	}
	// One more may have come due during that session.
	b.shell("stbagent inform")
	for slices.Equal(b.session().Events(), []string{"2 PERIODIC"}) {
		continue
	}
}

func (b *bench) checkConnectionRequest() {
	if status := b.connectionRequest("wrong"); status != http.StatusUnauthorized {
		b.t.Errorf("a wrong password got status %d", status)
	}
	const total = "Device.DeviceInfo.MemoryStatus.Total"
	got := b.call(&soap.GetParameterValues{ParameterNames: []string{total}}).Replies[0].(*soap.GetParameterValuesResponse)
	b.expect(`awk '/MemTotal/ { print $2 }' /proc/meminfo`, got.ParameterList[0].Value)
}

func (b *bench) checkInitScript() {
	const script, restarted = "/etc/init.d/S90stbagent ", "restarted within the same boot"
	b.shell("kill -9 " + agentPID)
	b.await(restarted, 1)
	b.shell(script + "stop")
	b.expect(script+"status >/dev/null 2>&1; echo $?", "3")
	b.shell(script + "start && " + script + "start")
	b.await(restarted, 2)
	b.expect("echo "+agentPID+" | wc -w", "1")
	b.shell(script + "status")
	b.call() // With no BOOT.
}

// agentPID is shell text.
const agentPID = `$(ps -o pid,args | awk '/stbagent run$/ { print $1 }')`

func (b *bench) checkAddressChange() {
	b.shell("ip address del " + boxAddress + "/24 dev eth0 && ip address add " + secondAddress + "/24 dev eth0")
	b.expectSession("4 VALUE CHANGE")
	if !strings.HasPrefix(b.requestURL, "http://"+secondAddress+":") {
		b.t.Errorf("ConnectionRequestURL is %s after the move to %s", b.requestURL, secondAddress)
	}
	b.call()
}

func (b *bench) checkClockSteps() {
	b.call(&soap.ScheduleInform{DelaySeconds: 86400, CommandKey: "no step brings this forward"})

	// A clock that is merely plausible may be stale. Once it is known to be set, the certificate's start counts.
	b.shell("date -u -s '2026-02-01 12:00:00'")
	b.call()
	b.shell("mkdir -p /run/systemd/timesync && touch /run/systemd/timesync/synchronized")
	b.connectionRequest(requestPassword)
	b.await("not yet valid", 1)
	b.shell("date -u -s '2030-06-01 12:00:00'")
	// The retry has no events, since a connection request is not delivered again (TR-069 3.7.1.5).
	b.expectTime(b.expectSession().Inform, time.Date(2030, time.June, 1, 12, 0, 0, 0, time.UTC))

	// This BusyBox has a 32-bit time_t, so the clock has to run over the limit by itself.
	b.shell("date -u -s '2038-01-19 03:14:05' && sleep 4")
	overflow := time.Unix(1<<31, 0)
	b.expectTime(b.call(&soap.ScheduleInform{DelaySeconds: 1, CommandKey: "2038"}).Inform, overflow)
	b.expectTime(b.expectSession("3 SCHEDULED", "M ScheduleInform").Inform, overflow)
}

func (b *bench) expectTime(inform *soap.Inform, earliest time.Time) {
	b.t.Helper()
	if now := inform.CurrentTime; now.Before(earliest) || now.After(earliest.Add(time.Hour)) {
		b.t.Errorf("CurrentTime is %v, want just after %v", now, earliest.UTC())
	}
}

func (b *bench) checkReboot() {
	b.call(&soap.Reboot{CommandKey: "again"})
	session := b.expectSession("1 BOOT", "M Reboot", "4 VALUE CHANGE") // It is back at its first address.
	if !slices.Contains(session.Inform.Event, soap.Event{Code: "M Reboot", CommandKey: "again"}) {
		b.t.Errorf("the events are %v, want the Reboot's command key", session.Inform.Event)
	}
	b.await("loader: booting vda", 2)
}

func (b *bench) checkUpgrade() {
	image, err := b.vendor.release("2.0", nil)
	must(b.t, err)
	if report, version := b.upgrade(image); report.FaultCode != 0 || version != "2.0" {
		b.t.Fatalf("version %s reported %+v, want success from 2.0", version, report)
	}
	b.expect("slot running; cat /data/boot/good", "vdb vdb")
}

func (b *bench) checkRollback() {
	image, err := b.vendor.releaseBroken("3.0")
	must(b.t, err)
	if report, version := b.upgrade(image); report.FaultCode != 9010 || version != "2.0" {
		b.t.Fatalf("version %s reported %+v, want fault 9010 from 2.0", version, report)
	}
	b.await("this image is broken", 1)
	b.expect("slot running; cat /data/boot/good", "vdb vdb")
	b.expect("find /data/stbagent -type f -size +1000k", "")
}
