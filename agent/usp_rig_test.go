package agent_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/usp"
	"github.com/stbagent/stbagent/internal/usp/wire"
	"github.com/stbagent/stbagent/lab/controller"
	"github.com/stbagent/stbagent/lab/usptest"
)

const (
	boxEndpointID = "os::00AB12-SN1"
	controllerAt  = "Device.LocalAgent.Controller."
)

// addController gives the next start of the rig one more controller, on a WebSocket of its own.
func (r *rig) addController(config *usp.Config, id, role string) *usptest.Controller {
	c := usptest.New(r.t, id)
	c.Listen(r.t, r.network.Listen, fmt.Sprintf("192.0.2.%d:80", 10+len(config.Controllers)))
	configured := usp.Controller{ID: id, Role: role}
	r.must(configured.WebSocket.UnmarshalText([]byte(c.URL)))
	config.Controllers = append(config.Controllers, configured)
	r.moreFeatures = []feature.Constructor{usp.New(config)}
	return c
}

// addOnlyController is addController for a single one with full access.
func (r *rig) addOnlyController() *usptest.Controller {
	return r.addController(new(usp.Config), usptest.ID, "")
}

// startWithSilentACS returns a controller that is connected while a session is open, which ends by its timeout.
func (r *rig) startWithSilentACS(timeout time.Duration) *usptest.Controller {
	silent, err := r.network.Listen(r.t.Context(), "tcp", "192.0.2.2:80")
	r.must(err)
	r.t.Cleanup(func() { silent.Close() })
	r.config.ACS.URL = "http://192.0.2.2/"
	r.config.ACS.Timeout = timeout
	c := r.addOnlyController()
	r.start()
	session, err := silent.Accept()
	r.must(err)
	r.t.Cleanup(func() { session.Close() })
	c.NextConnect(r.t)
	return c
}

func (r *rig) removeACS() {
	r.config.ACS.URL = ""
	r.config.ACS.Optional = true
}

// uspRecord is a message from usptest.ID to the box.
func uspRecord(msgID string, body wire.Body) *wire.Record {
	return &wire.Record{Version: wire.Version, ToID: boxEndpointID, FromID: usptest.ID, Body: &wire.Msg{ID: msgID, Body: body}}
}

func uspSet(t *testing.T, assignments ...string) *wire.Set {
	t.Helper()
	request, err := controller.NewSet(assignments)
	if err != nil {
		t.Fatal(err)
	}
	return request
}

func expectUSPValue(t *testing.T, c *usptest.Controller, path, want string) {
	t.Helper()
	if got, found := c.Get(t, path)[path]; got != want || !found {
		t.Errorf("%s reads as %q, want %q", path, got, want)
	}
}

func expectUSPRefusal(t *testing.T, c *usptest.Controller, request wire.Body) {
	t.Helper()
	if response, refusal := c.Try(t, request); refusal == nil && len(controller.Failures(response)) == 0 {
		t.Errorf("%+v was served: %+v", request, response)
	}
}
