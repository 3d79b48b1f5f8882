package connection

import (
	"context"

	"github.com/stbagent/stbagent/internal/usp/mtp"
)

// Handler is told what happens on the connections. The calls for one connection come
// one at a time. ctx lasts until the agent stops.
type Handler interface {
	// Connected comes after the Connect records, and before any Receive.
	Connected(ctx context.Context, target Target)
	// Receive may block, while further records wait in a bounded backlog. A change
	// that ends the connection waits for it, so the answer gets out first.
	Receive(ctx context.Context, record Received)
	// Disconnected follows each Connected, once nothing more can be sent.
	Disconnected(target Target)
}

// Received is a record that has arrived.
type Received struct {
	mtp.Record
	// Target is the connection that brought it.
	Target *Target
	conn   *mtp.Conn
}

// Reply sends an answer back the way that the record came (R-MQTT.26). Without a
// Response Topic, it goes to the controller's own topic.
func (r Received) Reply(ctx context.Context, controllerID string, record []byte) error {
	topic := r.Topic
	if controller, ok := r.Target.find(controllerID); ok && topic == "" {
		topic = controller.Topic
	}
	return r.conn.Send(context.WithoutCancel(ctx), mtp.Record{Data: record, Topic: topic})
}

// Reject says that the bytes are no record at all, which ends a WebSocket.
func (r Received) Reject() { r.conn.Reject() }
