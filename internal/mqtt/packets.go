package mqtt

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
)

const (
	// MaxPacket bounds what a broker may send.
	MaxPacket = 128 << 10

	// messageExpiry is every message's expiry interval, in seconds. A broker passes on
	// what is left of it (MQTT 5 3.3.2.3.3), which tells a message's age even if
	// the box's clock says 1970.
	messageExpiry uint32 = 10 * 365 * 24 * 3600
)

func (m Message) properties() (user paho.UserProperties) {
	if len(m.Payload) > 0 {
		user.Add("boot", strconv.FormatUint(uint64(m.Stamp.Boot), 10)).Add("seq", strconv.FormatUint(m.Stamp.Seq, 10))
	}
	if m.Reason != "" {
		user.Add("reason", m.Reason)
	}
	return user
}

// decode reads a PUBLISH packet. A missing or malformed stamp counts as the oldest.
func decode(p *packets.Publish) (m Message, ok bool) {
	rest, isOurs := strings.CutPrefix(p.Topic, topicRoot)
	m.Box, m.Group, ok = strings.Cut(rest, "/")
	m.Payload = p.Payload
	number := func(text string, bits int) uint64 {
		if n, err := strconv.ParseUint(text, 10, bits); err == nil {
			return n
		}
		return 0
	}
	for _, property := range p.Properties.User {
		switch property.Key {
		case "boot":
			m.Stamp.Boot = uint32(number(property.Value, 31)) // The counter can always go one higher.
		case "seq":
			m.Stamp.Seq = number(property.Value, 64)
		case "reason":
			m.Reason = property.Value
		}
	}
	if left := p.Properties.MessageExpiry; left != nil && *left < messageExpiry {
		m.Age = time.Duration(messageExpiry-*left) * time.Second
	}
	return m, ok && isOurs
}

// packetConn stands between paho and the network. Left alone, paho allocates the
// 256 MB that a packet may claim, writes a packet in a dozen pieces, and hands
// over messages out of order with the acknowledgements that follow them.
type packetConn struct {
	net.Conn
	receive func(Message)
	unread  []byte

	// paho holds this lock while it writes a packet. A mutex would stop virtual time in tests.
	writing chan struct{}
	unsent  []byte
}

// Read delivers messages itself, and passes the other packets on.
func (c *packetConn) Read(into []byte) (int, error) {
	for len(c.unread) == 0 {
		frame, err := readFrame(c.Conn)
		if err != nil {
			return 0, err
		}
		if isVersion3Connack(frame) {
			return 0, errVersion3
		}
		if frame[0]>>4 != packets.PUBLISH {
			c.unread = frame
			break
		}
		packet, err := packets.ReadPacket(bytes.NewReader(frame))
		if err != nil {
			return 0, err
		}
		if m, ok := decode(packet.Content.(*packets.Publish)); ok {
			c.receive(m)
		}
	}
	n := copy(into, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

// readFrame reads one packet (MQTT 5 2.1.1).
func readFrame(from io.Reader) ([]byte, error) {
	var header [4]byte // Three bytes of length are more than MaxPacket needs.
	_, err := io.ReadFull(from, header[:2])
	used := 2
	for ; err == nil && header[used-1] >= 0x80 && used < len(header); used++ {
		_, err = io.ReadFull(from, header[used:used+1])
	}
	if err != nil {
		return nil, err
	}
	length, size := binary.Uvarint(header[1:used])
	if size <= 0 || length > MaxPacket {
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
