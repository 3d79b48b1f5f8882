package usp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/usp/localagent"
	"github.com/stbagent/stbagent/agent/usp/role"
	"github.com/stbagent/stbagent/internal/trust"
	"github.com/stbagent/stbagent/internal/usp/mtp"
	"github.com/stbagent/stbagent/platform"
)

// This file turns the configuration into the rows of Device.LocalAgent.

func (c *Config) rules(roleName string) *role.Role {
	if roleName == role.FullAccess {
		return nil
	}
	return new(c.Roles[roleName]) // The read-only role is not in the map, and so is the zero Role.
}

func (c *Config) roleRows(numbers rowNumbers) (rows []localagent.Role) {
	for _, name := range c.roleNames() {
		rows = append(rows, localagent.Role{Number: numbers.Roles[name], Name: name, Rules: c.rules(name)})
	}
	slices.SortFunc(rows, func(a, b localagent.Role) int { return cmp.Compare(a.Number, b.Number) })
	return rows
}

// addControllers gives local its controllers and their connections. It reads the files for TLS.
func (c *Config) addControllers(local *localagent.Agent, numbers rowNumbers, clock platform.Clock) error {
	inOrder := slices.SortedFunc(slices.Values(c.Controllers), func(a, b Controller) int {
		return cmp.Compare(numbers.Controllers[a.ID], numbers.Controllers[b.ID])
	})
	brokers := map[Server]uint32{}
	for _, controller := range inOrder {
		key := fmt.Sprintf("usp.controllers[%d]", slices.Index(c.Controllers, controller))
		if controller.ID == local.EndpointID {
			return fmt.Errorf("%s.id: this is the box's own endpoint ID", key)
		}
		number := numbers.Controllers[controller.ID]
		controller.AgentTopic = controller.agentTopic() // The default is the same topic when it is written out.
		via, isShared := brokers[controller.Server]
		if !isShared {
			server, err := controller.load(key, local.EndpointID, clock)
			if err != nil {
				return err
			}
			via = number
			local.Connections = append(local.Connections, localagent.Connection{Number: via, Server: server})
		}
		if controller.isMQTT() {
			brokers[controller.Server] = via
		}
		local.Controllers = append(local.Controllers, localagent.Controller{
			Number: number, ID: controller.ID, Role: numbers.Roles[controller.roleName()], Connection: via,
			Topic: strings.ReplaceAll(controller.Topic, idPlaceholder, local.EndpointID),
		})
	}
	return nil
}

// load names the section key in its error.
func (s Server) load(key, endpointID string, clock platform.Clock) (mtp.Server, error) {
	server := mtp.Server{Broker: s.MQTT, WebSocket: s.WebSocket, Username: s.Username, Password: s.Password, Trust: s.Trust}
	if s.Password != "" {
		server.Username = cmp.Or(s.Username, endpointID)
	}
	if s.isMQTT() {
		server.Topic = strings.ReplaceAll(s.agentTopic(), idPlaceholder, endpointID)
	}
	if s.Trust != nil {
		return server, nil
	}
	var err error
	server.Trust, err = trust.Load(trust.Files{Section: key, CA: s.CAFile, Certificate: s.CertFile, Key: s.KeyFile}, trust.Options{Clock: clock})
	return server, err
}
