package localagent

import (
	"slices"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/usp/connection"
	"github.com/stbagent/stbagent/internal/usp/mtp"
)

const mqttVersion = "5.0"

func (a *Agent) declareMQTT(o *datamodel.Object) {
	o.Object("Capabilities", func(o *datamodel.Object) {
		o.String("ProtocolVersionsSupported", mqttVersion)
		o.String("TransportProtocolSupported", "TCP/IP,TLS")
	})
	clients := slices.DeleteFunc(slices.Clone(a.Connections), func(c Connection) bool { return !c.Server.IsMQTT() })
	datamodel.Rows(o, "Client", listOf(clients), a.declareClient)
}

func (a *Agent) declareClient(t datamodel.Table, _ int, c Connection) {
	t.Row(c.Number, func(row *datamodel.Object) {
		status := a.Status(c.Name())
		transport := "TCP/IP"
		if c.Server.Broker.TLS {
			transport = "TLS"
		}
		row.Alias()
		row.Key("Name")
		row.String("Name", "cpe-"+c.Name())
		row.Bool("Enable", true)
		row.String("Status", clientStatus(status))
		row.String("ProtocolVersion", mqttVersion)
		row.String("BrokerAddress", c.Server.Broker.Host)
		row.Uint("BrokerPort", uint32(c.Server.Broker.Port))
		row.String("TransportProtocol", transport)
		row.String("ClientID", status.ClientID)
		row.String("Username", c.Server.Username)
		row.Value("Password", datamodel.Spec{Secret: true}, "")
		row.String("ResponseInformation", status.MQTT.ResponseInformation)
		settings := mqttSettings()
		row.Settings(nil, settings.keepAlive, settings.retryWait, settings.retryMultiplier, maxRetryWait())
		datamodel.Rows(row, "Subscription", listOf([]string{c.Server.Topic}), declareSubscription)
	})
}

// declareSubscription shows agent_topic. The table is for configured topics, and not for those that a broker gives.
func declareSubscription(t datamodel.Table, _ int, topic string) {
	t.Row(1, func(row *datamodel.Object) {
		row.Alias()
		row.FunctionalKey("Topic")
		row.Bool("Enable", true)
		row.String("Topic", topic)
		row.Uint("QoS", mtp.SubscriptionQoS)
	})
}

func clientStatus(status connection.Status) string {
	switch {
	case status.Connected:
		return "Connected"
	case status.Err == nil:
		return "Connecting"
	}
	return "Error_BrokerUnreachable"
}
