// Package uart sends one request to a device on a serial line and reads its reply.
package uart

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.bug.st/serial"
)

// maxReply is how many received bytes are searched for the reply.
const maxReply = 16 << 10

// Query is a request and the shape of its reply, at 8 data bits and 1 stop bit.
type Query struct {
	Port     string        `key:"port" required:"true"`
	Baud     int           `key:"baud" min:"50" max:"4000000"`
	Parity   string        `key:"parity" oneof:"none,even,odd"`
	Request  Bytes         `key:"request"`
	Reply    Pattern       `key:"reply" required:"true"`
	Encoding string        `key:"encoding" oneof:"text,hex"`
	Timeout  time.Duration `key:"timeout" min:"10ms" max:"1m"`
}

// SetDefaults gives 115200 baud, no parity and two seconds for a reply in text.
func (q *Query) SetDefaults() {
	q.Baud = 115200
	q.Parity = "none"
	q.Encoding = "text"
	q.Timeout = 2 * time.Second
}

// Ask sends the request and returns what the reply pattern captures. If there
// is no such port, the error is fs.ErrNotExist.
func (q Query) Ask(ctx context.Context) (string, error) {
	answer, err := q.exchange(ctx)
	switch {
	case err != nil && ctx.Err() != nil:
		return "", context.Cause(ctx)
	case err != nil:
		return "", err
	case q.Encoding == "hex":
		return strings.ToUpper(hex.EncodeToString(answer)), nil
	}
	return string(answer), nil
}

func (q Query) exchange(ctx context.Context) ([]byte, error) {
	mode := &serial.Mode{BaudRate: q.Baud, DataBits: 8}
	switch q.Parity {
	case "even":
		mode.Parity = serial.EvenParity
	case "odd":
		mode.Parity = serial.OddParity
	}
	port, err := serial.Open(q.Port, mode)
	if err != nil {
		return nil, err
	}
	defer port.Close()

	// What is left of an earlier reply must not be taken for this one.
	if err := port.ResetInputBuffer(); err != nil {
		return nil, err
	}
	if _, err := port.Write(q.Request); err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = port.Close() })()
	return q.await(port)
}

func (q Query) await(port serial.Port) ([]byte, error) {
	received := make([]byte, 0, maxReply)
	// Only an empty read ends the wait. On a busy box the deadline may pass with
	// the rest of the reply still unread.
	for deadline := time.Now().Add(q.Timeout); ; {
		if len(received) == maxReply {
			return nil, fmt.Errorf("no reply in the first %d bytes received", maxReply)
		}
		if err := port.SetReadTimeout(max(time.Until(deadline), 0)); err != nil {
			return nil, err
		}
		n, err := port.Read(received[len(received):maxReply])
		if err != nil {
			return nil, err
		}
		if n == 0 {
			break
		}
		received = received[:len(received)+n]
		// A capture that reaches the last byte may still grow.
		if start, end, found := q.Reply.Find(received); found && end < len(received) {
			return received[start:end], nil
		}
	}
	if start, end, found := q.Reply.Find(received); found {
		return received[start:end], nil
	}
	if len(received) == 0 {
		return nil, errors.New("nothing received in " + q.Timeout.String())
	}
	return nil, fmt.Errorf("no reply matched in %v; the %d bytes received begin %+.48q", q.Timeout, len(received), received)
}
