package linux

import (
	"encoding/binary"
	"net/netip"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/stbagent/stbagent/platform"
)

// controlSocket is only a handle for ioctls on links. It sends nothing.
func controlSocket() (int, error) {
	return unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
}

// negotiationIsOff asks the link's driver, as ethtool does.
func negotiationIsOff(link string) bool {
	fd, err := controlSocket()
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	// These are struct ethtool_cmd and struct ifreq.
	settings := struct {
		command     uint32
		_           [14]byte
		negotiation uint8
		_           [25]byte
	}{command: unix.ETHTOOL_GSET}
	request := struct {
		name [unix.IFNAMSIZ]byte
		data unsafe.Pointer
		_    [16]byte
	}{data: unsafe.Pointer(&settings)}
	copy(request.name[:unix.IFNAMSIZ-1], link)
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.SIOCETHTOOL, uintptr(unsafe.Pointer(&request)))
	return errno == 0 && settings.negotiation == 0
}

// dumpAddresses asks netlink, for the flags and lifetimes that package net leaves out.
func dumpAddresses() []platform.LinkAddress {
	dump, err := syscall.NetlinkRIB(unix.RTM_GETADDR, unix.AF_UNSPEC)
	if err != nil {
		return nil
	}
	fd, err := controlSocket()
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	names := map[uint32]string{}
	return parseAddressDump(dump, func(index uint32) string {
		if _, known := names[index]; !known {
			var request unix.Ifreq
			request.SetUint32(index)
			_ = unix.IoctlIfreq(fd, unix.SIOCGIFNAME, &request) // A link that has gone has no name.
			names[index] = request.Name()
		}
		return names[index]
	})
}

func parseAddressDump(dump []byte, nameOf func(index uint32) string) (addresses []platform.LinkAddress) {
	messages, _ := syscall.ParseNetlinkMessage(dump)
	for _, message := range messages {
		if message.Header.Type != unix.RTM_NEWADDR || len(message.Data) < unix.SizeofIfAddrmsg {
			continue
		}
		// struct ifaddrmsg is family, prefix length, flags, scope and index.
		bits, flags, index := int(message.Data[1]), message.Data[2], binary.NativeEndian.Uint32(message.Data[4:])
		a := platform.LinkAddress{State: addressStateOf(flags), Preferred: platform.Forever, Valid: platform.Forever}
		var ip netip.Addr
		attributes, _ := syscall.ParseNetlinkRouteAttr(&message)
		for _, attribute := range attributes {
			// On a point-to-point link IFA_ADDRESS is the peer's.
			switch kind, value := attribute.Attr.Type, attribute.Value; {
			case kind == unix.IFA_LOCAL, kind == unix.IFA_ADDRESS && !ip.IsValid():
				ip, _ = netip.AddrFromSlice(value)
			case kind == unix.IFA_CACHEINFO && len(value) >= 8:
				a.Preferred, a.Valid = lifetimeOf(value), lifetimeOf(value[4:])
			}
		}
		a.Link = nameOf(index)
		a.Prefix = netip.PrefixFrom(ip, bits)
		if a.Link != "" && a.Prefix.IsValid() {
			a.Origin = addressOriginOf(a.Prefix, a.Valid != platform.Forever)
			addresses = append(addresses, a)
		}
	}
	return addresses
}

func lifetimeOf(field []byte) time.Duration {
	seconds := binary.NativeEndian.Uint32(field)
	if seconds == 1<<32-1 {
		return platform.Forever
	}
	return time.Duration(seconds) * time.Second
}

func addressStateOf(flags uint8) platform.AddressState {
	switch {
	case flags&unix.IFA_F_DADFAILED != 0:
		return platform.AddressDuplicate
	case flags&unix.IFA_F_OPTIMISTIC != 0:
		return platform.AddressOptimistic
	case flags&unix.IFA_F_TENTATIVE != 0:
		return platform.AddressTentative
	case flags&unix.IFA_F_DEPRECATED != 0:
		return platform.AddressDeprecated
	}
	return platform.AddressPreferred
}

// addressOriginOf infers what the kernel does not record. DHCPv6 gives single
// addresses, where a router advertisement gives a subnet.
func addressOriginOf(prefix netip.Prefix, expires bool) platform.AddressOrigin {
	switch ip := prefix.Addr(); {
	case ip.IsLinkLocalUnicast():
		return platform.AutomaticAddress
	case !expires:
		return platform.StaticAddress
	case ip.Is4() || prefix.IsSingleIP():
		return platform.DHCPAddress
	}
	return platform.AutomaticAddress
}
