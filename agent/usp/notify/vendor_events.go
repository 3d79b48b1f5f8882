package notify

import (
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// VendorEvent takes the code that CWMP has for an event of the box's software.
func (s *Service) VendorEvent(code string) {
	s.Event(&wire.Event{ObjectPath: datamodel.RootPath, Name: vendorEventName(code) + "!"})
}

func (s *Service) declareVendorEvents(device *datamodel.Object) {
	for _, code := range s.Host.VendorEvents {
		device.Event(vendorEventName(code), datamodel.Event{})
	}
}

// vendorEventName turns "X ACME_COM Card removed" into X_ACME_COM_Card_removed, and "M X_CTC_OFF" into X_CTC_OFF.
func vendorEventName(code string) string {
	_, name, _ := strings.Cut(code, " ")
	return "X_" + strings.Map(func(c rune) rune {
		if strings.ContainsRune(datamodel.NameLetters, c) {
			return c
		}
		return '_'
	}, strings.TrimPrefix(name, "X_"))
}

func isVendorEventName(name string) bool { return strings.HasPrefix(name, "X_") }
