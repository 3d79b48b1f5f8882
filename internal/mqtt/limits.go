package mqtt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"syscall"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
)

// ErrTooLarge says that the broker does not take a message of this size.
var ErrTooLarge = errors.New("the message is too large for the broker")

// MayBeForClientID reports whether the broker may have refused a connection for the client's
// identifier. Some answer one that lacks an allowed prefix as they do a wrong password.
func MayBeForClientID(err error) bool {
	return errors.Is(err, refusal(packets.ConnackInvalidClientID)) || errors.Is(err, refusal(packets.ConnackNotAuthorized))
}

// maxPayload is beyond what any packet can hold (MQTT 5 2.1.4).
const maxPayload = 256 << 20

var errStalled = fmt.Errorf("the broker does not answer: %w", context.DeadlineExceeded)

var errVersion3 = errors.New("the broker speaks only MQTT 3, and MQTT 5 is needed")

// limits are what a broker has announced in CONNACK (MQTT 5 3.2.2.3).
type limits struct {
	qos        byte
	packetSize int64
	retains    bool
}

func limitsOf(answer *paho.Connack) limits {
	found := limits{qos: 1, packetSize: math.MaxUint32, retains: answer.Properties.RetainAvailable}
	if most := answer.Properties.MaximumQoS; most != nil {
		found.qos = min(found.qos, *most)
	}
	if most := answer.Properties.MaximumPacketSize; most != nil {
		found.packetSize = int64(*most)
	}
	return found
}

// check refuses a message for which the broker would end the connection.
func (l limits) check(request *paho.Publish) error {
	if request.Retain && !l.retains {
		return refusal(packets.ConnackRetainNotSupported)
	}
	size, err := request.Packet().WriteTo(io.Discard)
	if size > l.packetSize {
		return fmt.Errorf("%w: its packet has %d bytes, and the limit is %d", ErrTooLarge, size, l.packetSize)
	}
	return err
}

// refusal is the reason code of a CONNACK (MQTT 5 3.2.2.2).
type refusal byte

func (r refusal) Error() string {
	switch r {
	case packets.ConnackBadUsernameOrPassword, packets.ConnackNotAuthorized:
		return "the broker refused the user name or password"
	case packets.ConnackRetainNotSupported:
		return "the broker keeps no retained messages, and the status needs them"
	case packets.ConnackUnsupportedProtocolVersion:
		return errVersion3.Error()
	}
	return fmt.Sprintf("the broker refused the connection with code %#x: %s", byte(r), (&packets.Connack{ReasonCode: byte(r)}).Reason())
}

// connectError names the cause of a failed CONNECT.
func connectError(answer *paho.Connack, err error) error {
	switch {
	case answer != nil && answer.Properties != nil && answer.Properties.ReasonString != "":
		return fmt.Errorf("%w: %q", refusal(answer.ReasonCode), answer.Properties.ReasonString)
	case answer != nil:
		return refusal(answer.ReasonCode)
	case isHangUp(err):
		return fmt.Errorf("the broker hung up without an answer; it may lack MQTT 5, expect TLS, or limit packets to too small a size: %w", err)
	}
	return err
}

// clientError names the cause for which paho has ended a connection.
func clientError(err error) error {
	if isHangUp(err) {
		return errors.New("the broker has hung up")
	}
	return err
}

func isHangUp(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) }

// disconnectError names the cause that a broker has given for ending a connection.
func disconnectError(d *paho.Disconnect) error {
	if d.ReasonCode == packets.DisconnectSessionTakenOver {
		return errors.New("another client has connected with the same client ID")
	}
	return fmt.Errorf("the broker ended the connection with code %#x", d.ReasonCode)
}

// isVersion3Connack recognises the answer of a broker that lacks MQTT 5. It has no
// properties, and the code for an unacceptable protocol version (MQTT 3.1.1 3.2.2.3).
func isVersion3Connack(frame []byte) bool {
	const unacceptableVersion = 1
	return len(frame) == 4 && frame[0]>>4 == packets.CONNACK && frame[3] == unacceptableVersion
}
