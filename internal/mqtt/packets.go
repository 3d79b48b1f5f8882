package mqtt

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"

	"github.com/eclipse/paho.golang/packets"
)

// packetConn stands between paho and the network. Left alone, paho allocates the
// 256 MB that a packet may claim, writes a packet in a dozen pieces, and hands
// over messages out of order with the acknowledgements that follow them.
type packetConn struct {
	net.Conn
	socket  net.Conn
	session Session
	unread  []byte

	// paho holds this lock while it writes a packet. A mutex would stop virtual time in tests.
	writing chan struct{}
	unsent  []byte
}

// Read delivers messages itself, and passes the other packets on.
func (c *packetConn) Read(into []byte) (int, error) {
	for len(c.unread) == 0 {
		frame, err := readFrame(c.Conn, c.session.MaxPacket)
		if err != nil {
			return 0, err
		}
		if isVersion3Connack(frame) {
			return 0, errVersion3
		}
		if frame[0]>>4 == packets.PINGRESP && c.session.PingAnswered != nil {
			c.session.PingAnswered()
		}
		if frame[0]>>4 != packets.PUBLISH {
			c.unread = frame
			break
		}
		if err := c.deliver(frame); err != nil {
			return 0, err
		}
	}
	n := copy(into, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *packetConn) deliver(frame []byte) error {
	message, err := decodePublish(frame)
	if err != nil {
		return err
	}
	c.session.Receive(message)
	if message.QoS > 0 { // No subscription asks for QoS 2.
		_, err = (&packets.Puback{PacketID: message.PacketID, Properties: &packets.Properties{}}).WriteTo(c)
	}
	return err
}

// decodePublish leaves a long payload in the frame (MQTT 5 3.3). paho would copy it several times.
func decodePublish(frame []byte) (*packets.Publish, error) {
	message := &packets.Publish{QoS: frame[0] >> 1 & 3, Retain: frame[0]&1 != 0, Properties: &packets.Properties{}}
	_, lengthSize := binary.Uvarint(frame[1:])
	rest := bytes.NewBuffer(frame[1+lengthSize:])
	var topicSize uint16
	if err := binary.Read(rest, binary.BigEndian, &topicSize); err != nil {
		return nil, err
	}
	message.Topic = string(rest.Next(int(topicSize)))
	if message.QoS > 0 {
		if err := binary.Read(rest, binary.BigEndian, &message.PacketID); err != nil {
			return nil, err
		}
	}
	if err := message.Properties.Unpack(rest, packets.PUBLISH); err != nil {
		return nil, err
	}
	message.Payload = rest.Bytes()
	if len(message.Payload) < len(frame)/2 {
		message.Payload = bytes.Clone(message.Payload) // A short payload must not keep long properties in memory.
	}
	return message, nil
}

// Close spares paho the wait for TLS's last message, which a dead peer does not take.
func (c *packetConn) Close() error { return c.socket.Close() }

// readFrame reads one packet (MQTT 5 2.1.1).
func readFrame(from io.Reader, limit uint32) ([]byte, error) {
	var header [5]byte // The type, and up to four bytes of length.
	_, err := io.ReadFull(from, header[:2])
	used := 2
	for ; err == nil && header[used-1] >= 0x80 && used < len(header); used++ {
		_, err = io.ReadFull(from, header[used:used+1])
	}
	if err != nil {
		return nil, err
	}
	length, size := binary.Uvarint(header[1:used])
	if size <= 0 || length > uint64(limit) {
		return nil, errors.New("the broker sent an oversized packet")
	}
	frame := make([]byte, used+int(length))
	copy(frame, header[:used])
	_, err = io.ReadFull(from, frame[used:])
	return frame, err
}

func (c *packetConn) Lock() { c.writing <- struct{}{} }

func (c *packetConn) Write(piece []byte) (int, error) {
	c.unsent = append(c.unsent, piece...)
	return len(piece), nil
}

// Unlock sends the packet. A failure closes the connection, which the reader reports.
func (c *packetConn) Unlock() {
	if _, err := c.Conn.Write(c.unsent); err != nil {
		c.Close()
	}
	c.unsent = nil
	<-c.writing
}
