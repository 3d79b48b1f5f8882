package sim

import (
	"errors"
	"hash/crc32"
	"math"
	"net"
	"net/netip"
	"time"

	"github.com/stbagent/stbagent/platform"
)

const (
	wiredLink    = "eth0"
	wirelessLink = "wlan0"
	loopbackLink = "lo"
)

// System implements platform.System. Its readings are functions of the box's
// serial, uptime and address, so it keeps nothing.
type System struct{ box *Box }

// NewSystem returns the operating system of a simulated box.
func NewSystem(box *Box) System { return System{box} }

// fixedNumber is a number that is fixed for one box and one name.
func (s System) fixedNumber(name string) uint32 {
	return crc32.ChecksumIEEE([]byte(name + s.box.serial))
}

// drift moves between low and high, and back, in a few minutes.
func (s System) drift(name string, low, high float64) float64 {
	fixedNumber := s.fixedNumber(name)
	turns := s.box.Uptime().Seconds()/float64(120+fixedNumber%240) + float64(fixedNumber>>16)/(1<<16)
	return low + (high-low)*2*math.Abs(turns-math.Round(turns))
}

// Memory implements platform.Resources.
func (s System) Memory() (platform.Memory, error) {
	return platform.Memory{TotalKiB: 1 << 20, FreeKiB: uint64(s.drift("memory", 380_000, 460_000))}, nil
}

// CPUUsage implements platform.Resources.
func (s System) CPUUsage() (uint32, error) { return uint32(s.drift("cpu", 12, 48)), nil }

type simulatedProcess struct {
	id            uint32
	name          string
	kiB, cpuShare float64
}

func simulatedProcesses() [4]simulatedProcess {
	return [...]simulatedProcess{
		{1, "init", 900, 0.0002},
		{212, "udhcpc", 600, 0.0001},
		{340, "simulated-player", 180_000, 0.27},
		{355, "stbagent", 7000, 0.0005},
	}
}

// ProcessIDs implements platform.Resources.
func (System) ProcessIDs() (ids []uint32) {
	for _, p := range simulatedProcesses() {
		ids = append(ids, p.id)
	}
	return ids
}

// Process implements platform.Resources.
func (s System) Process(id uint32) (platform.Process, error) {
	for _, p := range simulatedProcesses() {
		if p.id != id {
			continue
		}
		process := platform.Process{
			Name:        p.name,
			ResidentKiB: uint64(s.drift(p.name, p.kiB, p.kiB*1.1)),
			CPUTime:     time.Duration(float64(s.box.Uptime()) * p.cpuShare),
			Priority:    20,
		}
		if s.drift(p.name, 0, 1) < p.cpuShare {
			process.State = platform.ProcessRunning
		}
		return process, nil
	}
	return platform.Process{}, errors.New("no such process")
}

// Sensors implements platform.Resources.
func (System) Sensors() []uint32 { return []uint32{0} }

// SensorName implements platform.Resources.
func (System) SensorName(uint32) string { return "simulated-soc" }

// Celsius implements platform.Resources.
func (s System) Celsius(uint32) (int32, error) { return int32(s.drift("temperature", 48, 63)), nil }

// Links implements platform.Links.
func (System) Links() []platform.Link {
	return []platform.Link{
		{Name: wiredLink, Kind: platform.EthernetLink, Enabled: true},
		{Name: loopbackLink, Kind: platform.LoopbackLink, Enabled: true},
		{Name: wirelessLink, Kind: platform.WiFiLink, Enabled: true},
	}
}

// LinkState implements platform.Links.
func (s System) LinkState(name string) platform.LinkState {
	state := platform.LinkState{Status: platform.LinkUp, Unchanged: s.box.Uptime(), MTU: 1 << 16}
	if name != loopbackLink {
		state.MAC, state.MTU = s.mac(name).String(), 1500
	}
	return state
}

// mac is locally administered, so it is no real maker's.
func (s System) mac(link string) net.HardwareAddr {
	n := s.fixedNumber(link)
	return net.HardwareAddr{2, 0, byte(n >> 24), byte(n >> 16), byte(n >> 8), byte(n)}
}

// LinkMode implements platform.Links.
func (System) LinkMode(string) platform.LinkMode {
	return platform.LinkMode{Mbps: 100, FullDuplex: true}
}

