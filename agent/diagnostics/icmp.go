package diagnostics

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

var errNoICMP = errors.New("cannot open an ICMP socket; it takes CAP_NET_RAW or a group in net.ipv4.ping_group_range")

const (
	icmpHeaderSize = 8
	// maxPacketsPerRead is more than a socket's buffer holds. It keeps a flood from
	// holding a read past its deadline.
	maxPacketsPerRead = 1024
)

// icmpFamily has the numbers that differ between IPv4 and IPv6.
type icmpFamily struct {
	domain, protocol, level, hopLimit, receiveErrors int
	requestType, replyType, timeExceeded, origin     byte
	// addressAt and addressSize locate the address within a sockaddr.
	addressAt, addressSize int
}

func familyOf(target netip.Addr) icmpFamily {
	if target.Is4() {
		return icmpFamily{
			domain: unix.AF_INET, protocol: unix.IPPROTO_ICMP, level: unix.IPPROTO_IP, hopLimit: unix.IP_TTL, receiveErrors: unix.IP_RECVERR,
			requestType: 8, replyType: 0, timeExceeded: 11, origin: unix.SO_EE_ORIGIN_ICMP, addressAt: 4, addressSize: 4,
		}
	}
	return icmpFamily{
		domain: unix.AF_INET6, protocol: unix.IPPROTO_ICMPV6, level: unix.IPPROTO_IPV6, hopLimit: unix.IPV6_UNICAST_HOPS, receiveErrors: unix.IPV6_RECVERR,
		requestType: 128, replyType: 129, timeExceeded: 3, origin: unix.SO_EE_ORIGIN_ICMP6, addressAt: 8, addressSize: 16,
	}
}

type echoOutcome uint8

const (
	echoLost echoOutcome = iota
	echoAnswered
	echoExpired
	echoRejected
)

// echo is what became of one echo request.
type echo struct {
	outcome echoOutcome
	from    netip.Addr
	code    uint8
	took    time.Duration
}

// probe is one echo request on a socket of its own, so that nothing late from
// the one before can be taken for its answer.
type probe struct {
	icmpFamily
	target  netip.Addr
	request []byte
	// raw is false for a ping socket, where the kernel picks the identifier.
	raw bool
}

// sendEcho sends one echo request, and waits for a reply or an ICMP error.
func (j *job) sendEcho(ctx context.Context, request EchoRequest, target netip.Addr, hopLimit int) (echo, error) {
	if err := ctx.Err(); err != nil {
		return echo{}, err
	}
	p := probe{icmpFamily: familyOf(target), target: target}
	p.request = echoPacket(p.icmpFamily, int(request.DataBlockSize))
	const flags = unix.SOCK_NONBLOCK | unix.SOCK_CLOEXEC
	fd, err := unix.Socket(p.domain, unix.SOCK_DGRAM|flags, p.protocol)
	if err != nil {
		p.raw = true
		if fd, err = unix.Socket(p.domain, unix.SOCK_RAW|flags, p.protocol); err != nil {
			return echo{}, fmt.Errorf("%w: %w", errNoICMP, err)
		}
	}
	socket := os.NewFile(uintptr(fd), "icmp")
	defer socket.Close()
	if err := j.setSocketOptions(fd, target.Is6()); err != nil {
		return echo{}, err
	}
	j.source, err = p.connect(fd, hopLimit)
	if err != nil {
		return echo{}, err
	}
	conn, err := socket.SyscallConn()
	if err != nil {
		return echo{}, err
	}
	defer context.AfterFunc(ctx, func() { socket.Close() })()

	sent := time.Now()
	_ = socket.SetReadDeadline(sent.Add(request.Timeout)) // It fails only if the write will too.
	if _, err := socket.Write(p.request); err != nil {
		return echo{}, err
	}
	var response echo
	err = conn.Read(func(fd uintptr) bool {
		response = p.receive(int(fd))
		return response.outcome != echoLost
	})
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return echo{}, nil
	}
	response.took = time.Since(sent)
	return response, err
}

