package agent_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/usp"
	"github.com/stbagent/stbagent/internal/usp/wire"
	"github.com/stbagent/stbagent/lab/usptest"
)

const (
	requestsAt    = "Device.LocalAgent.Request."
	requestCount  = "Device.LocalAgent.RequestNumberOfEntries"
	scheduleTimer = "Device.ScheduleTimer()"
)

// followCommands subscribes to the ends of all commands and to the events that go with them.
func followCommands(t *testing.T, c *usptest.Controller) {
	t.Helper()
	c.Subscribe(t, "ended", "OperationComplete", "Device.", "Persistent=true")
	c.Subscribe(t, "events", "Event", "Device.Boot!,Device.LocalAgent.TransferComplete!", "Persistent=true")
}

// expectEnd waits for the next OperationComplete. code is zero for a success.
func expectEnd(t *testing.T, c *usptest.Controller, key string, code wire.Code) *wire.OperationComplete {
	t.Helper()
	ended := usptest.Next[*wire.OperationComplete](t, c)
	if ended.CommandKey != key || failureCode(ended.Failure) != code {
		t.Fatalf("%+v ended with %+v, want %q with %d", ended, ended.Failure, key, code)
	}
	synctest.Wait()
	return ended
}

func failureCode(failure *wire.Failure) wire.Code {
	if failure == nil {
		return 0
	}
	return failure.Code
}

// expectUSPEvent waits for the next event, which must have the arguments given as NAME=VALUE.
func expectUSPEvent(t *testing.T, c *usptest.Controller, name string, arguments ...string) {
	t.Helper()
	event := usptest.Next[*wire.Event](t, c)
	if event.Name != name {
		t.Fatalf("got %+v, want %s", event, name)
	}
	for _, argument := range arguments {
		name, want, _ := strings.Cut(argument, "=")
		if got, found := event.Params.Lookup(name); got != want || !found {
			t.Errorf("%s has %s=%q, want %q", event.Name, name, got, want)
		}
	}
}

// expectCommandRefused requires a cmd_failure.
func expectCommandRefused(t *testing.T, c *usptest.Controller, code wire.Code, command string, arguments ...string) {
	t.Helper()
	response := usptest.Do[*wire.OperateResp](t, c, operation(command, "refused", arguments...))
	if len(response.Results) != 1 || failureCode(response.Results[0].Failure) != code {
		t.Errorf("%s %q: %+v with %+v, want %d", command, arguments, response, response.Results[0].Failure, code)
	}
}

func operation(command, key string, arguments ...string) *wire.Operate {
	request := &wire.Operate{Command: command, CommandKey: key, SendResp: true}
	for _, argument := range arguments {
		name, value, _ := strings.Cut(argument, "=")
		request.InputArgs = append(request.InputArgs, wire.Param{Name: name, Value: value})
	}
	return request
}

func TestUSPRebootIsReportedToItsControllerAlone(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.config.Jitter.BootMax = time.Hour
		c := r.addOnlyController()
		r.register()
		followCommands(t, c)
		c.Operate(t, "Device.Reboot()", "again")
		r.expectHooks("reboot")

		booted := time.Now()
		r.powerCut()
		expectUSPEvent(t, c, "Boot!", "Cause=RemoteReboot", "CommandKey=again", "FirmwareUpdated=false")
		r.next("1 BOOT")
		within(t, "both reports of an ordered reboot", time.Since(booted), 0, 15*time.Second)

		r.powerCut()
		expectUSPEvent(t, c, "Boot!", "Cause=LocalReboot", "CommandKey=")
	})
}

func TestUSPFactoryResetDropsRunningCommands(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		c := r.addOnlyController()
		r.register()
		c.Operate(t, scheduleTimer, "timer", "DelaySeconds=600")
		c.Operate(t, "Device.FactoryReset()", "wipe")
		r.expectHooks("wipe")
		r.next("0 BOOTSTRAP", "1 BOOT")
		time.Sleep(time.Minute)
		expectUSPValue(t, c, requestCount, "0")
		followCommands(t, c)
		c.Operate(t, scheduleTimer, "later", "DelaySeconds=3600")
		expectEnd(t, c, "later", 0)
	})
}

