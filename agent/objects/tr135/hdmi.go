package tr135

import (
	"encoding/hex"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/internal/edid"
	"github.com/stbagent/stbagent/platform"
)

type hdmiOutput struct {
	platform.HDMIOutput
	service *service
}

func (*hdmiOutput) has(*datamodel.Object, *object) bool { return true }

func (h *hdmiOutput) read(_ *datamodel.Object, at *object) readings {
	if at == &displayDevice {
		return h.display()
	}
	state := "Disabled"
	if h.Enabled {
		state = "Enabled"
	}
	all := readings{{"Name", h.Name}, {"Status", state}}
	if h.Mode.Width != 0 {
		all.add("ResolutionValue", h.resolutionName(h.Mode))
	}
	return all
}

// display has the same parameters with and without a display, so that their
// notifications can be set at any time.
func (h *hdmiOutput) display() readings {
	display, err := edid.Parse(h.EDID)
	state := "Present"
	switch {
	case !h.Connected:
		state = "None"
	case err != nil:
		state = "Error"
	}
	// TR-135 lists only what the box can send as well.
	offered := h.service.offeredResolutions()
	var shared []string
	for _, mode := range display.Modes {
		if name := h.resolutionName(mode); offered == "" || listHas(offered, name) {
			shared = append(shared, name)
		}
	}
	supported := strings.Join(shared, ",")
	preferred, _, _ := strings.Cut(supported, ",")
	all := readings{
		{"Status", state},
		{"Name", strings.TrimSpace(display.Manufacturer + " " + display.Name)},
		{"EEDID", strings.ToUpper(hex.EncodeToString(h.EDID[:min(len(h.EDID), eedid.MaxLength)]))},
		{"SupportedResolutions", supported},
		{"PreferredResolution", preferred},
	}
	all.unsigned("VideoLatency", platform.Measured(display.VideoLatencyMillis.Value))
	all.flag("AutoLipSyncSupport", display.ReportsLatency)
	all.flag("HDMI3DPresent", display.Supports3D)
	return all
}

func (h *hdmiOutput) resolutionName(mode platform.VideoMode) string {
	name := mode.String()
	if !listHas(resolutionNames, name) {
		return objects.VendorName(h.service.oui, name)
	}
	return name
}

func (s *service) offeredResolutions() string {
	list, _ := s.given("Capabilities.HDMI.", "SupportedResolutions")
	return list
}
