//go:build !omit_mqttstatus

package mqttstatus

import (
	"context"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/internal/featuretest"
	"github.com/stbagent/stbagent/internal/mqtt"
)

func TestSecondBrokerIsUsedUntilTheHomeIsBack(t *testing.T) {
	r, home, second := statusRig(t, "1")
	elsewhere := r.spyOn(second)
	home.Stop()
	r.start()
	away := elsewhere.await(up)
	r.Level.Store(7)
	r.Model.Announce([]string{"Device.Test.Level"})
	if m := elsewhere.next(); !strings.Contains(string(m.Payload), `"Device.Test.Level":7`) {
		t.Errorf("a change arrived as %s", m.Payload)
	}

	if err := home.Start(); err != nil {
		t.Fatal(err)
	}
	r.Tell(feature.ClockOrNetworkChanged)
	atHome := r.spyOn(home)
	expectOrder(t, away, atHome.await(up))
	if payload := string(atHome.topics["test"].Payload); !strings.Contains(payload, `"Device.Test.Level":7`) {
		t.Errorf("the home has %s", payload)
	}
	for elsewhere.String() != "" {
		if m := elsewhere.next(); m.Reason != "" {
			t.Errorf("going home left the reason %q", m.Reason)
		}
	}
	featuretest.Expect(t, "flash writes", r.FlashWrites.Load(), 1)
}

func TestSecondBrokerHoldsTheWillAndTheSnapshot(t *testing.T) {
	r, home, second := statusRig(t, "1")
	elsewhere, conns, dial := r.spyOn(second), make(chan net.Conn, 100), r.Dial
	r.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if address == home.Broker.Address() {
			return nil, net.ErrClosed
		}
		conn, err := dial(ctx, network, address)
		conns <- conn
		return conn, err
	}
	r.start()
	first := elsewhere.await(up)
	(<-conns).Close()
	will := elsewhere.await("online=false/lost test")
	again := elsewhere.await(up)
	r.Tell(feature.Standby)
	expectOrder(t, first, will, again, elsewhere.await(standby))
}

// dropsPublications is a connection that breaks at its first PUBLISH packet.
type dropsPublications struct{ net.Conn }

func (c dropsPublications) Write(packet []byte) (int, error) {
	if packet[0]>>4 == 3 {
		return 0, net.ErrClosed
	}
	return c.Conn.Write(packet)
}

func TestWillOfAFailedReturnDoesNotStand(t *testing.T) {
	r, home, second := statusRig(t, "1")
	atHome, elsewhere, dial := r.spyOn(home), r.spyOn(second), r.Dial
	var reachable atomic.Bool
	r.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if address != home.Broker.Address() {
			return dial(ctx, network, address)
		}
		if !reachable.Load() {
			return nil, net.ErrClosed
		}
		conn, err := dial(ctx, network, address)
		return dropsPublications{conn}, err
	}
	r.start()
	elsewhere.await(up)
	reachable.Store(true)
	will := atHome.await("online=false/lost")
	for elsewhere.String() != up || !will.Before(elsewhere.topics[mqtt.Online].Stamp) {
		elsewhere.next()
	}
}
