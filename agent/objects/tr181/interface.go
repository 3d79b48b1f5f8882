package tr181

import (
	"math"
	"strconv"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/platform"
)

// declareInterface declares what every layer of the interface stack has.
func (n *network) declareInterface(o *datamodel.Object, l *link, table string) {
	o.Key("Name")
	lower := l.below(table)
	n.External.Writable(o, "Enable", boolean(), strconv.FormatBool(l.Enabled))
	o.AliasNamed(l.Name)
	o.String("Name", l.Name)
	o.Reference("LowerLayers", lower)
	group(o, func() platform.LinkState { return n.stateOf(l) }, func(state platform.LinkState) {
		if state.Status == platform.LinkDown && l.Enabled && lower != "" {
			state.Status = platform.LinkLowerLayerDown
		}
		o.String("Status", linkStatus(state.Status))
		Gauge(o, "LastChange", Seconds(state.Unchanged))
		switch table {
		case framingTable:
			n.External.Writable(o, "MACAddress", MACAddress(), state.MAC)
		case ethernetTable, ssidTable:
			o.String("MACAddress", state.MAC)
		}
	})
}

func linkStatus(status platform.LinkStatus) string {
	return [...]string{
		platform.LinkUnknown:        "Unknown",
		platform.LinkUp:             "Up",
		platform.LinkDown:           "Down",
		platform.LinkDormant:        "Dormant",
		platform.LinkNotPresent:     "NotPresent",
		platform.LinkLowerLayerDown: "LowerLayerDown",
	}[status]
}

// NoData is the value of a counter that the box does not keep. Its low 32 bits
// say the same in an unsignedInt (TR-106's StatsCounter64 and StatsCounter32).
const NoData = math.MaxUint64

// TrafficOf returns a link's counters, which are NoData if it has none.
func TrafficOf(all map[string]platform.Traffic, link string) platform.Traffic {
	if traffic, ok := all[link]; ok {
		return traffic
	}
	none := platform.Flow{Bytes: NoData, Packets: NoData, Errors: NoData, Discards: NoData}
	return platform.Traffic{Sent: none, Received: none, MulticastReceived: NoData}
}

// declareStats gives all of a link's layers the same counters, as Linux keeps one set.
func (n *network) declareStats(row *datamodel.Object, l *link, table string) {
	row.Object("Stats", func(o *datamodel.Object) {
		o.MarkVolatile()
		wide, narrow := noActiveNotify(datamodel.UnsignedLong), noActiveNotify(datamodel.UnsignedInt)
		count := func(name string, value uint64) {
			if o.Wants(name) {
				o.Value(name, wide, strconv.FormatUint(value, 10))
			}
		}
		read := func() platform.Traffic { return TrafficOf(n.traffic.get(n.System.Traffic), l.Name) }
		group(o, read, func(t platform.Traffic) {
			count("BytesSent", t.Sent.Bytes)
			count("BytesReceived", t.Received.Bytes)
			count("PacketsSent", t.Sent.Packets)
			count("PacketsReceived", t.Received.Packets)
			if table == ssidTable {
				o.Uint("ErrorsSent", uint32(t.Sent.Errors)) // TR-181 has no canDeny on this one.
			} else {
				Gauge(o, "ErrorsSent", uint32(t.Sent.Errors))
			}
			Gauge(o, "ErrorsReceived", uint32(t.Received.Errors))
			Gauge(o, "DiscardPacketsSent", uint32(t.Sent.Discards))
			Gauge(o, "DiscardPacketsReceived", uint32(t.Received.Discards))
			count("MulticastPacketsReceived", t.MulticastReceived)
		})
		if table == ssidTable {
			return
		}

		// The profiles require these, but only some drivers count them, each in
		// its own way. The box's software can publish them.
		const noData64, noData32 = "18446744073709551615", "4294967295"
		broadcast := wide
		if table == ipTable {
			broadcast.Notify = datamodel.NotifyNormal // TR-181 has no canDeny on these two.
		}
		n.External.Param(o, "UnicastPacketsSent", wide, noData64)
		n.External.Param(o, "UnicastPacketsReceived", wide, noData64)
		n.External.Param(o, "MulticastPacketsSent", wide, noData64)
		n.External.Param(o, "BroadcastPacketsSent", broadcast, noData64)
		n.External.Param(o, "BroadcastPacketsReceived", broadcast, noData64)
		n.External.Param(o, "UnknownProtoPacketsReceived", narrow, noData32)
	})
}
