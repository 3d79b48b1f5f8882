package platform

import (
	"math"
	"net/netip"
	"time"
)

// System is what the operating system knows of the box. Each method is one
// fresh reading, so callers ask only for what they need, once. All are safe for
// concurrent use.
type System interface {
	Resources
	Links
	Internet
	WiFi
	TimeSettings

	// Language is that of the box's menus, such as "en-GB", or empty.
	Language() string
}

// Resources reads memory, processor and temperatures.
type Resources interface {
	Memory() (Memory, error)

	// CPUUsage is the busy share of all processors, in percent, since the last
	// reading that is at least a second old, or else since boot.
	CPUUsage() (uint32, error)

	// ProcessIDs is in rising order.
	ProcessIDs() []uint32
	Process(id uint32) (Process, error)

	// Sensors numbers the temperature sensors, from 0.
	Sensors() []uint32
	SensorName(sensor uint32) string
	Celsius(sensor uint32) (int32, error)
}

// Links reads the network interfaces, which it knows by name.
type Links interface {
	// Links lists all network hardware, and the virtual links that are enabled.
	Links() []Link
	LinkState(name string) LinkState
	LinkMode(name string) LinkMode
	Traffic() map[string]Traffic

	// WiFiSignals has the level, in dBm, of each link that reports one.
	WiFiSignals() map[string]int32

	// NoteLinks records when each link changed, which the kernel does not.
	// Call it at start and after every NetworkChanged.
	NoteLinks()
}

// Internet reads the IP configuration.
type Internet interface {
	// Addresses has each link's addresses, the older IPv4 ones first.
	Addresses() []LinkAddress

	// IPv6 reports on one link, or with AllLinks on the box.
	IPv6(link string) (capable, enabled bool)

	// Gateway is the next hop of the link's best default route, if it has one.
	Gateway(link string, ipv6 bool) netip.Addr
	NameServers() []netip.Addr
}

// TimeSettings reads how the box keeps time.
type TimeSettings interface {
	// TimeZone is a POSIX TZ string, or empty if none is set.
	TimeZone() string
	TimeServers() []string
}

// AllLinks stands for the box as a whole.
const AllLinks = "all"

// Memory is the box's RAM. Free includes the caches that can be dropped.
type Memory struct {
	TotalKiB, FreeKiB uint64
}

// Process is a running program or kernel thread.
type Process struct {
	// Name is without arguments, which may hold secrets.
	Name        string
	State       ProcessState
	ResidentKiB uint64
	CPUTime     time.Duration
	// Priority runs from 0, the highest, to 39.
	Priority uint32
}

// ProcessState is what a process is doing.
type ProcessState uint8

// The states of a process.
const (
	ProcessSleeping ProcessState = iota
	ProcessRunning
	ProcessStopped
	ProcessIdle
	ProcessUninterruptible
	ProcessZombie
)

// Link is a network interface.
type Link struct {
	Name    string
	Kind    LinkKind
	Enabled bool
}

// LinkKind is what carries a link's packets.
type LinkKind uint8

// The kinds of link.
const (
	// OtherLink has no Ethernet framing: PPP or a tunnel.
	OtherLink LinkKind = iota
	LoopbackLink
	EthernetLink
	WiFiLink
	// VirtualLink has Ethernet framing but no port of its own: a bridge or a VLAN.
	VirtualLink
)

// IsHardware reports whether the link has a port or a radio.
func (k LinkKind) IsHardware() bool { return k == EthernetLink || k == WiFiLink }

// LinkStatus is a link's operational state, after RFC 2863.
type LinkStatus uint8

// The operational states.
const (
	LinkUnknown LinkStatus = iota
	LinkUp
	LinkDown
	LinkDormant
	LinkNotPresent
	LinkLowerLayerDown
)

// LinkState describes a link. What is unknown is zero.
type LinkState struct {
	Status LinkStatus
	// Unchanged is how long the link has had its Status.
	Unchanged time.Duration
	MAC       string
	MTU       uint32
}

// LinkMode is what an Ethernet port runs at. What is unknown is zero.
type LinkMode struct {
	Mbps                   uint32
	HalfDuplex, FullDuplex bool
	// Forced is set if auto-negotiation is off.
	Forced bool
}

// Traffic is a link's counters.
type Traffic struct {
	Sent, Received    Flow
	MulticastReceived uint64
}

// Flow counts one direction of a link's traffic.
type Flow struct {
	Bytes, Packets, Errors, Discards uint64
}

// LinkAddress is an IP address of the box.
type LinkAddress struct {
	Link string
	// Prefix is the address itself with the length of its subnet.
	Prefix netip.Prefix
	Origin AddressOrigin
	State  AddressState
	// Preferred and Valid are the lifetimes that remain.
	Preferred, Valid time.Duration
}

// Forever is the lifetime of an address that does not expire.
const Forever time.Duration = math.MaxInt64

// AddressOrigin is how the box came by an address.
type AddressOrigin uint8

// The origins of an address.
const (
	StaticAddress AddressOrigin = iota
	DHCPAddress
	// AutomaticAddress is link-local, or made from a router advertisement.
	AutomaticAddress
)

// AddressState says whether an address may be used (RFC 4862).
type AddressState uint8

// The states of an address.
const (
	AddressPreferred AddressState = iota
	AddressDeprecated
	AddressTentative
	AddressDuplicate
	AddressOptimistic
)
