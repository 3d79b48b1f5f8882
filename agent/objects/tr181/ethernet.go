package tr181

import (
	"math"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/platform"
)

func (n *network) declareEthernet(ethernet *datamodel.Object) {
	n.linkRows(ethernet, "Interface", ethernetTable, func(o *datamodel.Object, l *link) {
		n.declareInterface(o, l, ethernetTable)
		o.Bool("Upstream", true) // So is every interface of an end device.
		group(o, func() platform.LinkMode { return n.System.LinkMode(l.Name) }, func(mode platform.LinkMode) {
			limit := "-1"
			if mode.Forced && mode.Mbps > 0 {
				limit = decimal(mode.Mbps)
			}
			n.External.Writable(o, "MaxBitRate", datamodel.Between(-1, math.MaxInt32), limit)
			o.Uint("CurrentBitRate", mode.Mbps)
			n.External.Writable(o, "DuplexMode", oneOf("Half", "Full", "Auto"), duplexMode(mode))
		})
		n.declareStats(o, l, ethernetTable)
	})
	n.linkRows(ethernet, "Link", framingTable, func(o *datamodel.Object, l *link) {
		o.FunctionalKey("MACAddress")
		n.declareInterface(o, l, framingTable)
		n.declareStats(o, l, framingTable)
	})
}

// duplexMode is the mode in use, since a port that has negotiated half duplex
// explains a bad picture.
func duplexMode(mode platform.LinkMode) string {
	switch {
	case mode.FullDuplex:
		return "Full"
	case mode.HalfDuplex:
		return "Half"
	}
	return "Auto"
}
