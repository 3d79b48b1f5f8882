package connection

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/stbagent/stbagent/internal/mqtt"
	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/internal/usp/mtp"
	"github.com/stbagent/stbagent/internal/usp/wire"
	"github.com/stbagent/stbagent/jitter"
)

// goodbyeTimeout bounds the Disconnect records and the closing handshake.
const goodbyeTimeout = 2 * time.Second

// The reasons for which the box ends a connection. The Disconnect record gives them.
var (
	errStopping       = errors.New("the agent is stopping")
	errReboot         = errors.New("the box is rebooting")
	errFactoryReset   = errors.New("the box was reset to its factory settings")
	errDisabled       = errors.New("the connection was disabled")
	errReconfigured   = errors.New("the connection's settings have changed")
	errTestingNetwork = errors.New("the box is testing a change of its network")
	errRenumbered     = errors.New("the box's address has changed")
)

// connection is one connection that a link has made.
type connection struct {
	*mtp.Conn
	target   *Target
	clientID string
	// local is the box's address on the route to the peer. It is invalid if the box could not tell.
	local netip.Addr
}

// connect returns once each controller has been sent its Connect record (R-MTP.6).
func (l *link) connect(ctx context.Context, target *Target) (*connection, error) {
	server := target.Server
	server.ClientID = cmp.Or(server.ClientID, l.memory.clientID(target))
	conn, err := l.dialer.Connect(ctx, server)
	if mqtt.MayBeForClientID(err) && server != target.Server {
		server = target.Server // A broker may not take back the ID that it has assigned.
		conn, err = l.dialer.Connect(ctx, server)
	}
	if err != nil {
		return nil, err
	}
	c := &connection{Conn: conn, target: target, clientID: cmp.Or(conn.MQTT.AssignedClientID, server.ClientID)}
	c.local, _ = l.host.Box.Address(conn.Peer())

	if err := l.greet(ctx, c); err != nil {
		conn.Abort(err)
		return nil, err
	}
	l.memory.noteConnection(target, conn.MQTT.AssignedClientID)
	return c, nil
}

// greet fails only if the connection or ctx ends. A broker may refuse one controller's
// topic, which must not keep the box from the others, nor from answering requests.
func (l *link) greet(ctx context.Context, c *connection) error {
	stop := context.AfterFunc(ctx, func() { c.Abort(context.Cause(ctx)) })
	defer stop()
	var body wire.RecordBody = &wire.WebSocketConnect{}
	if c.target.Server.IsMQTT() {
		body = &wire.MQTTConnect{Version: wire.MQTT5, SubscribedTopic: c.MQTT.ResponseTopic}
	}
	for _, record := range l.recordForEach(c.target.Controllers, body) {
		if err := c.Send(ctx, record); err != nil && c.Err() == nil {
			l.host.Log.Warn("the broker does not take a Connect record", "topic", record.Topic, "error", err)
		}
	}
	return c.Err()
}

func (l *link) recordForEach(controllers []Controller, body wire.RecordBody) (records []mtp.Record) {
	for _, controller := range controllers {
		data := wire.Encode(&wire.Record{Version: wire.Version, ToID: controller.ID, FromID: l.dialer.EndpointID, Body: body})
		records = append(records, mtp.Record{Data: data, Topic: controller.Topic})
	}
	return records
}

// keep serves the connection until it ends, and returns why it has.
func (l *link) keep(ctx context.Context, c *connection) error {
	stopAborting := context.AfterFunc(l.aborted, func() { c.Abort(context.Cause(l.aborted)) })
	defer stopAborting()
	l.open.Store(c.Conn)

	serving, stopServing := context.WithCancelCause(ctx)
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		l.watch(serving, c, stopServing)
	}()
	l.handler.Connected(l.lifetime, *c.target)
	cause := l.serve(serving, c)
	stopServing(cause)
	if l.lifetime.Err() != nil {
		cause = errStopping
	}

	l.open.Store(nil)
	l.handler.Disconnected(*c.target)
	goodbye, cancel := context.WithTimeout(l.aborted, goodbyeTimeout)
	defer cancel()
	c.Close(goodbye, l.recordForEach(c.target.Controllers, &wire.Disconnect{Reason: cause.Error()})...)
	<-watched
	return cause
}

// serve passes records to the handler until ctx or the connection ends.
func (l *link) serve(ctx context.Context, c *connection) error {
	for warned := false; ; {
		record, err := c.Receive(ctx)
		if err != nil {
			return err
		}
		l.handler.Receive(l.lifetime, Received{Record: record, Target: c.target, conn: c.Conn})
		if !warned && c.Dropped() > 0 {
			warned = true
			l.host.Log.Warn("USP records come faster than the box can serve them, and some are dropped", "server", c.target.Server.String())
		}
	}
}

// watch sends a WebSocket's pings, and calls end if the connection must be made afresh. It also tests
// the connection when the box has woken or its network has changed, since a router that was off has forgotten it.
func (l *link) watch(ctx context.Context, c *connection, end func(error)) {
	probe := schedule.NewAlarm()
	defer probe.Stop()
	for {
		if server := l.target.Load().Server; !server.IsMQTT() && server.KeepAlive > 0 {
			probe.SetWithin(server.KeepAlive)
		}
		select {
		case <-ctx.Done():
			return
		case <-probe.Rings():
			probe.Stop()
			_ = c.Probe(ctx) // A failure ends the connection.
			l.host.WorkEnded()
			continue
		case <-l.told:
		}
		told := l.takeNews()
		switch {
		case told.has(reconnect):
			end(errTestingNetwork)
		case told.has(retargeted) && !c.target.connectsLike(l.target.Load()):
			end(errReconfigured)
		case told.has(networkChanged) && l.isRenumbered(c):
			c.Abort(errRenumbered)
		case told.has(woke):
			probe.SetWithin(l.window(jitter.Wakeup).Draw(l.random))
		case told.has(networkChanged | retryNow):
			probe.SetWithin(l.window(jitter.NetworkBack).Draw(l.random))
		}
	}
}

func (l *link) isRenumbered(c *connection) bool {
	local, err := l.host.Box.Address(c.Peer())
	return err == nil && c.local.IsValid() && local != c.local
}
