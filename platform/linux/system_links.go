package linux

import (
	"net"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stbagent/stbagent/platform"
)

const linksFolder = "/sys/class/net/"

func linkFile(link, name string) string { return linksFolder + link + "/" + name }

// Links implements platform.Links.
func (s *System) Links() (links []platform.Link) {
	for _, name := range s.root.List(linksFolder) {
		link := platform.Link{Name: name, Kind: s.linkKind(name), Enabled: s.linkIsEnabled(name)}
		// Kernels come with idle tunnels and dummies that are of no interest.
		if (link.Enabled || link.Kind.IsHardware()) && name == printable(name, unix.IFNAMSIZ) {
			links = append(links, link)
		}
	}
	return links
}

func (s *System) linkIsEnabled(name string) bool {
	flags, err := strconv.ParseUint(s.attribute(linkFile(name, "flags")), 0, 32)
	if err != nil {
		return s.attribute(linkFile(name, "operstate")) == "up"
	}
	return flags&unix.IFF_UP != 0
}

// linkKind trusts the usual names, which costs no reading and also finds the
// ports whose driver has not tied them to a device.
func (s *System) linkKind(name string) platform.LinkKind {
	switch strings.TrimRight(name, "0123456789") {
	case "lo":
		return platform.LoopbackLink
	case "eth":
		return platform.EthernetLink
	case "wlan":
		return platform.WiFiLink
	}
	has := func(file string) bool { return s.root.Exists(linkFile(name, file)) }
	switch {
	case s.unsignedAttribute(linkFile(name, "type")) != unix.ARPHRD_ETHER:
		return platform.OtherLink
	case !has("device"):
		return platform.VirtualLink
	case has("wireless") || has("phy80211"):
		return platform.WiFiLink
	}
	return platform.EthernetLink
}

// LinkState implements platform.Links.
func (s *System) LinkState(name string) platform.LinkState {
	state := platform.LinkState{MTU: s.unsignedAttribute(linkFile(name, "mtu"))}
	if mac, _ := net.ParseMAC(s.attribute(linkFile(name, "address"))); len(mac) == 6 {
		state.MAC = mac.String()
	}
	state.Status, state.Unchanged = s.observeLink(name)
	return state
}

// linkChange is how a link was last seen, and the uptime since which it has been so.
type linkChange struct {
	status         platform.LinkStatus
	carrierChanges uint32
	since          time.Duration
}

// observeLink takes the moment at which it notices a change as the time of that
// change. The count of carrier changes shows a link that went down and came back
// in between. A link's state at the agent's start counts as unchanged since boot.
func (s *System) observeLink(name string) (status platform.LinkStatus, unchanged time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.clock.Uptime()
	seen := linkChange{
		status:         linkStatusOf(s.attribute(linkFile(name, "operstate"))),
		carrierChanges: s.unsignedAttribute(linkFile(name, "carrier_changes")),
	}
	switch last, known := s.linkChanges[name]; {
	case known && last.status == seen.status && last.carrierChanges == seen.carrierChanges:
		seen.since = last.since
	case known || s.linksNoted:
		seen.since = now
	}
	if s.linkChanges == nil {
		s.linkChanges = map[string]linkChange{}
	}
	s.linkChanges[name] = seen
	return seen.status, now - seen.since
}

// NoteLinks implements platform.Links.
func (s *System) NoteLinks() {
	present := map[string]bool{}
	for _, name := range s.root.List(linksFolder) {
		present[name] = true
		s.observeLink(name)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.linksNoted = true
	for name := range s.linkChanges {
		if !present[name] {
			delete(s.linkChanges, name)
		}
	}
}

func linkStatusOf(operstate string) platform.LinkStatus {
	switch operstate {
	case "up", "unknown": // The kernel also counts an enabled link of unknown state as up.
		return platform.LinkUp
	case "down":
		return platform.LinkDown
	case "dormant":
		return platform.LinkDormant
	case "notpresent":
		return platform.LinkNotPresent
	case "lowerlayerdown":
		return platform.LinkLowerLayerDown
	}
	return platform.LinkUnknown
}

// LinkMode implements platform.Links.
func (s *System) LinkMode(name string) platform.LinkMode {
	duplex := s.attribute(linkFile(name, "duplex"))
	mode := platform.LinkMode{HalfDuplex: duplex == "half", FullDuplex: duplex == "full"}
	// Drivers give an unknown speed as -1, in 16 or 32 bits, signed or not.
	if speed := s.unsignedAttribute(linkFile(name, "speed")); speed != 0 && speed != 1<<16-1 && speed != 1<<32-1 {
		mode.Mbps = speed
		mode.Forced = s.isForced(name)
	}
	return mode
}

// Traffic implements platform.Links. One file has what sysfs spreads over nine
// for each link.
func (s *System) Traffic() map[string]platform.Traffic {
	const multicast, sent, columns = 7, 8, 16
	flow := func(words []string) platform.Flow {
		return platform.Flow{Bytes: counterOf(words[0]), Packets: counterOf(words[1]), Errors: counterOf(words[2]), Discards: counterOf(words[3])}
	}
	traffic := map[string]platform.Traffic{}
	s.linkTable("/proc/net/dev", columns, func(link string, words []string) {
		traffic[link] = platform.Traffic{Received: flow(words), Sent: flow(words[sent:]), MulticastReceived: counterOf(words[multicast])}
	})
	return traffic
}

// WiFiSignals implements platform.Links. A level that is not negative is on a
// scale of the driver's own, or means that the link is not associated.
func (s *System) WiFiSignals() map[string]int32 {
	// noLevel is what an unset level becomes when it is flagged as dBm.
	const levelColumn, noLevel = 2, -256
	signals := map[string]int32{}
	s.linkTable("/proc/net/wireless", levelColumn+1, func(link string, words []string) {
		if level, _ := strconv.ParseInt(strings.TrimSuffix(words[levelColumn], "."), 10, 32); level < 0 && level > noLevel {
			signals[link] = int32(level)
		}
	})
	return signals
}

// linkTable reads the lines of the form "name: columns".
func (s *System) linkTable(path string, columns int, row func(link string, words []string)) {
	content, _ := s.root.Read(path)
	for line := range strings.Lines(string(content)) {
		link, rest, _ := strings.Cut(line, ":")
		if words := strings.Fields(rest); len(words) >= columns {
			row(strings.TrimSpace(link), words)
		}
	}
}
