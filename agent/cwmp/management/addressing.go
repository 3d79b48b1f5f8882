package management

import (
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
)

// InstanceModePath says how the box names rows to the ACS (TR-069 3.6.1).
const InstanceModePath = serverPath + "InstanceMode"

const instanceAlias = "InstanceAlias"

var (
	instanceMode = datamodel.ChoiceSetting(InstanceModePath, "InstanceNumber", instanceAlias)
	autoCreate   = datamodel.BoolSetting(serverPath+"AutoCreateInstances", false)
)

// Addressing is how the ACS has chosen to use aliases.
type Addressing struct {
	// ByAlias names by its alias each row that a request has not named itself.
	ByAlias bool
	// AutoCreate has SetParameterValues add a row for an unknown alias.
	AutoCreate bool
}

// Addressing returns the choices in force. Device:1.2 has no parameters for them.
func (s *Server) Addressing() Addressing {
	if s.Config.DataModel.Root == objects.Device1 {
		return Addressing{}
	}
	return Addressing{ByAlias: instanceMode.In(s.Model) == instanceAlias, AutoCreate: autoCreate.In(s.Model)}
}