// echoPacket has a random identifier and sequence number.
func echoPacket(family icmpFamily, size int) []byte {
	packet := make([]byte, icmpHeaderSize+size)
	packet[0] = family.requestType
	rand.Read(packet[4:icmpHeaderSize])
	// The data is all zeros, which add nothing. For IPv6 the kernel sums again.
	sum := uint32(family.requestType)<<8 + uint32(binary.BigEndian.Uint16(packet[4:])) + uint32(binary.BigEndian.Uint16(packet[6:]))
	sum = sum>>16 + sum&0xffff
	binary.BigEndian.PutUint16(packet[2:], ^uint16(sum+sum>>16))
	return packet
}

// connect returns the source address that the kernel chose.
func (p probe) connect(fd, hopLimit int) (netip.Addr, error) {
	var peer unix.Sockaddr = &unix.SockaddrInet6{Addr: p.target.As16()}
	if p.target.Is4() {
		peer = &unix.SockaddrInet4{Addr: p.target.As4()}
	}
	err := errors.Join(
		unix.SetsockoptInt(fd, p.level, p.hopLimit, hopLimit),
		unix.SetsockoptInt(fd, p.level, p.receiveErrors, 1),
		os.NewSyscallError("connect", unix.Connect(fd, peer)),
	)
	switch local, _ := unix.Getsockname(fd); local := local.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrFrom4(local.Addr), err
	case *unix.SockaddrInet6:
		return netip.AddrFrom16(local.Addr), err
	}
	return netip.Addr{}, err
}

// receive empties the socket's two queues in search of a response to the request.
// Routers' ICMP errors come on the error queue, with the request quoted (ip(7)).
func (p probe) receive(fd int) echo {
	var packet, control [128]byte
	for range maxPacketsPerRead {
		n, controlSize, _, _, errorQueueErr := unix.Recvmsg(fd, packet[:], control[:], unix.MSG_ERRQUEUE)
		if errorQueueErr == nil && p.matches(packet[:n], p.requestType) {
			if messages, _ := unix.ParseSocketControlMessage(control[:controlSize]); len(messages) > 0 {
				if response := p.parseICMPError(messages[0].Data); response.outcome != echoLost {
					return response
				}
			}
		}
		n, err := unix.Read(fd, packet[:])
		if err == nil && p.isReply(packet[:n]) {
			return echo{outcome: echoAnswered, from: p.target}
		}
		// Any other error of a read says that the error queue has a message.
		if errorQueueErr != nil && errors.Is(err, unix.EAGAIN) {
			break
		}
	}
	return echo{}
}

func (p probe) isReply(packet []byte) bool {
	if p.raw && p.target.Is4() && len(packet) > 0 {
		packet = packet[min(len(packet), int(packet[0]&0x0f)*4):] // the IP header
	}
	return p.matches(packet, p.replyType)
}

func (p probe) matches(header []byte, icmpType byte) bool {
	from := 6
	if p.raw {
		from = 4
	}
	return len(header) >= icmpHeaderSize && header[0] == icmpType && bytes.Equal(header[from:icmpHeaderSize], p.request[from:icmpHeaderSize])
}

// parseICMPError reads a struct sock_extended_err and the sockaddr that follows it.
func (p probe) parseICMPError(data []byte) echo {
	const originAt, typeAt, codeAt, size = 4, 5, 6, 16
	const redirectIPv4, redirectIPv6 = 5, 137 // A redirected request is still forwarded.
	if len(data) < size+p.addressAt+p.addressSize || data[originAt] != p.origin || data[typeAt] == redirectIPv4 || data[typeAt] == redirectIPv6 {
		return echo{}
	}
	response := echo{outcome: echoRejected, code: data[codeAt]}
	response.from, _ = netip.AddrFromSlice(data[size+p.addressAt:][:p.addressSize])
	if data[typeAt] == p.timeExceeded {
		response.outcome = echoExpired
	}
	return response
}
