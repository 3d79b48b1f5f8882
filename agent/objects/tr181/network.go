package tr181

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/platform"
)

// The tables of the interface stack.
const (
	ipTable       = "Device.IP.Interface."
	framingTable  = "Device.Ethernet.Link."
	ethernetTable = "Device.Ethernet.Interface."
	ssidTable     = "Device.WiFi.SSID."
	radioTable    = "Device.WiFi.Radio."
)

// network holds one request's readings. Several tables show each link, and all
// share what was read of it.
type network struct {
	Sources
	listed    once[[]*link]
	traffic   once[map[string]platform.Traffic]
	signals   once[map[string]int32]
	addresses once[map[string][]platform.LinkAddress]
}

type link struct {
	platform.Link
	number  uint32
	state   once[platform.LinkState]
	station once[platform.Station]
}

// once is a reading that is taken when it is first needed.
type once[T any] struct {
	value T
	taken bool
}

func (o *once[T]) get(read func() T) T {
	if !o.taken {
		o.value = read()
		o.taken = true
	}
	return o.value
}

func (n *network) links() []*link {
	return n.listed.get(func() (links []*link) {
		taken := numbering{}
		for _, l := range n.System.Links() {
			links = append(links, &link{Link: l, number: taken.take(linkNumber(l.Name))})
		}
		slices.SortFunc(links, func(a, b *link) int { return cmp.Compare(a.number, b.number) })
		return links
	})
}

func (n *network) stateOf(l *link) platform.LinkState {
	return l.state.get(func() platform.LinkState { return n.System.LinkState(l.Name) })
}

func (n *network) addressesByLink() map[string][]platform.LinkAddress {
	return n.addresses.get(func() map[string][]platform.LinkAddress {
		byLink := map[string][]platform.LinkAddress{}
		for _, address := range n.System.Addresses() {
			byLink[address.Link] = append(byLink[address.Link], address)
		}
		return byLink
	})
}

// layers lists the tables that show a link, from the top.
func (l *link) layers() []string {
	switch l.Kind {
	case platform.EthernetLink:
		return []string{ipTable, framingTable, ethernetTable}
	case platform.WiFiLink:
		return []string{ipTable, framingTable, ssidTable, radioTable}
	case platform.VirtualLink:
		return []string{ipTable, framingTable}
	}
	return []string{ipTable}
}

func (l *link) reference(table string) string { return table + decimal(l.number) }

// below refers to the layer under the link's row in table, if there is one.
func (l *link) below(table string) string {
	layers := l.layers()
	if next := slices.Index(layers, table) + 1; next < len(layers) {
		return l.reference(layers[next])
	}
	return ""
}

// InterfaceName returns the operating system's name for a row of the interface
// stack, such as Device.IP.Interface.1, with or without a final dot.
func InterfaceName(system platform.System, reference string) (name string, ok bool) {
	n := network{Sources: Sources{System: system}}
	for _, l := range n.links() {
		for _, table := range l.layers() {
			if l.reference(table) == strings.TrimSuffix(reference, ".") {
				return l.Name, true
			}
		}
	}
	return "", false
}

// linkRows declares a table with a row for each link that is in the given layer.
func (n *network) linkRows(o *datamodel.Object, name, layer string, declare func(*datamodel.Object, *link)) {
	list := func() []*link {
		return slices.DeleteFunc(slices.Clone(n.links()), func(l *link) bool { return !slices.Contains(l.layers(), layer) })
	}
	rows(o, name, list, func(t datamodel.Table, _ int, l *link) {
		if l == nil { // The schema has no link.
			l = &link{}
		}
		t.Row(l.number, func(row *datamodel.Object) { declare(row, l) })
	})
}

func (n *network) declareStack(device *datamodel.Object) {
	list := func() (entries []stackEntry) {
		for _, l := range n.links() {
			for depth, table := range l.layers() {
				if lower := l.below(table); lower != "" {
					entries = append(entries, stackEntry{l.stackNumber(depth), l.reference(table), lower, l.Name})
				}
			}
		}
		slices.SortFunc(entries, func(a, b stackEntry) int { return cmp.Compare(a.number, b.number) })
		return entries
	}
	rows(device, "InterfaceStack", list, func(t datamodel.Table, _ int, j stackEntry) {
		t.Row(j.number, func(o *datamodel.Object) {
			o.FunctionalKey("HigherLayer", "LowerLayer")
			o.Alias()
			o.Reference("HigherLayer", j.higher)
			o.Reference("LowerLayer", j.lower)
			o.AliasOf("HigherAlias", j.higher+".", j.linkName)
			o.AliasOf("LowerAlias", j.lower+".", j.linkName)
		})
	})
}

// stackNumber gives a link's first two entries the numbers up to twice its own.
// Only Wi-Fi has a third, which comes after those of all links.
func (l *link) stackNumber(depth int) uint32 {
	const firstThird, thirds = 2_010_000_000, 100_000_000
	if depth == 2 {
		return firstThird + l.number%thirds
	}
	return 2*l.number - 1 + uint32(depth)
}

// stackEntry is a row of InterfaceStack: two adjacent layers of a link.
type stackEntry struct {
	number        uint32
	higher, lower string
	linkName      string
}
