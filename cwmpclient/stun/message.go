package stun

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"net/netip"
	"slices"
	"strings"
)

// Message types (RFC 3489 11.1).
const (
	bindingRequest  = 0x0001
	bindingResponse = 0x0101
	bindingError    = 0x0111
)

// Attribute types (RFC 3489 11.2, TR-069 G.2.1.3).
const (
	attrMappedAddress   = 0x0001
	attrResponseAddress = 0x0002
	attrUsername        = 0x0006
	attrIntegrity       = 0x0008
	attrErrorCode       = 0x0009
	attrRequestBinding  = 0xC001
	attrBindingChange   = 0xC002
)

const (
	headerSize     = 20
	familyIPv4     = 1
	requestBinding = "dslforum.org/TR-111 "
	unauthorized   = 401
)

var errMalformed = errors.New("malformed STUN message")

// IsMessage tells STUN from a UDP connection request on the port that they share.
func IsMessage(packet []byte) bool { return len(packet) > 0 && packet[0] <= 1 }

type transactionID [16]byte

type attribute struct {
	kind  uint16
	value []byte
}

type message struct {
	kind       uint16
	id         transactionID
	attributes []attribute
	// signed is what a received MESSAGE-INTEGRITY covers.
	signed []byte
}

// encode adds MESSAGE-INTEGRITY unless key is nil.
func (m message) encode(key []byte) []byte {
	packet := append(binary.BigEndian.AppendUint32(nil, uint32(m.kind)<<16), m.id[:]...)
	attributes := m.attributes
	if key != nil {
		attributes = append(slices.Clip(attributes), attribute{attrIntegrity, make([]byte, sha1.Size)})
	}
	for _, a := range attributes {
		packet = append(binary.BigEndian.AppendUint32(packet, uint32(a.kind)<<16|uint32(len(a.value))), a.value...)
	}
	binary.BigEndian.PutUint16(packet[2:], uint16(len(packet)-headerSize))
	if key != nil {
		start := len(packet) - sha1.Size
		copy(packet[start:], integrity(packet[:start-4], key))
	}
	return packet
}

// integrity pads its input with zeros, as only RFC 3489 (11.2.8) does.
func integrity(signed, key []byte) []byte {
	mac := hmac.New(sha1.New, key)
	mac.Write(signed)
	mac.Write(make([]byte, -len(signed)&63))
	return mac.Sum(nil)
}

// parse returns a message that points into packet.
func parse(packet []byte) (message, error) {
	if len(packet) < headerSize || int(binary.BigEndian.Uint16(packet[2:])) != len(packet)-headerSize {
		return message{}, errMalformed
	}
	m := message{kind: binary.BigEndian.Uint16(packet), id: transactionID(packet[4:headerSize])}
	for rest := packet[headerSize:]; len(rest) > 0; {
		if len(rest) < 4 {
			return message{}, errMalformed
		}
		kind, length := binary.BigEndian.Uint16(rest), int(binary.BigEndian.Uint16(rest[2:]))
		if 4+length > len(rest) {
			return message{}, errMalformed
		}
		m.attributes = append(m.attributes, attribute{kind, rest[4 : 4+length]})
		if kind == attrIntegrity {
			m.signed = packet[:len(packet)-len(rest)]
			break // What follows is not signed.
		}
		rest = rest[min(len(rest), 4+(length+3)&^3):]
	}
	return m, nil
}

func (m message) find(kind uint16) []byte {
	for _, a := range m.attributes {
		if a.kind == kind {
			return a.value
		}
	}
	return nil
}

func (m message) signedWith(key []byte) bool {
	return hmac.Equal(m.find(attrIntegrity), integrity(m.signed, key))
}

// address is invalid if the attribute is missing or not IPv4.
func (m message) address(kind uint16) netip.AddrPort {
	value := m.find(kind)
	if len(value) != 8 || value[1] != familyIPv4 {
		return netip.AddrPort{}
	}
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte(value[4:])), binary.BigEndian.Uint16(value[2:]))
}

func (m message) errorCode() int {
	value := m.find(attrErrorCode)
	if len(value) < 4 {
		return 0
	}
	return int(value[2]&7)*100 + int(value[3])
}

func addressAttribute(kind uint16, address netip.AddrPort) attribute {
	return attribute{kind, append(binary.BigEndian.AppendUint16([]byte{0, familyIPv4}, address.Port()), address.Addr().AsSlice()...)}
}

func usernameAttribute(name string) attribute {
	return attribute{attrUsername, []byte(name + strings.Repeat(" ", -len(name)&3))}
}
