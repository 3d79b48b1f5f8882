package tr181

import (
	"math"
	"strconv"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/platform"
)

func (n *network) declareWiFi(wifi *datamodel.Object) {
	n.linkRows(wifi, "Radio", radioTable, n.declareRadio)
	n.linkRows(wifi, "SSID", ssidTable, func(o *datamodel.Object, l *link) {
		o.FunctionalKey("BSSID")
		n.declareInterface(o, l, ssidTable)
		n.declareAccessPoint(o, l)
		n.declareStats(o, l, ssidTable)
	})
	n.linkRows(wifi, "EndPoint", ssidTable, func(o *datamodel.Object, l *link) {
		o.FunctionalKey("SSIDReference")
		n.External.Writable(o, "Enable", boolean(), strconv.FormatBool(l.Enabled))
		o.String("Status", enabledIf(l.Enabled))
		o.AliasNamed(l.Name)
		o.Reference("SSIDReference", l.reference(ssidTable))
		n.declareProfiles(o, l)
		o.Object("Stats", func(stats *datamodel.Object) { n.declareSignal(stats, l) })
	})
}

// stationOf gives a station that has no network one empty profile, for the ACS to fill in.
func (n *network) stationOf(l *link) platform.Station {
	return l.station.get(func() platform.Station {
		station, readable := n.System.Station(l.Name)
		if !readable {
			return platform.Station{}
		}
		if len(station.Profiles) == 0 {
			station.Profiles = []platform.WiFiProfile{{Mode: platform.WPAOrWPA2, Priority: math.MaxUint8}}
		}
		return station
	})
}

// declareAccessPoint names the network that the link has joined, if it has.
func (n *network) declareAccessPoint(o *datamodel.Object, l *link) {
	n.writableIfKnown(o, l, "SSID", text(maxSSID), func(station platform.Station) (string, bool) {
		return station.SSID, station.BSSID != ""
	})
	if o.Wants("BSSID") && !o.IsSchema() && n.stationOf(l).BSSID != "" {
		n.External.Param(o, "BSSID", MACAddress(), n.stationOf(l).BSSID)
	} else {
		n.External.Optional(o, "BSSID", MACAddress())
	}
}

// declareSignal leaves out a level that is not known, as no value stands for that.
func (n *network) declareSignal(stats *datamodel.Object, l *link) {
	const name, weakest = "SignalStrength", -200
	if !stats.Wants(name) {
		return
	}
	spec := datamodel.Between(weakest, 0)
	spec.Volatile = true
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
