package linux

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
)

// Dial is a platform.DialFunc. Its connections send no keep-alive probes.
func (b *Box) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	var asked askedServers
	dialer := net.Dialer{KeepAlive: -1, Resolver: asked.recordIn(b.Resolver())}
	dialer.SetMultipathTCP(false)
	conn, err := dialer.DialContext(ctx, network, address)
	return conn, asked.nameIn(err)
}

// Listen is a platform.ListenFunc. It uses plain TCP, where Go would try MPTCP.
func (*Box) Listen(ctx context.Context, network, address string) (net.Listener, error) {
	config := net.ListenConfig{KeepAlive: -1}
	config.SetMultipathTCP(false)
	return config.Listen(ctx, network, address)
}

// ListenPacket has the contract of net.ListenConfig.ListenPacket.
func (*Box) ListenPacket(ctx context.Context, network, address string) (net.PacketConn, error) {
	return new(net.ListenConfig).ListenPacket(ctx, network, address)
}

// Address implements platform.Network. With a named interface, peer may be the
// zero Addr.
func (b *Box) Address(peer netip.Addr) (netip.Addr, error) {
	peer = peer.Unmap()
	routed, err := sourceAddressFor(peer)
	name := b.config.Platform.Interface
	if name == "" {
		return routed, err
	}
	own, err := usableAddressesOf(name)
	switch {
	case err != nil:
		return netip.Addr{}, fmt.Errorf("interface %s: %w", name, err)
	case slices.Contains(own, routed):
		return routed, nil
	}
	sameFamily := slices.IndexFunc(own, func(address netip.Addr) bool { return address.Is6() == peer.Is6() })
	return own[max(sameFamily, 0)], nil
}

// sourceAddressFor lets the kernel choose. Connecting a UDP socket sends nothing.
func sourceAddressFor(peer netip.Addr) (netip.Addr, error) {
	if !peer.IsValid() {
		return netip.Addr{}, errors.New("no peer to find a route to")
	}
	const discardPort = 9
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(peer, discardPort)))
	if err != nil {
		return netip.Addr{}, err
	}
	defer conn.Close()
	return conn.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap().WithZone(""), nil
}

func usableAddressesOf(name string) ([]netip.Addr, error) {
	link, err := net.InterfaceByName(name)
	if err != nil {
		return nil, err
	}
	if link.Flags&net.FlagUp == 0 {
		return nil, errors.New("it is down")
	}
	networks, err := link.Addrs()
	if err != nil {
		return nil, err
	}
	var usable []netip.Addr
	for _, network := range networks {
		if prefix, err := netip.ParsePrefix(network.String()); err == nil && !prefix.Addr().IsLinkLocalUnicast() {
			usable = append(usable, prefix.Addr())
		}
	}
	if len(usable) == 0 {
		return nil, errors.New("it has no address yet")
	}
	return usable, nil
}
