// Package tr106 binds the operating system's readings to TR-106 (Device:1),
// which shows one network interface as Device.LAN.
package tr106

import (
	"net/netip"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/model/tr181"
)

// Summary is what the rest of the agent adds to DeviceSummary.
type Summary struct {
	// Profiles are the root object's further profiles, such as "IPPing:1".
	Profiles []string
	// Services are entries such as "STBService:1.4[1](CA:1)".
	Services []string
}

// String has the syntax of TR-106 3.7. Time:1 is not listed, because its
// writes work only while the box's own software takes them.
func (s Summary) String() string {
	profiles := append([]string{"Baseline:1", "LAN:1"}, s.Profiles...)
	root := "Device:1.2[](" + strings.Join(profiles, ", ") + ")"
	return strings.Join(append([]string{root}, s.Services...), ", ")
}

// New returns the part. address gives the box's address toward the ACS, or the
// zero Addr while it has none.
func New(sources tr181.Sources, address func() netip.Addr, summary Summary) datamodel.Part {
	deviceSummary := summary.String()
	return func(device *datamodel.Object) {
		device.String("DeviceSummary", deviceSummary)
		device.Object("DeviceInfo", func(info *datamodel.Object) {
			sources.Feed.Param(info, "DeviceStatus", datamodel.Spec{Enum: []string{"Up", "Initializing", "Error", "Disabled"}}, "Up")
		})
		device.Object("Time", sources.DeclareTime)
		device.Object("LAN", func(o *datamodel.Object) { newLAN(sources, address).declare(o) })
	}
}
