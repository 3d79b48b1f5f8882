// Package tr106 binds the operating system's readings to TR-106 (Device:1),
// which shows one network interface as Device.LAN.
package tr106

import (
	"context"
	"net/netip"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects/tr181"
)

// Summary is what the rest of the agent adds to DeviceSummary.
type Summary struct {
	// Profiles are the root object's further profiles, such as "IPPing:1".
	Profiles []string
	// Services gives entries such as "STBService:1.4[1](CA:1)". It is called
	// during a walk, and may be nil.
	Services func(context.Context) string
}

// format has the syntax of TR-106 3.7. Time:1 is not listed, because its
// writes work only while the box's own software takes them.
func (s Summary) format(ctx context.Context) string {
	profiles := append([]string{"Baseline:1", "LAN:1"}, s.Profiles...)
	root := "Device:1.2[](" + strings.Join(profiles, ", ") + ")"
	if s.Services == nil {
		return root
	}
	return root + ", " + s.Services(ctx)
}

// New returns the part. address gives the box's address toward the ACS, or the
// zero Addr while it has none.
func New(sources tr181.Sources, address func() netip.Addr, summary Summary) datamodel.Part {
	return func(device *datamodel.Object) {
		read := func() (string, error) { return summary.format(device.Context()), nil }
		datamodel.Group(device, read, func(text string) { device.String("DeviceSummary", text) })
		device.Object("Time", sources.DeclareTime)
		device.Object("UserInterface", sources.DeclareUserInterface)
		device.Object("LAN", func(o *datamodel.Object) { newLAN(sources, address).declare(o) })
	}
}