func TestUSPTimerOutlastsAPowerCut(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		c := r.addOnlyController()
		r.register()
		followCommands(t, c)
		ordered := time.Now()
		row := c.Operate(t, scheduleTimer, "alarm", "DelaySeconds=3600", "Unknown=ignored").RequestPath
		time.Sleep(10 * time.Minute)
		r.powerCut()
		synctest.Wait()
		got := c.Get(t, row)
		if got[row+"Originator"] != usptest.ID || got[row+"Command"] != scheduleTimer || got[row+"CommandKey"] != "alarm" || got[row+"Status"] != "Active" {
			t.Errorf("the request is %v", got)
		}
		if ended := expectEnd(t, c, "alarm", 0); ended.ObjectPath != "Device." || ended.CommandName != "ScheduleTimer()" {
			t.Errorf("%+v", ended)
		}
		within(t, "the timer", time.Since(ordered), time.Hour, time.Hour+time.Second)
		expectUSPValue(t, c, requestCount, "0")
	})
}

func TestUSPRequestsAreLimitedAndCanceledByASearch(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		config := new(usp.Config)
		c, other := r.addController(config, usptest.ID, ""), r.addController(config, "self::other", "")
		r.register()
		followCommands(t, c)
		c.Operate(t, scheduleTimer, "refused", "DelaySeconds=60")
		expectCommandRefused(t, c, wire.ResourcesExceeded, scheduleTimer, "DelaySeconds=60") // The key is in use.
		expectEnd(t, c, "refused", 0)
		for i := range 16 {
			c.Operate(t, scheduleTimer, fmt.Sprint(i), "DelaySeconds=60")
		}
		expectCommandRefused(t, c, wire.ResourcesExceeded, scheduleTimer, "DelaySeconds=60")
		other.Operate(t, scheduleTimer, "other", "DelaySeconds=60")

		var codes []wire.Code
		for _, result := range usptest.Do[*wire.OperateResp](t, c, operation(requestsAt+"*.Cancel()", "")).Results {
			codes = append(codes, failureCode(result.Failure))
		}
		if !slices.Equal(codes, append(make([]wire.Code, 16), wire.PermissionDenied)) {
			t.Errorf("the results of Cancel() are %v", codes)
		}
		for i := range 16 {
			expectEnd(t, c, fmt.Sprint(i), wire.CommandCanceled)
		}
		expectEnd(t, c, "other", 0)
		expectUSPValue(t, c, requestCount, "0")
	})
}

func TestUSPBadOperateStartsNothing(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.config.Hooks.FactoryReset = nil
		config := new(usp.Config)
		c, reader := r.addController(config, usptest.ID, ""), r.addController(config, "self::reader", "read-only")
		r.register()
		expectCommandRefused(t, c, wire.InvalidCommandArguments, scheduleTimer)
		expectCommandRefused(t, c, wire.InvalidCommandArguments, scheduleTimer, "DelaySeconds=0")
		expectCommandRefused(t, c, wire.CommandFailure, "Device.FactoryReset()")
		expectCommandRefused(t, c, wire.CommandFailure, imagesAt+"2.Download()", "URL=http://192.0.2.3/image", "AutoActivate=true")
		expectCommandRefused(t, reader, wire.PermissionDenied, "Device.Reboot()")
		for request, want := range map[*wire.Operate]wire.Code{
			operation("Device.Explode()", ""):                      wire.InvalidPath,
			operation("Device.DeviceInfo.", ""):                    wire.InvalidPath,
			operation(requestsAt+"7.Cancel()", ""):                 wire.ObjectDoesNotExist,
			operation("Device.Reboot()", strings.Repeat("k", 257)): wire.InvalidArguments,
		} {
			if _, refusal := c.Try(t, request); refusal == nil || refusal.Code != want {
				t.Errorf("%s: %v, want %d", request.Command, refusal, want)
			}
		}
		if none := usptest.Do[*wire.OperateResp](t, c, operation(requestsAt+"*.Cancel()", "")); len(none.Results) > 0 {
			t.Errorf("%+v", none)
		}
		expectUSPValue(t, c, requestCount, "0")
		r.expectHooks()
	})
}

