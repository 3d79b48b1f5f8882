package e2e

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/internal/usp/wire"
	"github.com/stbagent/stbagent/lab/usptest"
)

// startSubscriber starts a box and its controller, which has taken it on.
func startSubscriber(t *testing.T, acsURL string, sections ...string) (*box, *usptest.Controller) {
	needFeatures(t, "usp")
	c := usptest.Start(t, new(net.ListenConfig).Listen, "127.0.0.1:0")
	b := newBox(t, acsURL, append(sections, subscriberSection(c))...)
	b.start()
	greet(t, c)
	if request := usptest.Next[*wire.OnBoardRequest](t, c); request.SerialNumber != boxSerial {
		t.Errorf("the box offers itself as %+v", request)
	}
	return b, c
}

// greet sends a first request over the next connection, for which the box holds back its notifications.
func greet(t testing.TB, c *usptest.Controller) {
	t.Helper()
	c.NextConnect(t)
	c.Get(t, "Device.LocalAgent.EndpointID")
}

func subscriberSection(c *usptest.Controller) string {
	return fmt.Sprintf("usp: {controllers: [{id: %q, websocket: %q}]}", usptest.ID, c.URL)
}

func expectValueChange(t *testing.T, c *usptest.Controller, path, value string) {
	t.Helper()
	if got := usptest.Next[*wire.ValueChange](t, c); got.Path != path || got.Value != value {
		t.Errorf("a change of %s to %q, want %s to %q", got.Path, got.Value, path, value)
	}
}

func TestUSPSubscriberHearsOfTheACSTheBoxAndItself(t *testing.T) {
	const code, colour, version = "Device.DeviceInfo.ProvisioningCode", "Device.DeviceInfo.X_00AB12_Colour", "Device.DeviceInfo.SoftwareVersion"
	acs, acsURL := startACS(t)
	b, c := startSubscriber(t, acsURL, "notifications: {poll_interval: 100ms}",
		"vendor: {events: [CardRemoved], parameters: [{name: "+colour+", published: true}]}")
	acs.Next(t)
	c.Subscribe(t, "values", "ValueChange", strings.Join([]string{code, colour, version}, ","))
	c.Subscribe(t, "card", "Event", "Device.X_00AB12_CardRemoved!")

	c.Set(t, code+"=by USP")
	expectValueChange(t, c, code, "by USP")
	b.mustCLI("publish", colour+"=red")
	expectValueChange(t, c, colour, "red")

	acs.Queue(setValues(code, "by the ACS"))
	b.mustCLI("event", "CardRemoved")
	if event := usptest.Next[*wire.Event](t, c); event.ObjectPath+event.Name != "Device.X_00AB12_CardRemoved!" {
		t.Errorf("the event is %+v", event)
	}
	expectValueChange(t, c, code, "by the ACS")

	writeFile(t, b.path("version.new"), "2.0\n")
	must(t, os.Rename(b.path("version.new"), b.path("version")))
	expectValueChange(t, c, version, "2.0")
	b.stop()
}

func TestUSPNotificationsOutlastAKillAndAPowerCut(t *testing.T) {
	const durable = "Persistent=true"
	b, c := startSubscriber(t, "")
	c.Subscribe(t, "boot", "Event", "Device.Boot!", durable, "NotifRetry=true")
	c.Subscribe(t, "timer", "OperationComplete", "Device.ScheduleTimer()", durable, "NotifRetry=true")
	c.Subscribe(t, "brief", "Event", "Device.Boot!")
	c.Add(t, "Device.LocalAgent.Controller.1.BootParameter.", "Enable=true", "ParameterName=Device.DeviceInfo.SoftwareVersion")

	c.IgnoreNotifications(true)
	c.Operate(t, "Device.ScheduleTimer()", "alarm", "DelaySeconds=1")
	usptest.Next[*wire.OperationComplete](t, c)
	eventually(t, "the request to end", func() bool { return len(c.Get(t, "Device.LocalAgent.Request.")) == 0 })
	b.kill()
	c.Notifies() // The retries so far.
	c.IgnoreNotifications(false)
	b.start()
	greet(t, c)
	if done := usptest.Next[*wire.OperationComplete](t, c); done.CommandKey != "alarm" || done.Failure != nil {
		t.Errorf("after the restart: %+v", done)
	}
	if ids := c.Get(t, "Device.LocalAgent.Subscription.*.ID"); len(ids) != 2 {
		t.Errorf("the subscriptions are %v", ids)
	}

	writeFile(t, b.path("version"), "2.0\n")
	b.reboot()
	greet(t, c)
	// A Boot! for the mere restart would come first.
	const want = `[{CommandKey } {Cause LocalReboot} {FirmwareUpdated true} {ParameterMap {"Device.DeviceInfo.SoftwareVersion":"2.0"}}]`
	if got := fmt.Sprint(usptest.Next[*wire.Event](t, c).Params); got != want {
		t.Errorf("Boot! has %s", got)
	}

	b.mustCLI("reset")
	greet(t, c)
	usptest.Next[*wire.OnBoardRequest](t, c)
	b.stop()
}

func TestUSPSubscriptionsOutlastARollback(t *testing.T) {
	const code = "Device.DeviceInfo.ProvisioningCode"
	released := releasedProgram(t, "stbagent")
	acs, acsURL := startACS(t)
	b, c := startSubscriber(t, acsURL)
	b.awaitLog("msg=session", 1)
	c.Subscribe(t, "code", "ValueChange", code, "Persistent=true", "NotifRetry=true")
	c.IgnoreNotifications(true)
	c.Set(t, code+"=before")
	expectValueChange(t, c, code, "before")
	b.stop()

	current := b.command
	b.command = []string{released}
	b.configure(acsURL)
	sessions := strings.Count(b.log.String(), "msg=session")
	acs.Queue(setValues(code, "meanwhile"))
	b.reboot()
	b.awaitLog("msg=session", sessions+1)
	if tree := b.mustCLI("get", "Device."); strings.Contains(tree, "LocalAgent") || !strings.Contains(tree, "meanwhile") {
		t.Errorf("the released agent has:\n%s", tree)
	}
	b.stop()

	c.Notifies() // The retries before the rollback.
	b.command = current
	b.configure(acsURL, subscriberSection(c))
	b.reboot()
	greet(t, c)
	expectValueChange(t, c, code, "meanwhile") // not the value that was saved
	b.stop()
}
