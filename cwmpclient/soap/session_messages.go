package soap

import "time"

// DeviceID identifies a CPE.
type DeviceID struct {
	Manufacturer, OUI, ProductClass, SerialNumber string
}

// Event is one reason for a session.
type Event struct {
	Code, CommandKey string
}

func (e *Event) describe(c *codec) {
	c.text("EventCode", &e.Code, unlimited, required)
	c.key("CommandKey", &e.CommandKey)
}

// Inform opens a session (TR-069 A.3.3.1).
type Inform struct {
	DeviceID      DeviceID
	Event         []Event
	CurrentTime   time.Time // sent with its zone; a year below 1000 is time since boot
	RetryCount    uint32
	ParameterList []ParameterValue
}

// Method implements Message.
func (*Inform) Method() string { return "Inform" }

func (m *Inform) describe(c *codec) {
	c.structure("DeviceId", func() {
		c.text("Manufacturer", &m.DeviceID.Manufacturer, maxType, optional)
		c.text("OUI", &m.DeviceID.OUI, maxType, required)
		c.text("ProductClass", &m.DeviceID.ProductClass, maxType, optional)
		c.text("SerialNumber", &m.DeviceID.SerialNumber, maxType, required)
	})
	array(c, "Event", "cwmp:EventStruct", required, &m.Event, (*Event).describe)
	c.maxEnvelopes()
	c.dateTime("CurrentTime", &m.CurrentTime)
	c.unsigned("RetryCount", &m.RetryCount, optional)
	c.parameterValues(&m.ParameterList)
}

// InformResponse answers Inform.
type InformResponse struct{}

// Method implements Message.
func (*InformResponse) Method() string { return "InformResponse" }

func (*InformResponse) describe(c *codec) { c.maxEnvelopes() }

// GetRPCMethods asks what the peer supports (TR-069 A.3.1.1).
type GetRPCMethods struct{}

// Method implements Message.
func (*GetRPCMethods) Method() string { return "GetRPCMethods" }

func (*GetRPCMethods) describe(*codec) {}

// GetRPCMethodsResponse answers GetRPCMethods.
type GetRPCMethodsResponse struct {
	MethodList []string
}

// Method implements Message.
func (*GetRPCMethodsResponse) Method() string { return "GetRPCMethodsResponse" }

func (m *GetRPCMethodsResponse) describe(c *codec) {
	c.stringArray("MethodList", required, &m.MethodList)
}

// Reboot restarts the CPE after the session (TR-069 A.3.2.9).
type Reboot struct {
	CommandKey string
}

// Method implements Message.
func (*Reboot) Method() string { return "Reboot" }

func (m *Reboot) describe(c *codec) { c.key("CommandKey", &m.CommandKey) }

// RebootResponse answers Reboot.
type RebootResponse struct{}

// Method implements Message.
func (*RebootResponse) Method() string { return "RebootResponse" }

func (*RebootResponse) describe(*codec) {}

// FactoryReset resets the CPE after the session (TR-069 A.4.1.6).
type FactoryReset struct{}

// Method implements Message.
func (*FactoryReset) Method() string { return "FactoryReset" }

func (*FactoryReset) describe(*codec) {}

// FactoryResetResponse answers FactoryReset.
type FactoryResetResponse struct{}

// Method implements Message.
func (*FactoryResetResponse) Method() string { return "FactoryResetResponse" }

func (*FactoryResetResponse) describe(*codec) {}

// ScheduleInform asks for one later session (TR-069 A.4.1.2).
type ScheduleInform struct {
	DelaySeconds uint32
	CommandKey   string
}

// Method implements Message.
func (*ScheduleInform) Method() string { return "ScheduleInform" }

func (m *ScheduleInform) describe(c *codec) {
	c.unsigned("DelaySeconds", &m.DelaySeconds, required)
	c.key("CommandKey", &m.CommandKey)
}

// ScheduleInformResponse answers ScheduleInform.
type ScheduleInformResponse struct{}

// Method implements Message.
func (*ScheduleInformResponse) Method() string { return "ScheduleInformResponse" }

func (*ScheduleInformResponse) describe(*codec) {}