func TestUSPOperateWithoutAResponse(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		c := r.addOnlyController()
		r.register()
		followCommands(t, c)
		request := operation(scheduleTimer, "silent", "DelaySeconds=1")
		request.SendResp = false
		c.Send(t, wire.Encode(uspRecord("silent", request)))
		expectEnd(t, c, "silent", 0)
		for _, arrival := range c.Arrivals() {
			if msg, ok := arrival.Record.Body.(*wire.Msg); ok && msg.ID == "silent" {
				t.Errorf("answered with %+v", msg.Body)
			}
		}
	})
}

func TestUSPSoftwareModules(t *testing.T) {
	withModules(t, func(t *testing.T, m *moduleRig) {
		features := m.moreFeatures
		c := m.addOnlyController()
		m.moreFeatures = append(m.moreFeatures, features...)
		m.register()
		followCommands(t, c)
		c.Subscribe(t, "units", "Event", "Device.SoftwareModules.DUStateChange!", "Persistent=true")
		const install, unit = "Device.SoftwareModules.InstallDU()", unitsAt + `[Name=="guide"].`

		m.program.with(func() { m.program.gate = make(chan struct{}) })
		row := c.Operate(t, install, "install", "URL="+m.offer("guide", guideID+" guide 1.0")).RequestPath
		expectCommandRefused(t, c, wire.CommandFailure, row+"Cancel()")
		synctest.Wait()
		m.start()
		close(m.program.gate)
		expectUSPEvent(t, c, "DUStateChange!", "UUID="+guideID, "OperationPerformed=Install", "CurrentState=Installed", "DeploymentUnitRef="+unitsAt+"1")
		expectEnd(t, c, "install", 0)

		c.Operate(t, unit+"Update()", "update", "URL="+m.offer("newer", guideID+" guide 2.0"))
		expectUSPEvent(t, c, "DUStateChange!", "OperationPerformed=Update", "Version=2.0", "Fault.FaultCode=0")
		expectEnd(t, c, "update", 0)

		c.Operate(t, install, "elsewhere", "URL="+moduleFiles+"guide", "ExecutionEnvRef=Device.SoftwareModules.ExecEnv.9")
		expectUSPEvent(t, c, "DUStateChange!", "CurrentState=Failed", "Fault.FaultCode=7223")
		expectEnd(t, c, "elsewhere", 7223)

		c.Operate(t, unit+"Uninstall()", "remove")
		expectUSPEvent(t, c, "DUStateChange!", "OperationPerformed=Uninstall", "CurrentState=UnInstalled")
		expectEnd(t, c, "remove", 0)
		if sessions := m.sessions(); len(sessions) != 1 {
			t.Errorf("the ACS has had the sessions %+v", sessions)
		}
	})
}

func TestUSPCommandThatRunsEndsByCancelOrRestart(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		var running atomic.Int32
		r.parts = append(r.parts, func(device *datamodel.Object) {
			device.Command("X_00AB12_Scan", datamodel.Command{Async: true, Run: func(ctx context.Context, _ datamodel.Caller, _ datamodel.Arguments) (datamodel.Arguments, error) {
				running.Add(1)
				defer running.Add(-1)
				select {
				case <-time.After(time.Minute):
					return datamodel.Arguments{"Channels": "7"}, nil
				case <-ctx.Done():
					return nil, ctx.Err()
				}
			}})
		})
		const scan = "Device.X_00AB12_Scan()"
		c := r.addOnlyController()
		r.register()
		followCommands(t, c)
		c.Operate(t, scan, "whole")
		c.Operate(t, c.Operate(t, scan, "canceled").RequestPath+"Cancel()", "")
		expectEnd(t, c, "canceled", wire.CommandCanceled)
		if running.Load() != 1 {
			t.Errorf("%d commands are running", running.Load())
		}
		if channels, _ := expectEnd(t, c, "whole", 0).OutputArgs.Lookup("Channels"); channels != "7" {
			t.Errorf("the output is %q", channels)
		}
		for _, restart := range []func(){r.start, r.powerCut} {
			c.Operate(t, scan, "cut")
			restart()
			if ended := expectEnd(t, c, "cut", wire.CommandFailure); !strings.Contains(ended.Failure.Message, "restarted") {
				t.Errorf("%+v", ended.Failure)
			}
		}
		expectUSPValue(t, c, requestCount, "0")
	})
}
