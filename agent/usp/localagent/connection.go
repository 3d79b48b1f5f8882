package localagent

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/usp/connection"
	"github.com/stbagent/stbagent/agent/usp/role"
	"github.com/stbagent/stbagent/jitter"
)

const (
	protocolMQTT      = "MQTT"
	protocolWebSocket = "WebSocket"
)

// Name is that of the connection's Target.
func (c Connection) Name() string { return strconv.FormatUint(uint64(c.Number), 10) }

func (c Connection) protocol() string {
	if c.Server.IsMQTT() {
		return protocolMQTT
	}
	return protocolWebSocket
}

func (a *Agent) declareMTP(t datamodel.Table, _ int, c Connection) {
	t.Row(c.Number, func(row *datamodel.Object) {
		status := a.Status(c.Name())
		state := "Down"
		if status.Connected {
			state = "Up"
		}
		row.Alias()
		row.Bool("Enable", true)
		row.String("Status", state)
		row.String("Protocol", c.protocol())
		if row.IsSchema() || c.Server.IsMQTT() {
			row.Object("MQTT", func(o *datamodel.Object) {
				o.Reference("Reference", reference(role.ClientTable, c.Number))
				o.String("ResponseTopicConfigured", c.Server.Topic)
				o.String("ResponseTopicDiscovered", status.MQTT.ResponseInformation)
				o.Uint("PublishQoS", uint32(c.Server.QoS))
			})
		}
	})
}

// timing is the settings that time a connection, which each protocol names in its own way.
type timing struct {
	keepAlive, retryWait datamodel.Setting[time.Duration]
	retryMultiplier      datamodel.Setting[int64]
}

func webSocketSettings() timing {
	return newTiming("KeepAliveInterval", 1, "SessionRetryMinimumWaitInterval", "SessionRetryIntervalMultiplier")
}

func mqttSettings() timing {
	return newTiming("KeepAliveTime", 0, "ConnectRetryTime", "ConnectRetryIntervalMultiplier")
}

func maxRetryWait() datamodel.Setting[time.Duration] {
	return seconds("ConnectRetryMaxInterval", 1, 30720*time.Second)
}

func newTiming(keepAlive string, leastKeepAlive int64, retryWait, retryMultiplier string) timing {
	retry := jitter.DefaultRetry()
	return timing{
		keepAlive:       seconds(keepAlive, leastKeepAlive, time.Minute),
		retryWait:       seconds(retryWait, 1, retry.MinimumWait),
		retryMultiplier: datamodel.NumberSetting(retryMultiplier, datamodel.Between(1000, math.MaxUint16), int64(retry.Multiplier)),
	}
}

// seconds ends at 18 hours even where the standard goes on, so that no setting keeps a box away for years.
func seconds(name string, least int64, factory time.Duration) datamodel.Setting[time.Duration] {
	return datamodel.DurationSetting(name, datamodel.Between(least, math.MaxUint16), time.Second, factory)
}

// Targets returns the connections to keep, timed by the settings that model has.
func (a *Agent) Targets(model *datamodel.Model) []connection.Target {
	targets := make([]connection.Target, len(a.Connections))
	for i, c := range a.Connections {
		targets[i] = c.target(model)
		targets[i].ReadOnly = !slices.ContainsFunc(a.Controllers, func(controller Controller) bool {
			return controller.Connection == c.Number && a.RulesOf(controller).MayWrite()
		})
		for _, controller := range a.Controllers {
			if controller.Connection == c.Number {
				targets[i].Controllers = append(targets[i].Controllers, connection.Controller{ID: controller.ID, Topic: controller.Topic})
			}
		}
	}
	return targets
}

func (c Connection) target(model *datamodel.Model) connection.Target {
	target := connection.Target{Name: c.Name(), Server: c.Server}
	settings := webSocketSettings()
	stored := model.Snapshot(datamodel.RowPath(role.ControllerTable, c.Number) + "MTP.1.WebSocket.")
	if c.Server.IsMQTT() {
		settings = mqttSettings()
		stored = model.Snapshot(datamodel.RowPath(role.ClientTable, c.Number))
		target.MaxRetryWait = maxRetryWait().In(stored)
	}
	target.Server.KeepAlive = settings.keepAlive.In(stored)
	target.Retry = jitter.Retry{MinimumWait: settings.retryWait.In(stored), Multiplier: uint32(settings.retryMultiplier.In(stored))}
	return target
}
