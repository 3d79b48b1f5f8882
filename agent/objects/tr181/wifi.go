package tr181

import (
	"strconv"

	"github.com/stbagent/stbagent/agent/datamodel"
)

func (n *network) declareWiFi(wifi *datamodel.Object) {
	n.linkRows(wifi, "SSID", ssidTable, func(o *datamodel.Object, l *link) {
		o.FunctionalKey("BSSID")
		n.declareInterface(o, l, ssidTable)
		n.External.OptionalWritable(o, "SSID", text(32))
		n.External.Optional(o, "BSSID", MACAddress())
		n.declareStats(o, l, ssidTable)
	})
	n.linkRows(wifi, "EndPoint", ssidTable, func(o *datamodel.Object, l *link) {
		o.Key("Alias")
		o.FunctionalKey("SSIDReference")
		n.External.Writable(o, "Enable", boolean(), strconv.FormatBool(l.Enabled))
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
	spec := datamodel.Between(weakest, 0)
	var levels map[string]int32
	if !stats.IsSchema() {
		levels = n.signals.get(n.System.WiFiSignals)
	}
	if level, known := levels[l.Name]; known {
		n.External.Param(stats, name, spec, strconv.Itoa(int(max(level, weakest))))
	} else {
		n.External.Optional(stats, name, spec)
	}
}
