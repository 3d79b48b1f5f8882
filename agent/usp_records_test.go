package agent_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/usp"
	"github.com/stbagent/stbagent/agent/usp/role"
	"github.com/stbagent/stbagent/internal/usp/wire"
	"github.com/stbagent/stbagent/lab/usptest"
)

func TestRecordsThatAreNotTheControllersOwnChangeNothing(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		config := new(usp.Config)
		c := r.addController(config, usptest.ID, role.ReadOnly)
		admin := r.addController(config, "self::admin", "")
		r.register()
		admin.NextConnect(t)
		for _, spoil := range []func(*wire.Record){
			func(record *wire.Record) { record.FromID = "self::admin" },
			func(record *wire.Record) { record.FromID = "self::stranger" },
			func(record *wire.Record) { record.FromID = boxEndpointID },
			func(record *wire.Record) { record.FromID = "" },
			func(record *wire.Record) { record.ToID = "os::00AB12-SN2" },
			func(record *wire.Record) { record.Body = &wire.Msg{ID: "1", Body: &wire.SetResp{}} },
		} {
			record := uspRecord("spoilt", uspSet(t, provisioningCode+"=new"))
			spoil(record)
			c.Send(t, wire.Encode(record))
		}
		time.Sleep(time.Second)
		c.Send(t, wire.Encode(uspRecord("good", &wire.GetSupportedProtocol{})))
		answer := c.NextAnswer(t)
		if versions, ok := answer.Body.(*wire.GetSupportedProtocolResp); !ok || answer.ID != "good" || !strings.HasSuffix(versions.AgentVersions, "1.4") {
			t.Errorf("the first answer is %+v", answer)
		}
		expectUSPValue(t, admin, provisioningCode, "")
	})
}

func TestWhatTheAgentCannotDoIsRefused(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		c := r.addOnlyController()
		r.register()
		c.NextConnect(t)
		if _, refusal := c.Try(t, &wire.Register{}); refusal == nil || refusal.Code != wire.MessageNotSupported {
			t.Errorf("Register: %v", refusal)
		}

		const encrypted = "\x20\x01" // payload_security is TLS12
		c.Send(t, append(wire.Encode(uspRecord("tls", uspSet(t, provisioningCode+"=new"))), encrypted...))
		if answer := c.NextAnswer(t); answer.ID != "tls" || answer.Body.Type() != wire.TypeError {
			t.Errorf("an encrypted payload: %+v", answer)
		}
		for _, unreadable := range [][]byte{{0xff}, wire.Encode(uspRecord("large", uspSet(t, provisioningCode+"=new", info+"X="+strings.Repeat("x", 256<<10))))} {
			_ = c.Bench.Send(t.Context(), "", unreadable) // The box may hang up before it has all.
			c.NextConnect(t)
		}
		expectUSPValue(t, c, provisioningCode, "")

		record := uspRecord("", nil)
		record.Body = &wire.SessionContext{}
		c.Send(t, wire.Encode(record))
		if code := c.NextDisconnect(t).Code; code != wire.SessionContextNotAllowed {
			t.Errorf("a session context: %d", code)
		}
	})
}

func TestRequestsAreServedInOrder(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		c := r.addOnlyController()
		r.register()
		const path = controllerAt + "1.ProvisioningCode"
		for i := range 50 {
			c.Send(t, wire.Encode(uspRecord(fmt.Sprint("set", i), uspSet(t, fmt.Sprint(path, "=", i)))))
			c.Send(t, wire.Encode(uspRecord(fmt.Sprint(i), &wire.Get{Paths: []string{path}})))
		}
		for range 100 {
			answer := c.NextAnswer(t)
			if read, ok := answer.Body.(*wire.GetResp); ok && read.Results[0].Objects[0].Params[0].Value != answer.ID {
				t.Errorf("read %s gives %+v", answer.ID, read)
			}
		}
	})
}

