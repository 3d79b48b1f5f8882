package controller_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/internal/testkit/brokertest"
	"github.com/stbagent/stbagent/internal/testkit/memnet"
	"github.com/stbagent/stbagent/internal/testkit/patience"
	"github.com/stbagent/stbagent/internal/usp/mtp"
	"github.com/stbagent/stbagent/internal/usp/wire"
	"github.com/stbagent/stbagent/lab/controller"
	"github.com/stbagent/stbagent/lab/usptest"
	"github.com/stbagent/stbagent/platform"
)

// box is an agent's end of a connection, worked by hand.
type box struct {
	*testing.T
	*mtp.Conn
	id string
}

func dialBox(t *testing.T, dial platform.DialFunc, id string, server mtp.Server) (*box, error) {
	conn, err := mtp.Dialer{Dial: dial, EndpointID: id, Limits: mtp.Limits{MaxRecord: 1 << 20}}.Connect(t.Context(), server)
	if err == nil {
		t.Cleanup(func() { conn.Abort(context.Canceled) })
	}
	return &box{t, conn, id}, err
}

func webSocket() mtp.Server {
	return mtp.Server{WebSocket: mtp.URL{Host: "usp.test", Port: 80, Path: "/usp"}}
}

func connect(t *testing.T, network *memnet.Network, id string) *box {
	t.Helper()
	b, err := dialBox(t, network.Dial, id, webSocket())
	if err != nil {
		t.Fatal(err)
	}
	b.send(&wire.WebSocketConnect{})
	return b
}

func (b *box) send(body wire.RecordBody) {
	b.sendBytes(wire.Encode(&wire.Record{Version: wire.Version, ToID: controller.DefaultID, FromID: b.id, Body: body}))
}

func (b *box) sendBytes(data []byte) {
	if err := b.Send(b.Context(), mtp.Record{Data: data, Topic: controller.DefaultTopic}); err != nil {
		b.Error(err)
	}
}

func (b *box) receive() *wire.Msg {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.Context(), patience.Timeout())
	defer cancel()
	received, err := b.Receive(ctx)
	if err != nil {
		b.Fatal(err)
	}
	record, err := wire.Decode(received.Data)
	if err != nil || record.ToID != b.id {
		b.Fatalf("%+v, %v", record, err)
	}
	return record.Body.(*wire.Msg)
}

type outcome struct {
	response wire.Body
	err      error
}

func ask(t *testing.T, c *controller.Controller, name string) <-chan outcome {
	done := make(chan outcome, 1)
	go func() {
		ctx, cancel := context.WithTimeout(t.Context(), patience.Timeout())
		defer cancel()
		response, err := c.Do(ctx, name, &wire.GetSupportedProtocol{})
		done <- outcome{response, err}
	}()
	return done
}

func onWebSocket(t *testing.T, test func(*testing.T, *memnet.Network, *usptest.Controller)) {
	synctest.Test(t, func(t *testing.T) {
		var network memnet.Network
		test(t, &network, usptest.Start(t, network.Listen, "usp.test:80"))
	})
}

func TestARequestWaitsForItsBoxAndTakesOnlyItsOwnAnswer(t *testing.T) {
	onWebSocket(t, func(t *testing.T, network *memnet.Network, c *usptest.Controller) {
		done := ask(t, c.Bench, "SN1")
		other := connect(t, network, "os::00AB12-XSN1")
		synctest.Wait()
		b := connect(t, network, "os::00AB12-SN1")
		id := b.receive().ID
		other.send(&wire.Msg{ID: id, Body: &wire.GetSupportedProtocolResp{AgentVersions: "another box"}})
		b.send(&wire.Msg{ID: "x", Body: &wire.GetSupportedProtocolResp{AgentVersions: "another request"}})
		synctest.Wait()
		want := &wire.GetSupportedProtocolResp{AgentVersions: "1.4"}
		b.send(&wire.Msg{ID: id, Body: want})
		b.Abort(context.Canceled)
		if got := <-done; got.err != nil || !reflect.DeepEqual(got.response, want) {
			t.Errorf("%+v", got)
		}
		synctest.Wait()
		if boxes := c.Bench.Boxes(); len(boxes) != 2 || boxes[0].Online || !boxes[1].Online {
			t.Errorf("%+v", boxes)
		}
	})
}