// Traffic implements platform.Links. The wired link carries a multicast stream.
func (s System) Traffic() map[string]platform.Traffic {
	seconds := s.box.Uptime().Seconds()
	flow := func(packetsPerSecond, size uint64) platform.Flow {
		packets := uint64(seconds * float64(packetsPerSecond))
		return platform.Flow{Bytes: packets * size, Packets: packets, Errors: packets / 2_000_000, Discards: packets / 300_000}
	}
	stream := uint64(500 + s.fixedNumber("stream")%400)
	return map[string]platform.Traffic{
		wiredLink:    {Sent: flow(12, 140), Received: flow(stream+15, 1340), MulticastReceived: flow(stream, 0).Packets},
		wirelessLink: {Sent: flow(2, 120), Received: flow(4, 300), MulticastReceived: flow(1, 0).Packets},
		loopbackLink: {Sent: flow(1, 90), Received: flow(1, 90)},
	}
}

// WiFiSignals implements platform.Links.
func (s System) WiFiSignals() map[string]int32 {
	return map[string]int32{wirelessLink: int32(s.drift("signal", -68, -52))}
}

// NoteLinks implements platform.Links. Simulated links are up from boot.
func (System) NoteLinks() {}

// Addresses implements platform.Internet. They are from the ranges reserved for
// documentation, until SetAddress gives the wired link another.
func (s System) Addresses() []platform.LinkAddress {
	const lease = 24 * time.Hour
	host := byte(2 + s.fixedNumber("host")%250)
	ipv4 := netip.AddrFrom4([4]byte{192, 0, 2, host})
	linkLocal, global := [16]byte{0xfe, 0x80}, [16]byte{0x20, 0x01, 0x0d, 0xb8}
	copy(linkLocal[10:], s.mac(wiredLink))
	copy(global[10:], s.mac(wiredLink))
	switch chosen, _ := s.box.Address(ipv4); {
	case chosen.IsLoopback():
	case chosen.Is4():
		ipv4 = chosen
	default:
		global = chosen.As16()
	}
	remaining := lease - s.box.Uptime()%(lease/2)
	address := func(link string, ip netip.Addr, bits int, origin platform.AddressOrigin, lifetime time.Duration) platform.LinkAddress {
		return platform.LinkAddress{Link: link, Prefix: netip.PrefixFrom(ip, bits), Origin: origin, Preferred: lifetime, Valid: lifetime}
	}
	return []platform.LinkAddress{
		address(loopbackLink, netip.AddrFrom4([4]byte{127, 0, 0, 1}), 8, platform.StaticAddress, platform.Forever),
		address(loopbackLink, netip.IPv6Loopback(), 128, platform.StaticAddress, platform.Forever),
		address(wiredLink, ipv4, 24, platform.DHCPAddress, remaining),
		address(wiredLink, netip.AddrFrom16(linkLocal), 64, platform.AutomaticAddress, platform.Forever),
		address(wiredLink, netip.AddrFrom16(global), 64, platform.AutomaticAddress, remaining),
		address(wirelessLink, netip.AddrFrom4([4]byte{198, 51, 100, host}), 24, platform.DHCPAddress, remaining),
	}
}

// IPv6 implements platform.Internet.
func (System) IPv6(link string) (capable, enabled bool) { return true, link != wirelessLink }

// Gateway implements platform.Internet. It is the first host of the link's subnet.
func (s System) Gateway(link string, ipv6 bool) netip.Addr {
	for _, a := range s.Addresses() {
		if a.Link == link && a.Prefix.Addr().Is6() == ipv6 && link != loopbackLink {
			return a.Prefix.Masked().Addr().Next()
		}
	}
	return netip.Addr{}
}

// NameServers implements platform.Internet.
func (s System) NameServers() []netip.Addr {
	return []netip.Addr{s.Gateway(wiredLink, false), netip.AddrFrom4([4]byte{203, 0, 113, 53})}
}

// TimeZone implements platform.TimeSettings.
func (System) TimeZone() string { return "CET-1CEST,M3.5.0,M10.5.0/3" }

// TimeServers implements platform.TimeSettings.
func (System) TimeServers() []string { return []string{"ntp1.example.net", "ntp2.example.net"} }

// Language implements platform.System.
func (System) Language() string { return "en-GB" }

// Station implements platform.WiFi.
func (s System) Station(string) (platform.Station, bool) {
	const ssid = "Simulated home"
	return platform.Station{
		SSID: ssid, BSSID: s.mac("access point").String(), Channel: 5180, Country: "DE",
		Channels: []platform.WiFiChannel{2412, 2437, 2462, 5180, 5200, 5220, 5240},
		Modes:    []platform.WiFiMode{platform.OpenWiFi, platform.WPA2Personal, platform.WPA3Personal, platform.WPA3Transition},
		Profiles: []platform.WiFiProfile{{SSID: ssid, Enabled: true, Active: true, Mode: platform.WPA2Personal}},
	}, true
}