func TestASlowSourceHoldsUpOnlyItsController(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		const slow = "X_00AB12_Slow"
		arrives := make(chan struct{})
		r.parts = append(r.parts, func(device *datamodel.Object) {
			read := func() (string, error) { <-arrives; return "late", nil }
			datamodel.Group(device, read, func(value string) { device.String(slow, value) })
		})
		config := new(usp.Config)
		c := r.addController(config, usptest.ID, "")
		other := r.addController(config, "self::other", "")
		r.register()
		const allowed = 256
		for i := range allowed + 1 {
			c.Send(t, wire.Encode(uspRecord(fmt.Sprint(i), &wire.Get{Paths: []string{"Device." + slow}})))
			synctest.Wait()
		}
		if refusal, ok := c.NextAnswer(t).Body.(*wire.Error); !ok || refusal.Code != wire.ResourcesExceeded {
			t.Errorf("one request too many got %v", refusal)
		}
		other.Set(t, provisioningCode+"=new")
		expectUSPValue(t, other, provisioningCode, "new")
		close(arrives)
		for i := range allowed {
			if answer := c.NextAnswer(t); answer.ID != fmt.Sprint(i) || answer.Body.Type() != wire.TypeGetResp {
				t.Fatalf("answer %d is %+v", i, answer)
			}
		}
	})
}

func TestRolesLimitControllers(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		config := &usp.Config{Roles: map[string]role.Role{"support": {Write: []string{provisioningCode}}}}
		admin := r.addController(config, "self::admin", "")
		support := r.addController(config, "self::support", "support")
		viewer := r.addController(config, "self::viewer", role.ReadOnly)
		r.register()

		support.Set(t, provisioningCode+"=new")
		expectUSPRefusal(t, support, uspSet(t, cwmpSwitch+"=false"))
		expectUSPRefusal(t, viewer, uspSet(t, provisioningCode+"=newer"))
		expectUSPRefusal(t, viewer, &wire.Operate{Command: "Device.Reboot()", SendResp: true})
		expectUSPRefusal(t, admin, uspSet(t, controllerAt+"3.ProvisioningCode=x"))
		expectUSPRefusal(t, admin, uspSet(t, controllerAt+"1.MTP.1.WebSocket.Host=elsewhere"))
		expectUSPRefusal(t, admin, &wire.Add{Objects: []wire.ObjectSettings{{Path: controllerAt}}})
		r.expectHooks()

		subscription := viewer.Subscribe(t, "code", "ValueChange", provisioningCode)
		expectUSPRefusal(t, admin, uspSet(t, subscription+"Enable=false"))
		expectUSPRefusal(t, admin, &wire.Delete{Paths: []string{subscription}})
		viewer.Delete(t, subscription)

		expectUSPValue(t, admin, controllerAt+"1.MTP.1.WebSocket.Path", "/usp")
		expectUSPValue(t, viewer, controllerAt+"1.MTP.1.WebSocket.Path", "")
		assigned := viewer.Get(t, controllerAt+"2.AssignedRole+.Permission.[Param==\"rw-n\"].Targets")
		if len(assigned) != 2 || assigned["Device.LocalAgent.ControllerTrust.Role.3.Permission.2.Targets"] != provisioningCode {
			t.Errorf("support may write %v", assigned)
		}
	})
}

func TestControllersKeepTheirRowsWhenTheFileChanges(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		config := new(usp.Config)
		gone := r.addController(config, "self::gone", "")
		kept := r.addController(config, "self::kept", "")
		r.register()
		gone.Set(t, controllerAt+"1.ProvisioningCode=gone")
		kept.Set(t, controllerAt+"2.ProvisioningCode=kept")

		added := r.addController(config, "self::added", "")
		config.Controllers = config.Controllers[1:]
		slices.Reverse(config.Controllers)
		r.powerCut()
		got := fmt.Sprint(added.Get(t, controllerAt+"*.EndpointID", controllerAt+"*.ProvisioningCode"))
		if got = strings.ReplaceAll(got, controllerAt, ""); got != "map[2.EndpointID:self::kept 2.ProvisioningCode:kept 3.EndpointID:self::added 3.ProvisioningCode:]" {
			t.Error(got)
		}
	})
}

func TestAControllerTimesItsOwnConnection(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		c := r.addOnlyController()
		r.register()
		c.NextConnect(t)
		c.Set(t, controllerAt+"1.MTP.1.WebSocket.SessionRetryMinimumWaitInterval=600")
		synctest.Wait()
		began := time.Now()
		c.Drop()
		c.NextConnect(t)
		within(t, "the retry", time.Since(began), 10*time.Minute, 20*time.Minute)
	})
}
