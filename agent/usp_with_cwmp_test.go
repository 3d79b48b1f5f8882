package agent_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/usp"
	"github.com/stbagent/stbagent/agent/usp/role"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/usp/wire"
	"github.com/stbagent/stbagent/lab/acstest"
	"github.com/stbagent/stbagent/lab/usptest"
)

const (
	provisioningCode = info + "ProvisioningCode"
	cwmpSwitch       = "Device.CWMPManagementServer.EnableCWMP"
)

func TestABoxWithoutAnACSSpeaksNoCWMP(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.removeACS()
		r.config.Periodic.Enable = true
		r.config.ConnectionRequests.ConnectionRequest.Password = "secret"
		c := r.addOnlyController()
		c.SetDown(true)
		r.start()
		synctest.Wait()
		if s := r.Status(); s.Connected || !s.NoACS || !strings.Contains(s.Controllers[0].Reason, "503") {
			t.Errorf("while the controller is down: %+v", s)
		}
		c.SetDown(false)
		c.Set(t, provisioningCode+"=1")
		writes := r.written()
		r.quiet(48 * time.Hour)
		if r.written() != writes || r.Inform() == nil {
			t.Error("the flash was written, or a session could be asked for")
		}
		if s := r.Status(); !s.Connected || len(s.PendingEvents) > 0 || s.Controllers[0].ID != usptest.ID {
			t.Errorf("while the controller is up: %+v", s)
		}
		if conn, err := r.network.Dial(t.Context(), "tcp", r.config.ConnectionRequests.ConnectionRequest.Listen); err == nil {
			conn.Close()
			t.Error("the connection request port is open")
		}
		r.stop()
		if strings.Contains(string(r.flash), "PERIODIC") {
			t.Errorf("an event is stored: %s", r.flash)
		}
	})
}

func TestEachProtocolHearsOfTheOthersWrites(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		c := r.addOnlyController()
		r.register()
		c.Subscribe(t, "code", "ValueChange", provisioningCode)
		r.call(set(provisioningCode, "by the ACS"))
		if change := usptest.Next[*wire.ValueChange](t, c); change.Value != "by the ACS" {
			t.Errorf("the controller heard %+v", change)
		}
		c.Set(t, provisioningCode+"=by USP")
		if value, _ := r.next("4 VALUE CHANGE").Value(provisioningCode); value != "by USP" {
			t.Errorf("the ACS heard %q", value)
		}
	})
}

func TestALongSessionDelaysOnlyWritesAndIsNotCutOff(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		c := r.startWithSilentACS(3 * time.Minute)
		began := time.Now()
		for range 2 { // The second has the ID of a request that is still unanswered.
			c.Send(t, wire.Encode(uspRecord("set", uspSet(t, provisioningCode+"=new"))))
		}
		expectUSPValue(t, c, provisioningCode, "")
		within(t, "the read", time.Since(began), 0, time.Second)
		if refusal, ok := c.NextAnswer(t).Body.(*wire.Error); !ok || refusal.Code != wire.ResourcesExceeded {
			t.Errorf("the write got %+v", refusal)
		}
		within(t, "the refusal", time.Since(began), 2*time.Minute, 2*time.Minute+time.Second)
		expectUSPValue(t, c, provisioningCode, "")
		if sessions := r.sessions(); len(sessions) != 0 {
			t.Errorf("the session has ended: %+v", sessions)
		}
		c.Set(t, provisioningCode+"=new")
		if sessions := r.sessions(); len(sessions) != 1 || sessions[0].Duration < r.config.ACS.Timeout {
			t.Errorf("sessions: %+v", sessions)
		}
		c.Send(t, wire.Encode(uspRecord("next", &wire.GetSupportedProtocol{})))
		if answer := c.NextAnswer(t); answer.ID != "next" {
			t.Errorf("%s was answered twice", answer.ID)
		}
	})
}

