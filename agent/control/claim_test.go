package control

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stbagent/stbagent/agent/datamodel"
)

func TestClaimantCannotEchoASecret(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.model.Add(func(device *datamodel.Object) { r.external.Writable(device, "Key", datamodel.Spec{Secret: true}, "") })
		player := r.connect(false)
		player.say("claim Device.Key").hear("ok")
		synctest.Wait()
		result := r.setInBackground("Device.Key", "hunter2")
		player.hear("write 1 Device.Key=hunter2")
		player.say("error 1 hunter2 is too short")
		if err := <-result; err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	})
}
