package control

import (
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// arrive connects without waiting for the server to be done with the connection,
// since one that is refused is told so at once.
func (r *rig) arrive(owner bool) {
	near, far := net.Pipe()
	r.t.Cleanup(func() { near.Close() })
	go r.server.admit(r.t.Context(), far, owner)
	synctest.Wait()
}

func TestIdleClientsMakeRoom(t *testing.T) {
	for _, crowdIsOwner := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t)
			var kept []wire
			for _, request := range []string{"claim Device.Mute", "watch", "busy", "publish Device.Mute=true"} {
				client := r.connect(false)
				client.say(request).hear("ok")
				kept = append(kept, client)
			}
			time.Sleep(24 * time.Hour)
			for range 3 * MaxClients {
				r.arrive(crowdIsOwner)
			}
			if refused := r.attempt(true) + r.attempt(false); refused != "" {
				t.Fatalf("a new client got %q", refused)
			}
			for _, client := range kept {
				client.say("inform").hear("ok")
			}
		})
	}
}

// attempt makes a request on a new connection, and returns the reply unless that is "ok".
func (r *rig) attempt(owner bool) string {
	client := &scripted{Reader: strings.NewReader("inform\n")}
	r.server.admit(r.t.Context(), client, owner)
	synctest.Wait()
	return strings.TrimPrefix(client.output.String(), "ok\n")
}

func TestIdleClientsStayWhileThereIsRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		var all []wire
		for range MaxClients {
			all = append(all, r.connect(true))
		}
		time.Sleep(24 * time.Hour)
		for _, client := range all {
			client.say("publish Device.Mute=true").hear("ok")
			synctest.Wait()
		}
		if refused := r.attempt(true); refused != "" {
			t.Fatalf("a new client got %q", refused)
		}
		if _, err := all[0].in.ReadByte(); err == nil {
			t.Error("the longest idle is still open")
		}
		all[1].say("inform").hear("ok")
	})
}
