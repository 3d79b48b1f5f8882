package localagent

import (
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/usp/role"
)

func (a *Agent) declareController(t datamodel.Table, _ int, c Controller) {
	t.Row(c.Number, func(row *datamodel.Object) {
		row.Alias()
		row.FunctionalKey("EndpointID")
		row.String("EndpointID", c.ID)
		row.Setting("ControllerCode", datamodel.Spec{MaxLength: 128}, "", nil)
		row.Setting("ProvisioningCode", datamodel.Spec{MaxLength: 64}, "", nil)
		row.Bool("Enable", true)
		row.Reference("AssignedRole", reference(roleTable, c.Role))
		row.Reference("InheritedRole", "")
		a.ExtendController(row, c.ID)
		datamodel.Rows(row, "MTP", listOf([]Controller{c}), a.declareControllerMTP)
	})
}

func (a *Agent) declareControllerMTP(t datamodel.Table, _ int, c Controller) {
	via := a.ConnectionOf(c)
	t.Row(1, func(row *datamodel.Object) {
		row.Alias()
		row.FunctionalKey("Protocol")
		row.Bool("Enable", true)
		row.String("Protocol", via.protocol())
		row.Uint("Order", 1)
		if row.IsSchema() || !via.Server.IsMQTT() {
			row.Object("WebSocket", func(o *datamodel.Object) { a.declareWebSocket(o, via) })
		}
		if row.IsSchema() || via.Server.IsMQTT() {
			row.Object("MQTT", func(o *datamodel.Object) {
				o.Reference("Reference", reference(role.ClientTable, via.Number))
				o.Reference("AgentMTPReference", reference(role.MTPTable, via.Number))
				o.String("Topic", c.Topic)
				o.Bool("PublishRetainResponse", false)
				o.Bool("PublishRetainNotify", false)
			})
		}
	})
}

func (a *Agent) declareWebSocket(o *datamodel.Object, via Connection) {
	url := via.Server.WebSocket
	// Some servers take the box's password as a part of the path, so only that server's own controller sees it.
	if controller, _ := o.Caller().(role.Controller); controller.Connection != via.Number {
		url.Path = ""
	}
	o.String("Host", url.Host)
	o.Uint("Port", uint32(url.Port))
	o.String("Path", url.Path)
	o.Bool("EnableEncryption", url.TLS)
	o.Uint("CurrentRetryCount", uint32(a.Status(via.Name()).RetryCount))
	settings := webSocketSettings()
	o.Settings(nil, settings.keepAlive, settings.retryWait, settings.retryMultiplier)
}

// ConnectionOf returns the connection that reaches a controller.
func (a *Agent) ConnectionOf(c Controller) Connection {
	for _, each := range a.Connections {
		if each.Number == c.Connection {
			return each
		}
	}
	return Connection{} // The schema's row has none.
}