func TestASerialNamesOnlyItsOwnBox(t *testing.T) {
	onWebSocket(t, func(t *testing.T, network *memnet.Network, c *usptest.Controller) {
		for serial, id := range map[string]string{"A-1": "os::00AB12-A-1", "B.1/2": "os::00AB12-B%2E1%2F2", "C-1": "ops::00AB12-Box-C-1"} {
			b := connect(t, network, id)
			done := ask(t, c.Bench, serial)
			b.send(&wire.Msg{ID: b.receive().ID, Body: &wire.GetSupportedProtocolResp{}})
			if got := <-done; got.err != nil {
				t.Errorf("%s: %v", serial, got.err)
			}
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := c.Bench.Send(ctx, "1", nil); !strings.Contains(fmt.Sprint(err), "not connected") {
			t.Errorf("for the end of a serial: %v", err)
		}
	})
}

func TestARequestFails(t *testing.T) {
	onWebSocket(t, func(t *testing.T, network *memnet.Network, c *usptest.Controller) {
		b := connect(t, network, "os::00AB12-SN1")
		connect(t, network, "os::00CD34-SN1")
		synctest.Wait()
		if got := <-ask(t, c.Bench, "SN1"); !strings.Contains(fmt.Sprint(got.err), "fits both") {
			t.Errorf("with a serial of two boxes: %+v", got)
		}
		done := ask(t, c.Bench, b.id)
		b.send(&wire.Msg{ID: b.receive().ID, Body: wire.Errorf(wire.PermissionDenied, "no")})
		if failure, ok := errors.AsType[*wire.Error]((<-done).err); !ok || failure.Code != wire.PermissionDenied {
			t.Errorf("with an Error: %v", failure)
		}
		done = ask(t, c.Bench, b.id)
		b.receive()
		c.Drop()
		if got := <-done; !strings.Contains(fmt.Sprint(got.err), "connection ended") {
			t.Errorf("with a lost connection: %+v", got)
		}
	})
}

func TestNotifyIsAnsweredIfItAsksAndIsKept(t *testing.T) {
	onWebSocket(t, func(t *testing.T, network *memnet.Network, c *usptest.Controller) {
		b := connect(t, network, "os::00AB12-SN1")
		notify := func(id string, sendResp bool) {
			b.send(&wire.Msg{ID: id, Body: &wire.Notify{SubscriptionID: "s", SendResp: sendResp, Notification: &wire.ValueChange{Path: "Device.A", Value: id}}})
			if got := usptest.Next[*wire.ValueChange](t, c); got.Value != id {
				t.Errorf("%+v", got)
			}
		}
		notify("1", false)
		c.IgnoreNotifications(true)
		notify("2", true)
		c.IgnoreNotifications(false)
		notify("3", true)
		if got, want := b.receive(), (&wire.Msg{ID: "3", Body: &wire.NotifyResp{SubscriptionID: "s"}}); !reflect.DeepEqual(got, want) {
			t.Errorf("%+v", got)
		}
		kept := c.Bench.Notifications(controller.Query{Box: "SN1", Limit: 2})
		if len(kept) != 2 || kept[0].Values["Value"] != "2" || kept[1].Values["Value"] != "3" {
			t.Errorf("%+v", kept)
		}
		if kept := c.Bench.Notifications(controller.Query{Box: "N1", Limit: 2}); len(kept) > 0 {
			t.Errorf("for another box: %+v", kept)
		}
	})
}

func TestWhatTheControllerDoesNotTake(t *testing.T) {
	onWebSocket(t, func(t *testing.T, network *memnet.Network, _ *usptest.Controller) {
		b := connect(t, network, "os::00AB12-SN1")
		b.sendBytes(wire.Encode(&wire.Record{ToID: "self::other", FromID: b.id, Body: &wire.Msg{ID: "1", Body: &wire.Get{}}}))
		for _, c := range []struct {
			request wire.Body
			want    wire.Code
		}{{&wire.Get{}, wire.MessageNotSupported}, {&wire.Notify{}, wire.InvalidArguments}} {
			b.send(&wire.Msg{ID: "2", Body: c.request})
			if got := b.receive(); got.ID != "2" || got.Body.(*wire.Error).Code != c.want {
				t.Errorf("%T got %+v", c.request, got.Body)
			}
		}
		b.sendBytes([]byte("no record"))
		if _, err := b.Receive(t.Context()); !strings.Contains(fmt.Sprint(err), "StatusUnsupportedData") {
			t.Error(err)
		}
	})
}

func TestCapacity(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var network memnet.Network
		c := controller.New(controller.Config{Capacity: 2})
		listener, _ := network.Listen(t.Context(), "tcp", "usp.test:80")
		server := &http.Server{Handler: c}
		defer server.Close()
		go server.Serve(listener) //nolint:errcheck // it ends with the test
		connect(t, &network, "self::1")
		connect(t, &network, "self::2")
		if _, err := dialBox(t, network.Dial, "self::3", webSocket()); !strings.Contains(fmt.Sprint(err), "503") {
			t.Error(err)
		}
		time.Sleep(time.Second)
		connect(t, &network, "self::3")
		synctest.Wait()
		if got := c.Totals(); got != (controller.Totals{Connects: 3, Refused: 1}) {
			t.Errorf("%+v", got)
		}
	})
}

