package management

import "github.com/stbagent/stbagent/agent/datamodel"

// uspSwitchPath is how a USP controller turns CWMP off. It is stored apart from EnableCWMP, and counts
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

// DeclareForUSP is a datamodel.Part with the switch and the jitter.
func (s *Server) DeclareForUSP(device *datamodel.Object) {
	if !s.hasControllers() || !device.IsFor(datamodel.USP) {
		return
	}
	device.Object("CWMPManagementServer", func(o *datamodel.Object) { o.Settings(nil, uspSwitch(o.Snapshot(""))) })
	// Whoever saw both names of a window could write both in one request, past its checks.
	if !device.IsFor(datamodel.CWMP) {
		device.Object("LocalAgent", func(o *datamodel.Object) { o.Object(s.jitterName(), s.declareUSPJitter) })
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