func TestAControllerSwitchesCWMP(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		config := new(usp.Config)
		c := r.addController(config, usptest.ID, "")
		r.register(set(server+"EnableCWMP", "false"))
		expectUSPValue(t, c, cwmpSwitch, "false")
		c.Set(t, cwmpSwitch+"=true")
		synctest.Wait()
		r.call(set(server+"EnableCWMP", "false"))
		expectUSPValue(t, c, cwmpSwitch, "false")

		c.Set(t, cwmpSwitch+"=true")
		synctest.Wait()
		c.Set(t, cwmpSwitch+"=false")
		r.powerCut()
		r.quiet(time.Hour)

		config.Controllers[0].Role = role.ReadOnly
		r.powerCut()
		r.next("1 BOOT")

		r.moreFeatures = nil // as in firmware without USP
		r.powerCut()
		r.next("1 BOOT")
	})
}

func TestBothProtocolsTuneTheSameJitter(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		const ofACS, ofUSP = server + "X_00AB12_Jitter.", "Device.LocalAgent.X_00AB12_Jitter."
		c := r.addOnlyController()
		r.register()
		c.Subscribe(t, "jitter", "ValueChange", ofUSP)
		r.call(set(ofACS+"WakeupMaxMs", "7"))
		if change := usptest.Next[*wire.ValueChange](t, c); change.Path != ofUSP+"WakeupMaxMs" || change.Value != "7" {
			t.Errorf("the controller heard %+v", change)
		}

		expectUSPRefusal(t, c, uspSet(t, ofUSP+"BootMinMs=3600000"))
		c.Set(t, ofUSP+"BootMinMs=3600000", ofUSP+"BootMaxMs=3600000")
		expectUSPValue(t, c, ofUSP+"BootMaxMs", "3600000")
		if got := r.value(ofACS + "BootMaxMs"); got != "3600000" || strings.Contains(string(r.flash), ofUSP+"BootMaxMs") {
			t.Errorf("the ACS's name reads as %s, and the flash has %s", got, r.flash)
		}
		c.NextConnect(t)
		began := time.Now()
		r.powerCut()
		time.Sleep(time.Hour - time.Second)
		if r.Status().Controllers[0].Connected {
			t.Error("the box has connected before its window")
		}
		c.NextConnect(t)
		within(t, "the connection", time.Since(began), time.Hour, time.Hour+time.Second)
	})
}

func TestOnlyControllersAndTheOwnerSeeUSP(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.addOnlyController()
		r.register()
		for _, path := range []string{"Device.LocalAgent.EndpointID", "Device.MQTT.ClientNumberOfEntries", cwmpSwitch} {
			r.value(path)
			if r.Model().As(datamodel.ControlGroup).Get(t.Context(), []string{path}, func(*datamodel.Param) {}) == nil {
				t.Errorf("the control group reads %s", path)
			}
			if got := outcome(r.call(&soap.GetParameterValues{ParameterNames: []string{path}})[0]); got != "9005" {
				t.Errorf("the ACS reads %s: %s", path, got)
			}
		}
		for _, path := range []string{controllerAt + "1.MTP.1.WebSocket.KeepAliveInterval", cwmpSwitch} {
			if r.SetAs(t.Context(), datamodel.ControlGroup, []datamodel.Request{{Change: datamodel.Change{Path: path, Value: "1"}}}) == nil {
				t.Errorf("the control group writes %s", path)
			}
		}
	})
}

// withController restarts the box with a controller, which is connected when it returns.
func (h *homeNetwork) withController() *usptest.Controller {
	c := h.addOnlyController()
	h.start()
	c.NextConnect(h.t)
	return c
}