func TestBoxesAtARealBrokerOutlastItsRestart(t *testing.T) {
	cluster := brokertest.ForTest(t, 1, brokertest.Open)
	c := usptest.New(t, usptest.ID)
	if err := c.Bench.Attach(t.Context(), cluster.Dial, mtp.Server{Broker: cluster[0].Broker, Topic: controller.DefaultTopic}); err != nil {
		t.Fatal(err)
	}
	join := func() *box {
		b, err := dialBox(t, cluster.Dial, "os::00AB12-SN1", mtp.Server{Broker: cluster[0].Broker, Topic: "usp/agent/1"})
		if err != nil {
			t.Fatal(err)
		}
		return b
	}
	b := join()
	if err := c.Bench.Introduce(b.id, "usp/agent/1"); err != nil {
		t.Fatal(err)
	}
	done := ask(t, c.Bench, "SN1")
	b.send(&wire.Msg{ID: b.receive().ID, Body: &wire.GetSupportedProtocolResp{}})
	if got := <-done; got.err != nil {
		t.Fatal(got.err)
	}

	cluster[0].Stop()
	c.NextArrival(t, func(a controller.Arrival) bool { return a.Err != nil })
	if err := cluster[0].Start(); err != nil {
		t.Fatal(err)
	}
	b = join()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		b.send(&wire.Msg{ID: "1", Body: &wire.Notify{SendResp: true, Notification: &wire.OnBoardRequest{}}})
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		_, err := b.Receive(ctx)
		cancel()
		if err == nil {
			return
		}
	}
	t.Error("the controller did not come back")
}

func TestNewSetSplitsOutsideSearches(t *testing.T) {
	got, err := controller.NewSet([]string{`Device.T.[Name=="a.]=b"].A=x=[y`, `Device.T.[Name=="a.]=b"].B=`, "Device.C=1"})
	want := &wire.Set{Objects: []wire.ObjectSettings{
		{Path: `Device.T.[Name=="a.]=b"].`, Settings: []wire.Setting{{Param: "A", Value: "x=[y", Required: true}, {Param: "B", Required: true}}},
		{Path: "Device.", Settings: []wire.Setting{{Param: "C", Value: "1", Required: true}}},
	}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%+v, %v", got, err)
	}
	for _, bad := range []string{"Device.A", "=1", "A=1", "Device.=1"} {
		if _, err := controller.NewSet([]string{bad}); err == nil {
			t.Errorf("%s was taken", bad)
		}
	}
}
