package control

import (
	"testing"
	"testing/synctest"
)

func (w wire) hangUp() {
	w.Close()
	synctest.Wait()
}

func TestTiedValuesEndWithTheirConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		player, other := r.connect(false), r.connect(true)
		player.say("publish Device.Mute=1").hear("ok")
		player.say("tie").hear("ok")
		player.say("claim Device.").hear("ok")
		player.say("ready").hear("ok")
		player.hangUp()
		r.expectCalls(t, "published [Device.Mute]; ready; published [Device.Mute]")
		other.say("get Device.Mute").hear("value boolean Device.Mute=false", "ok")
		other.say("set Device.Note=lost Device.Mute=1").hear("error unavailable Device.Mute: the box's software is not connected")
		other.say("get Device.Note").hear("value string Device.Note=", "ok")
		other.say("set Device.Note=kept").hear("ok")

		player = r.connect(false)
		player.say("claim Device.Mute").hear("ok")
		result := r.setInBackground("Device.Mute", "1")
		player.hear("write 1 Device.Mute=true")
		player.say("ok 1")
		if err := <-result; err != nil {
			t.Error(err)
		}
	})
}

func TestValueBelongsToItsLastPublisher(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		old, restarted := r.connect(false), r.connect(false)
		for _, player := range []wire{old, restarted} {
			player.say("tie").hear("ok")
			player.say("publish Device.Mute=1").hear("ok")
		}
		old.hangUp()
		restarted.say("get Device.Mute").hear("value boolean Device.Mute=true", "ok")
	})
}