func TestAControllersNetworkChangeGoesOnTrial(t *testing.T) {
	onHomeNetwork(t, func(t *testing.T, h *homeNetwork) {
		h.removeACS()
		c := h.withController()
		c.Set(t, vlan+"=7")
		c.NextConnect(t)
		h.expectCalls("vlan 7")
		time.Sleep(time.Hour)
		h.expectCalls()
		expectUSPValue(t, c, networkChange+"Status", "Applied")

		// The connection that is open outlasts this change, and must not count.
		began := time.Now()
		c.Set(t, vlan+"=99")
		c.NextConnect(t)
		within(t, "the time until the box is back", time.Since(began), 5*time.Minute, 6*time.Minute)
		h.expectCalls("vlan 99", "vlan 7")
		expectUSPValue(t, c, networkChange+"Status", "Undone")
		expectUSPValue(t, c, vlan, "7")
	})
}

func TestANetworkChangeIsKeptIfAnyManagerIsInReach(t *testing.T) {
	for name, cutOff := range map[string]func(*homeNetwork, *usptest.Controller){
		"only the ACS": func(_ *homeNetwork, c *usptest.Controller) { c.SetDown(true) },
		"only the controller": func(h *homeNetwork, _ *usptest.Controller) {
			for range 100 {
				h.acs.Fail(acstest.Failure{Status: 500})
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			onHomeNetwork(t, func(t *testing.T, h *homeNetwork) {
				c := h.withController()
				c.Set(t, vlan+"=7")
				cutOff(h, c)
				time.Sleep(time.Hour)
				h.expectCalls("vlan 7")
				h.expectValue(networkChange+"Status", "Applied")
			})
		})
	}
}

func TestTheACSHearsOfAControllersChangeThatWasUndone(t *testing.T) {
	onHomeNetwork(t, func(t *testing.T, h *homeNetwork) {
		h.withController().Set(t, vlan+"=99")
		h.awaitUndone("no controller was in reach")
	})
}

func TestARestoreChangesNothingOfUSP(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		const keepAlive = controllerAt + "1.MTP.1.WebSocket.KeepAliveInterval"
		restore := r.serveBackup("https", fmt.Sprintf(`%q: "gold", %q: "false", %q: "1"`, provisioningCode, cwmpSwitch, keepAlive))
		c := r.addOnlyController()
		r.register()
		subscription := c.Subscribe(t, "code", "ValueChange", provisioningCode)
		r.call(restore)
		usptest.Next[*wire.ValueChange](t, c)
		expectUSPValue(t, c, provisioningCode, "gold")
		expectUSPValue(t, c, cwmpSwitch, "true")
		expectUSPValue(t, c, keepAlive, "60")
		expectUSPValue(t, c, subscription+"Enable", "true")
	})
}

func TestAFactoryResetLeavesTheBoxWithItsControllers(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.removeACS()
		c := r.addOnlyController()
		r.start()
		c.NextConnect(t)
		c.Set(t, controllerAt+"1.ProvisioningCode=old")
		c.Subscribe(t, "old", "ValueChange", provisioningCode, "Persistent=true")
		r.must(r.Reset(t.Context()))
		c.NextConnect(t)
		expectUSPValue(t, c, controllerAt+"1.ProvisioningCode", "")
		expectUSPValue(t, c, "Device.LocalAgent.SubscriptionNumberOfEntries", "0")
		c.Subscribe(t, "new", "ValueChange", provisioningCode)
		c.Set(t, provisioningCode+"=new")
		usptest.Next[*wire.ValueChange](t, c)
	})
}

func TestAReadOnlyControllerInReachKeepsNoNetworkChange(t *testing.T) {
	onHomeNetwork(t, func(t *testing.T, h *homeNetwork) {
		h.removeACS()
		config := new(usp.Config)
		admin := h.addController(config, "self::admin", "")
		h.addController(config, "self::viewer", role.ReadOnly)
		h.start()
		admin.Set(t, vlan+"=7")
		admin.SetDown(true)
		time.Sleep(time.Hour)
		h.expectCalls("vlan 7", "vlan 1")
	})
}
