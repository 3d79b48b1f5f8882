package management

import (
	"errors"
	"math"
	"net/netip"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/internal/schedule"
)

const overUDP = "UDP"

var (
	lightweightProtocols = datamodel.TextSetting(serverPath+"LightweightNotificationProtocolsUsed", datamodel.Spec{Enum: []string{"", overUDP}}, overUDP)
	lightweightInterval  = secondsSetting(serverPath+"LightweightNotificationTriggerInterval", 0, math.MaxUint32, 0)
	lightweightTime      = datamodel.TimeSetting(serverPath + "LightweightNotificationTriggerTime")
	lightweightHost      = datamodel.TextSetting(serverPath+"UDPLightweightNotificationHost", datamodel.Spec{MaxLength: 256, Check: checkHost}, "")
	lightweightPort      = datamodel.NumberSetting(serverPath+"UDPLightweightNotificationPort", datamodel.Between(1, math.MaxUint16), 7547)
)

// Lightweight says where and when lightweight notifications go (TR-069 Annex M).
type Lightweight struct {
	Enabled bool
	// Host is empty for the ACS's.
	Host string
	Port uint16
	// Trigger is when passive changes are sent.
	Trigger schedule.Period
}

func declareLightweight(o *datamodel.Object) {
	o.String("LightweightNotificationProtocolsSupported", overUDP)
	for _, setting := range []*datamodel.Definition{
		&lightweightProtocols.Definition, &lightweightInterval.Definition, &lightweightTime.Definition,
		&lightweightHost.Definition, &lightweightPort.Definition,
	} {
		declare(o, *setting)
	}
}

// HasLightweight is false under Device:1.2, which has no parameter to announce them.
func (s *Server) HasLightweight() bool { return s.Config.DataModel.Root != objects.Device1 }

// Lightweight returns the values in force.
func (s *Server) Lightweight() Lightweight {
	return Lightweight{
		Enabled: s.HasLightweight() && lightweightProtocols.In(s.Model) == overUDP,
		Host:    lightweightHost.In(s.Model),
		Port:    uint16(lightweightPort.In(s.Model)),
		Trigger: schedule.Period{Interval: lightweightInterval.In(s.Model), Reference: lightweightTime.In(s.Model)},
	}
}

// checkHost takes only what is safe in a Host header.
func checkHost(host string) error {
	const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"
	address, err := netip.ParseAddr(host)
	if err == nil && address.Zone() == "" || strings.Trim(host, nameCharacters) == "" {
		return nil
	}
	return errors.New("expected a host name or an IP address, without a port")
}
