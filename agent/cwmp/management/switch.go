package management

import "github.com/stbagent/stbagent/agent/datamodel"

// uspSwitchPath is all that a USP controller sees of CWMP. It is stored apart from EnableCWMP, and counts
// only while a controller could turn it on again, so firmware without such a one still calls its ACS.
const uspSwitchPath = "Device.CWMPManagementServer.EnableCWMP"

func (s *Server) hasControllers() bool { return s.HasControllers != nil && s.HasControllers() }

// uspSwitch shows EnableCWMP until it is written.
func uspSwitch(stored datamodel.Source) datamodel.Setting[bool] {
	return datamodel.BoolSetting(uspSwitchPath, enableCWMP.In(stored))
}

func (s *Server) isEnabled(stored datamodel.Source) bool {
	if s.hasControllers() && s.ControllerMayWrite(uspSwitchPath) {
		return uspSwitch(stored).In(stored)
	}
	return enableCWMP.In(stored)
}

// DeclareUSPSwitch is a datamodel.Part.
func (s *Server) DeclareUSPSwitch(device *datamodel.Object) {
	if s.hasControllers() && device.IsFor(datamodel.USP) {
		device.Object("CWMPManagementServer", func(o *datamodel.Object) { o.Settings(nil, uspSwitch(o.Snapshot(""))) })
	}
}

// FollowUSPSwitch turns EnableCWMP on as well once a controller has turned CWMP on. It
// forgets the controller's write, so that the ACS can turn CWMP off again.
func (s *Server) FollowUSPSwitch() error {
	if value, _ := s.Model.Stored(uspSwitchPath); value != "true" {
		return nil
	}
	return s.Model.Restore(map[string]*string{uspSwitchPath: nil, enableCWMP.Path: nil})
}
