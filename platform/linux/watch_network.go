package linux

import (
	"context"
	"encoding/binary"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func watchNetwork(ctx context.Context, changed func()) error {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return os.NewSyscallError("netlink socket", err)
	}
	// A kernel without socket filters costs only wake-ups: networkState drops the same messages.
	_ = dropWirelessEvents(fd)
	const groups = unix.RTMGRP_LINK | unix.RTMGRP_IPV4_IFADDR | unix.RTMGRP_IPV6_IFADDR | unix.RTMGRP_IPV4_ROUTE | unix.RTMGRP_IPV6_ROUTE
	if err := unix.Bind(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: groups}); err != nil {
		_ = unix.Close(fd)
		return os.NewSyscallError("netlink bind", err)
	}
	known := networkState{}
	go readEvents(ctx, os.NewFile(uintptr(fd), "netlink"), 8<<10, unix.ENOBUFS, func(datagram []byte) {
		if known.apply(datagram) {
			changed()
		}
	})
	return nil
}

// dropWirelessEvents has the kernel discard the link messages that Wi-Fi drivers
// send after every scan, so that they do not wake the process.
func dropWirelessEvents(fd int) error {
	// SKF_AD_OFF + SKF_AD_NLATTR: find attribute X from offset A on.
	const findAttribute = 0xFFFFF000 + 12
	// The filter loads in network byte order, and netlink is in the CPU's.
	newLink := binary.BigEndian.Uint16(binary.NativeEndian.AppendUint16(nil, unix.RTM_NEWLINK))
	program := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_H | unix.BPF_ABS, K: 4}, // nlmsg_type
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: uint32(newLink), Jf: 4},
		{Code: unix.BPF_LD | unix.BPF_IMM, K: unix.SizeofNlMsghdr + unix.SizeofIfInfomsg},
		{Code: unix.BPF_LDX | unix.BPF_IMM, K: unix.IFLA_WIRELESS},
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: findAttribute},
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: 0, Jf: 1},
		{Code: unix.BPF_RET, K: 0xFFFFFFFF},
		{Code: unix.BPF_RET, K: 0},
	}
	filter := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	return unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &filter)
}

// networkState holds the last flags of each link and address. The kernel
// sends them again at every lease renewal and router advertisement.
type networkState map[linkOrAddress]uint32

// linkOrAddress is a link, or one of its addresses.
type linkOrAddress struct {
	link    uint32
	address string
}

// apply records a netlink datagram and reports whether it changed anything.
func (known networkState) apply(datagram []byte) bool {
	messages, err := syscall.ParseNetlinkMessage(datagram)
	if err != nil || len(messages) == 0 {
		clear(known) // Messages were lost, so anything may have changed.
		return true
	}
	changed := false
	for _, message := range messages {
		changed = known.applyMessage(message) || changed
	}
	return changed
}

func (known networkState) applyMessage(message syscall.NetlinkMessage) bool {
	kind, body := message.Header.Type, message.Data
	word := func(offset int) uint32 { return binary.NativeEndian.Uint32(body[offset:]) }
	switch {
	case (kind == unix.RTM_NEWLINK || kind == unix.RTM_DELLINK) && len(body) >= unix.SizeofIfInfomsg:
		return known.record(linkOrAddress{link: word(4)}, word(8)&(unix.IFF_UP|unix.IFF_RUNNING), kind == unix.RTM_DELLINK)
	case (kind == unix.RTM_NEWADDR || kind == unix.RTM_DELADDR) && len(body) >= unix.SizeofIfAddrmsg:
		// The kernel puts IFA_ADDRESS or IFA_LOCAL first.
		attributes := body[unix.SizeofIfAddrmsg:]
		if len(attributes) < unix.SizeofRtAttr {
			return true
		}
		address := attributes[:min(int(binary.NativeEndian.Uint16(attributes)), len(attributes))]
		flags := uint32(body[2]) & (unix.IFA_F_TENTATIVE | unix.IFA_F_DEPRECATED | unix.IFA_F_DADFAILED)
		return known.record(linkOrAddress{word(4), string(address)}, flags, kind == unix.RTM_DELADDR)
	case (kind == unix.RTM_NEWROUTE || kind == unix.RTM_DELROUTE) && len(body) >= unix.SizeofRtMsg:
		// Cached routes follow traffic, and the local table follows addresses.
		return word(8)&unix.RTM_F_CLONED == 0 && body[4] != unix.RT_TABLE_LOCAL
	}
	return false
}

func (known networkState) record(subject linkOrAddress, flags uint32, gone bool) bool {
	if gone {
		delete(known, subject)
		return true
	}
	before, seen := known[subject]
	known[subject] = flags
	return !seen || before != flags
}
