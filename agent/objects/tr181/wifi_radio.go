package tr181

import (
	"errors"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/platform"
)

func (n *network) declareRadio(o *datamodel.Object, l *link) {
	n.declareInterface(o, l, radioTable)
	o.Bool("Upstream", true)
	group(o, func() platform.Station { return n.stationOf(l) }, func(station platform.Station) {
		var bands, channels []string
		for _, channel := range station.Channels {
			bands = append(bands, channel.Band())
			channels = append(channels, decimal(channel.Number()))
		}
		n.External.Param(o, "SupportedFrequencyBands", text(0), strings.Join(slices.Compact(bands), ","))
		n.External.Param(o, "PossibleChannels", text(1024), strings.Join(channels, ","))

		inUse := ""
		if station.Channel != 0 {
			inUse = decimal(station.Channel.Number())
		}
		n.External.Param(o, "ChannelsInUse", datamodel.Spec{MaxLength: 1024, Notify: datamodel.NotifyNeverActive}, inUse)
	})
	n.writableIfKnown(o, l, "OperatingFrequencyBand", oneOf("2.4GHz", "5GHz", "6GHz"), func(station platform.Station) (string, bool) {
		return station.Channel.Band(), station.Channel != 0
	})
	n.writableIfKnown(o, l, "Channel", datamodel.Between(1, 255), func(station platform.Station) (string, bool) {
		return decimal(station.Channel.Number()), station.Channel != 0
	})
	n.writableIfKnown(o, l, "RegulatoryDomain", datamodel.Spec{MaxLength: 3, Check: checkDomain}, func(station platform.Station) (string, bool) {
		// The space stands for both indoors and outdoors.
		if domain := station.Country + " "; checkDomain(domain) == nil {
			return domain, true
		}
		// ISO 3166-1 gives ZZ to no country. Were it left out, the ACS could not set one.
		return "ZZ ", len(station.Profiles) > 0
	})
}

// writableIfKnown leaves out a parameter that has no value to stand for "unknown".
func (n *network) writableIfKnown(o *datamodel.Object, l *link, name string, spec datamodel.Spec, read func(platform.Station) (string, bool)) {
	if !o.Wants(name) {
		return
	}
	if !o.IsSchema() {
		if value, known := read(n.stationOf(l)); known {
			n.External.Writable(o, name, spec, value)
			return
		}
	}
	n.External.OptionalWritable(o, name, spec)
}

func checkDomain(domain string) error {
	if len(domain) != 3 || strings.Trim(domain[:2], "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != "" || !strings.ContainsAny(domain[2:], " OI") {
		return errors.New("expected a country's two capitals, and then a space, O or I")
	}
	return nil
}
