//go:build interop && !omit_usp && !omit_simulator && !omit_bulkdata

package e2e

import "strings"

// statedDifference is where the standard lets the agents differ, or where obuspa 11.0.4 departs from it.
type statedDifference struct {
	why string
	// ours and theirs are the statements that only this agent makes, and only obuspa.
	ours, theirs []string
}

func differ(why, ours, theirs string) statedDifference {
	lines := func(text string) []string { return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' }) }
	return statedDifference{why, lines(ours), lines(theirs)}
}

// fromTheFile takes a table and those of its parameters that no request can change in this agent.
func fromTheFile(table, params string) statedDifference {
	d := differ("The file chooses servers and roles. GetSupportedDM gives the access of the agent's own supported data model, which may be less than TR-181's.",
		table+" is read-only, table=true", table+" is add-delete, table=true")
	for name := range strings.FieldsSeq(params) {
		d.ours = append(d.ours, table+name+" writable=false")
		d.theirs = append(d.theirs, table+name+" writable=true")
	}
	return d
}

// statedDifferences is by the name of a step. Requirements are those of TR-369 1.4.1.
func statedDifferences() map[string][]statedDifference {
	const (
		roleRow   = "Device.LocalAgent.ControllerTrust.Role.{i}."
		mtpRow    = controllerRow + "MTP.1."
		listed    = subscriptions + `[ReferenceList~="Device.LocalAgent.Periodic!"].ID`
		unmatched = profiles + `[Alias=="none"].Parameter.`
		anyCode   = "R-SET.1, R-ADD.1 and R-DEL.1 ask for an Error, whose code may be any of the message's own. Both name the cause in param_errs."
		writeOnce = "R-KEY.1 and writeOnceReadOnly ask for a refusal, and give it no code. 7013 is for a parameter that cannot be written."
		offender  = "param_errs is optional. This agent names the entry that failed."
	)
	return map[string][]statedDifference{
		"versions": {differ("obuspa speaks USP up to 1.3.", "speaks 1.4", "")},
		"the supported model": {
			differ("The argument Reason is not in Device:2.16.", "", "Device.Boot! has Reason"),
			differ("In Device:2.16 these commands have no arguments.",
				"Device.Reboot() async=false in [] out []\nDevice.FactoryReset() async=false in [] out []",
				"Device.Reboot() async=false in [Cause Reason] out []\nDevice.FactoryReset() async=false in [Cause Reason] out []"),
			fromTheFile(controllerTable+"{i}.", "AssignedRole Enable EndpointID"),
			fromTheFile(controllerTable+"{i}.MTP.{i}.", "Enable Protocol MQTT.Reference MQTT.Topic WebSocket.EnableEncryption WebSocket.Host WebSocket.Path WebSocket.Port"),
			fromTheFile(roleRow, "Enable Name"),
			fromTheFile(roleRow+"Permission.{i}.", "CommandEvent Enable InstantiatedObj Obj Order Param Targets"),
			fromTheFile("Device.LocalAgent.MTP.{i}.", "Enable Protocol MQTT.PublishQoS MQTT.Reference MQTT.ResponseTopicConfigured"),
			fromTheFile("Device.MQTT.Client.{i}.", "BrokerAddress BrokerPort ClientID Enable Name Password ProtocolVersion TransportProtocol Username"),
			fromTheFile("Device.MQTT.Client.{i}.Subscription.{i}.", "Enable QoS Topic"),
			differ("TR-181 makes Topic a key of that table.", "Device.MQTT.Client.{i}.Subscription.{i}. has the key [Topic]", ""),
		},
		"one parameter, command and event of it": {fromTheFile(controllerTable+"{i}.", "")},
		"a request for USP services":             {differ("R-MSG.1 asks for an Error. 7001 is for a message that is not supported.", "Error 7001", "Error 7002")},
		"get a controller": {
			differ("In TR-181 a role is inherited from the authority that signed the controller's certificate, and ws:// has none.",
				controllerRow+"InheritedRole=", controllerRow+"InheritedRole=Device.LocalAgent.ControllerTrust.Role.1"),
			differ("TR-181 gives the interval no default.", mtpRow+"WebSocket.KeepAliveInterval=60", mtpRow+"WebSocket.KeepAliveInterval=30"),
			differ("In TR-181, Protocol says which of a row's objects MQTT and WebSocket exists.", "", mtpRow+"MQTT.Reference=\n"+mtpRow+"MQTT.Topic="),
		},
		"get a row with its defaults": {
			differ("The list has the same items.", profiles+"1.HTTP.MethodsSupported=POST,PUT", profiles+"1.HTTP.MethodsSupported=PUT, POST"),
			differ("TR-181's default is ObjectHierarchy.", profiles+"1.JSONEncoding.ReportFormat=ObjectHierarchy", profiles+"1.JSONEncoding.ReportFormat=NameValuePair"),
		},
		"search in a list":      {differ("obuspa lacks the operator ~= of TR-369's search expressions.", listed+": ok\n"+subscriptions+"2.ID=periodic", listed+": 7008")},
		"instances of no table": {differ("7018 is GetInstances's code for an object that is no table.", profiles+"1.HTTP.: 7018", profiles+"1.HTTP.: ok")},
		"set a secret": {differ("updated_params has the value after the update, and a secured parameter reads as empty without a secured role.",
			"set "+profiles+"1.HTTP.Password=", "set "+profiles+"1.HTTP.Password=secret")},
		"set a read-only value": {differ(anyCode, "Error 7021", "Error 7004")},
		"set all or nothing":    {differ(anyCode, "Error 7021", "Error 7004")},
		"add all or nothing":    {differ(anyCode, "Error 7011", "Error 7004")},
		"delete all or nothing": {differ(anyCode, "Error 7026", "Error 7004")},
		"set a missing row":     {differ(offender, "7016 for "+profiles+"99.", "")},
		"set an unknown object": {differ(offender, "7026 for Device.Nothing.", "")},
		"change a key": {
			differ(writeOnce, "7013 for "+profiles+"1.Alias", "7004 for "+profiles+"1.Alias"),
			differ(writeOnce, "7013 for "+subscriptions+"1.ID", "7004 for "+subscriptions+"1.ID"),
		},
		"change a value that is written once": {differ(writeOnce, "7013 for "+subscriptions+"1.ReferenceList", "7004 for "+subscriptions+"1.ReferenceList")},
		"an asynchronous command": {differ("req_obj_path is an Object Instance Path, which ends in a dot, as in TR-369's example.",
			`request "Device.LocalAgent.Request.1.", outputs []`, `request "Device.LocalAgent.Request.1", outputs []`)},
		"add without a match":   {differ("By R-MSG.4a a search without a match is an empty success.", unmatched+": ok", "Error 7004\n7004 for "+unmatched)},
		"delete what is no row": {differ("7018 is among Delete's codes, and 7019 is not.", infoObject+": 7018", infoObject+": 7019")},
		"delete a row with rows": {differ("affected_paths has the instances that were deleted. TR-369 does not say whether those inside a row count.",
			"deleted "+profiles+"2.Parameter.1.", "")},
	}
}
