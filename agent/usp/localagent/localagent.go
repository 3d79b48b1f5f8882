// Package localagent declares the objects that describe the box as a USP agent:
// Device.LocalAgent. with its controllers, connections and roles, and Device.MQTT.
// The configuration file makes the rows, so no request can add or redirect one.
package localagent

import (
	"strconv"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/usp/connection"
	"github.com/stbagent/stbagent/agent/usp/role"
	"github.com/stbagent/stbagent/internal/usp/mtp"
)

// Agent is what the objects show. It does not change once it is declared.
type Agent struct {
	EndpointID, SoftwareVersion string
	// UpTime is the time since the agent started.
	UpTime func() time.Duration

	// Each list is in the order of its rows' numbers.
	Controllers []Controller
	Connections []Connection
	Roles       []Role

	// Status describes the connection of a Target.
	Status func(name string) connection.Status
	// ExtendController declares what other packages keep in a controller's row.
	ExtendController func(row *datamodel.Object, endpointID string)
}

// Controller is a row of LocalAgent.Controller.
type Controller struct {
	Number uint32
	ID     string
	// Role and Connection are the numbers of rows.
	Role, Connection uint32
	// Topic is where it listens, if its connection is to a broker.
	Topic string
}

// Connection is a row of LocalAgent.MTP and, if it is to a broker, the row of MQTT.Client with the same number.
type Connection struct {
	// Number is the lowest among the controllers that share it.
	Number uint32
	Server mtp.Server
}

// Role is a row of LocalAgent.ControllerTrust.Role.
type Role struct {
	Number uint32
	Name   string
	Rules  *role.Role
}

// Declare is a datamodel.Part.
func (a *Agent) Declare(device *datamodel.Object) {
	device.Object("LocalAgent", func(o *datamodel.Object) {
		o.String("EndpointID", a.EndpointID)
		o.String("SoftwareVersion", a.SoftwareVersion)
		upTime := datamodel.Spec{Type: datamodel.UnsignedInt, Notify: datamodel.NotifyNeverActive}
		o.Value("UpTime", upTime, strconv.FormatInt(int64(a.UpTime()/time.Second), 10))
		o.String("SupportedProtocols", protocolMQTT+","+protocolWebSocket)
		o.String("AdvertisedDeviceSubtypes", "") // The agent does not advertise itself by mDNS.
		datamodel.Rows(o, "MTP", listOf(a.Connections), a.declareMTP)
		datamodel.Rows(o, "Controller", listOf(a.Controllers), a.declareController)
		o.Object("ControllerTrust", func(o *datamodel.Object) { datamodel.Rows(o, "Role", listOf(a.Roles), declareRole) })
	})
	// Permit cannot keep the control group from Device.MQTT., which a port may have declared for its own software.
	if device.Caller() != datamodel.ControlGroup {
		device.Object("MQTT", a.declareMQTT)
	}
}

func listOf[T any](items []T) func() ([]T, error) {
	return func() ([]T, error) { return items, nil }
}

// reference is a row's path as a parameter's value, which has no final dot.
func reference(table string, number uint32) string {
	return table + strconv.FormatUint(uint64(number), 10)
}
