package tr181

import (
	"strconv"

	"github.com/stbagent/stbagent/agent/datamodel"
)

func (n *network) declareWiFi(wifi *datamodel.Object) {
	n.linkRows(wifi, "SSID", ssidTable, func(o *datamodel.Object, l *link) {
		n.declareInterface(o, l, ssidTable)
		n.Feed.OptionalWritable(o, "SSID", text(32))
		n.Feed.Optional(o, "BSSID", MACAddress())
		n.declareStats(o, l, ssidTable)
	})
	n.linkRows(wifi, "EndPoint", ssidTable, func(o *datamodel.Object, l *link) {
		n.Feed.Writable(o, "Enable", boolean(), strconv.FormatBool(l.Enabled))
		o.String("Status", enabledIf(l.Enabled))
		o.String("Alias", "cpe-"+l.Name)
		o.String("SSIDReference", l.reference(ssidTable))
		o.Object("Stats", func(stats *datamodel.Object) { n.declareSignal(stats, l) })
	})
}

// declareSignal leaves out a level that is not known, as no value stands for that.
func (n *network) declareSignal(stats *datamodel.Object, l *link) {
	const name, weakest = "SignalStrength", -200
	if !stats.Wants(name) {
		return
	}
	spec := between(datamodel.Int, weakest, 0)
	if level, known := n.signals.get(n.System.WiFiSignals)[l.Name]; known {
		n.Feed.Param(stats, name, spec, strconv.Itoa(int(max(level, weakest))))
	} else {
		n.Feed.Optional(stats, name, spec)
	}
}
