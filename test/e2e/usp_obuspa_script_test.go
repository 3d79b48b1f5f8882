//go:build interop && !omit_usp && !omit_simulator && !omit_bulkdata

package e2e

import (
	"slices"
	"strings"

	"github.com/stbagent/stbagent/internal/usp/wire"
)

const (
	infoObject      = "Device.DeviceInfo."
	controllerTable = "Device.LocalAgent.Controller."
	controllerRow   = controllerTable + "1."
	bootTable       = controllerRow + "BootParameter."
	subscriptions   = "Device.LocalAgent.Subscription."
	profiles        = "Device.BulkData.Profile."
)

func getOf(paths ...string) *wire.Get { return &wire.Get{Paths: paths} }

func describeAll(paths ...string) *wire.GetSupportedDM {
	return &wire.GetSupportedDM{Paths: paths, ReturnCommands: true, ReturnEvents: true, ReturnParams: true, ReturnUniqueKeySets: true}
}

// entryOf takes settings as NAME=VALUE, each required unless its name ends in a question mark.
func entryOf(path string, settings ...string) wire.ObjectSettings {
	entry := wire.ObjectSettings{Path: path}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		name, optional := strings.CutSuffix(name, "?")
		entry.Settings = append(entry.Settings, wire.Setting{Param: name, Value: value, Required: !optional})
	}
	return entry
}

func setWhole(entries ...wire.ObjectSettings) *wire.Set { return &wire.Set{Objects: entries} }

func setPartly(entries ...wire.ObjectSettings) *wire.Set {
	return &wire.Set{AllowPartial: true, Objects: entries}
}

func addWhole(entries ...wire.ObjectSettings) *wire.Add { return &wire.Add{Objects: entries} }

func addPartly(entries ...wire.ObjectSettings) *wire.Add {
	return &wire.Add{AllowPartial: true, Objects: entries}
}

func deleteWhole(paths ...string) *wire.Delete { return &wire.Delete{Paths: paths} }

func deletePartly(paths ...string) *wire.Delete {
	return &wire.Delete{AllowPartial: true, Paths: paths}
}

func subscriptionOf(id, kind, references string, more ...string) wire.ObjectSettings {
	return entryOf(subscriptions, append(more, "Enable=true", "ID="+id, "Alias="+id, "NotifType="+kind, "ReferenceList="+references)...)
}

func operateOf(command string, inputs ...wire.Param) *wire.Operate {
	return &wire.Operate{Command: command, CommandKey: "key", SendResp: true, InputArgs: inputs}
}

// comparedScript runs in order, since each part works on the rows of those before
// it. It neither reboots nor resets, and enables no bulk data profile.
func comparedScript() []comparedStep {
	return slices.Concat(describingSteps(), addingSteps(), readingSteps(), settingSteps(), notifyingSteps(), failedAddSteps(), deletingSteps())
}

func describingSteps() []comparedStep {
	return []comparedStep{
		{name: "versions", request: &wire.GetSupportedProtocol{ControllerVersions: "1.0,1.3,1.4"}},
		{name: "the supported model", request: describeAll("Device.")},
		{name: "its objects alone", request: &wire.GetSupportedDM{Paths: []string{profiles}}},
		{name: "its first level", request: &wire.GetSupportedDM{Paths: []string{profiles + "{i}."}, FirstLevelOnly: true, ReturnParams: true, ReturnUniqueKeySets: true}},
		{name: "one parameter, command and event of it", request: describeAll(infoObject+"SerialNumber", controllerTable+"{i}.SendOnBoardRequest()", "Device.LocalAgent.Periodic!")},
		{name: "what it lacks", request: describeAll("Device.Nothing.", infoObject+"Nothing", "Device.ManagementServer.")},
		{name: "a request for USP services", request: &wire.Register{}},
	}
}

func addingSteps() []comparedStep {
	return []comparedStep{
		{name: "an empty table", request: getOf(profiles, profiles+"*.", profiles+"*.Name")},
		{name: "add a row", request: addWhole(entryOf(profiles, "Alias=one", "Name=first", "ReportingInterval=600"))},
		{name: "add two rows", request: addWhole(
			entryOf(profiles, "Alias=two", "Name=second", "ReportingInterval=1200"), entryOf(profiles, "Alias=three", "Name=a \"third\"", "ReportingInterval=1800"))},
		{name: "add by key", request: addWhole(entryOf(profiles+`[Alias=="one"].Parameter.`, "Name=up", "Reference="+infoObject+"UpTime"))},
		{name: "add by search", request: addWhole(entryOf(profiles+"[ReportingInterval>600].Parameter.", "Name=serial", "Reference="+infoObject+"SerialNumber"))},
		{name: "add with a key left out", request: addWhole(entryOf(bootTable, "Enable=true", "ParameterName="+infoObject+"SerialNumber"))},
		{name: "add with optional failures", request: addWhole(entryOf(profiles, "Alias=four", "Name=fourth", "ReportingInterval=2400", "Enable?=perhaps", "Nothing?=1"))},
		{name: "add a subscription", request: addWhole(subscriptionOf("name", "ValueChange", profiles+"*.Name", "NotifRetry=true"), subscriptionOf("periodic", "Event", "Device.LocalAgent.Periodic!"))},
	}
}

func readingSteps() []comparedStep {
	return []comparedStep{
		{name: "get parameters", request: getOf(infoObject+"SerialNumber", "Device.LocalAgent.EndpointID")},
		{name: "get an object", request: getOf(infoObject)},
		{name: "get a controller", request: getOf(controllerRow)},
		{name: "get a row with its defaults", request: getOf(profiles + "1.")},
		{name: "get a subscription", request: getOf(subscriptions + "1.")},
		{name: "get one level", request: &wire.Get{Paths: []string{controllerRow + "MTP.1."}, MaxDepth: 1}},
		{name: "get one level of a table", request: &wire.Get{Paths: []string{bootTable, profiles + "2.Parameter."}, MaxDepth: 1}},
		{name: "get by wildcards", request: getOf(profiles+"*.Alias", profiles+"*.Parameter.*.Reference")},
		{name: "get by key", request: getOf(profiles+`[Alias=="two"].Name`, subscriptions+`[ID=="name"&&Recipient=="Device.LocalAgent.Controller.1"].NotifType`)},
		{name: "search by number", request: getOf(
			profiles+"[ReportingInterval==0600].Alias", profiles+"[ReportingInterval!=600].Alias", profiles+"[ReportingInterval<1200].Alias",
			profiles+"[ReportingInterval<=1200].Alias", profiles+"[ReportingInterval>=1200&&ReportingInterval<2400].Alias")},
		{name: "search by boolean", request: getOf(subscriptions+"[NotifRetry==true].ID", subscriptions+"[NotifRetry==0].ID")},
		{name: "search by time", request: getOf(subscriptions + "[CreationDate>2001-01-01T00:00:00Z].ID")},
		{name: "search with escapes and spaces", request: getOf(profiles+`[Name=="a %22third%22"].Alias`, profiles+`[Alias == "one"].Name`)},
		{name: "search in a list", request: getOf(subscriptions + `[ReferenceList~="Device.LocalAgent.Periodic!"].ID`)},
		{name: "search in a child object", request: getOf(controllerRow + `MTP.[WebSocket.Host=="127.0.0.1"].Protocol`)},
		{name: "search at two levels", request: getOf(profiles + `[Enable==false].Parameter.[Name=="serial"].Reference`)},
		{name: "search without a match", request: getOf(profiles+`[Alias=="none"].`, profiles+`[Alias=="none"].Name`)},
		{name: "follow a reference", request: getOf(subscriptions+"1.Recipient+.EndpointID", subscriptions+`[Recipient+.Enable==true].ID`)},
		{name: "get what is not there", request: getOf("Device.Nothing.", infoObject+"Nothing", infoObject+"SerialNumber", profiles+"99.", profiles+"99.Name", profiles+"*.Nothing", "Device.ManagementServer.URL")},
		{name: "search by what is not there", request: getOf(profiles + "[Nothing==1].Name")},
		{name: "search with bad syntax", request: getOf(profiles+`[Alias=="one".Name`, profiles+`[Alias].Name`, profiles+`[Alias>"a"].Name`)},
		{name: "get a command", request: getOf(controllerRow + "SendOnBoardRequest()")},
		{name: "instances", request: &wire.GetInstances{Paths: []string{profiles, subscriptions, controllerTable}}},
		{name: "instances of the first level", request: &wire.GetInstances{Paths: []string{profiles, profiles + "*.Parameter."}, FirstLevelOnly: true}},
		{name: "instances of a row", request: &wire.GetInstances{Paths: []string{profiles + "1."}}},
		{name: "instances of no table", request: &wire.GetInstances{Paths: []string{profiles + "1.HTTP.", "Device.Nothing.", profiles + "4.Parameter."}}},
	}
}

func settingSteps() []comparedStep {
	intervals := getOf(profiles + "*.ReportingInterval")
	first := profiles + "1."
	return []comparedStep{
		{name: "set", request: setWhole(entryOf(first, "ReportingInterval=700", "NumberOfRetainedFailedReports=1"), entryOf(controllerRow, "ProvisioningCode=gold"))},
		{name: "set by search", request: setWhole(entryOf(profiles+"[ReportingInterval>1200].", "ReportingInterval=3000"))},
		{name: "set without a match", request: setWhole(entryOf(profiles+`[Alias=="none"].`, "ReportingInterval=1"))},
		{name: "set through a reference", request: setWhole(entryOf(subscriptions+"1.Recipient+.", "ProvisioningCode=silver"))},
		{name: "set a secret", request: setWhole(entryOf(first+"HTTP.", "Username=box", "Password=secret"))},
		{name: "get a secret", request: getOf(first+"HTTP.Username", first+"HTTP.Password")},
		{name: "set with optional failures", request: setWhole(entryOf(first, "ReportingInterval=800", "Enable?=perhaps", "Nothing?=1", "ParameterNumberOfEntries?=5", "EncodingType?=Morse"))},
		{name: "set a read-only value", request: setWhole(entryOf(infoObject, "SerialNumber=1"))},
		{name: "set all or nothing", request: setWhole(entryOf(first, "ReportingInterval=900"), entryOf(profiles+"2.", "ReportingInterval=soon"))},
		{name: "nothing was set", request: intervals},
		{name: "set in part", request: setPartly(entryOf(first, "ReportingInterval=1000"), entryOf(profiles+"2.", "ReportingInterval=1300", "EncodingType=Morse"))},
		{name: "a part was set", request: intervals},
		{name: "set a missing row in part", request: setPartly(entryOf(profiles+"99.", "ReportingInterval=1000"), entryOf("Device.Nothing.", "Name=x"))},
		{name: "set a missing row", request: setWhole(entryOf(profiles+"99.", "ReportingInterval=1000"))},
		{name: "set an unknown object", request: setWhole(entryOf("Device.Nothing.", "Name=x"))},
		{name: "change a key", request: setPartly(entryOf(first, "Alias=other"), entryOf(subscriptions+"1.", "ID=other"))},
		{name: "change a value that is written once", request: setPartly(entryOf(subscriptions+"1.", "ReferenceList="+infoObject))},
		{name: "the keys after that", request: getOf(first+"Alias", subscriptions+"1.ID", subscriptions+"1.ReferenceList")},
	}
}

func notifyingSteps() []comparedStep {
	return []comparedStep{
		{name: "a value changes", request: setWhole(entryOf(profiles+"2.", "Name=renamed")), notifies: []string{"name"}},
		{name: "subscribe to rows and commands", request: addWhole(
			subscriptionOf("created", "ObjectCreation", bootTable), subscriptionOf("deleted", "ObjectDeletion", bootTable+"*."),
			subscriptionOf("complete", "OperationComplete", "Device.ScheduleTimer()"))},
		{name: "a row comes", request: addWhole(entryOf(bootTable, "Alias=up", "ParameterName="+infoObject+"UpTime")), notifies: []string{"created"}},
		{name: "a row goes", request: deleteWhole(bootTable + `[Alias=="up"].`), notifies: []string{"deleted"}},
		{name: "an asynchronous command", request: operateOf("Device.ScheduleTimer()", wire.Param{Name: "DelaySeconds", Value: "1"}), notifies: []string{"complete"}},
		{name: "its request has gone", request: getOf("Device.LocalAgent.Request.", "Device.LocalAgent.RequestNumberOfEntries")},
		{name: "a mandatory input is missing", request: operateOf("Device.ScheduleTimer()")},
		{name: "an unknown command", request: operateOf("Device.Nothing()")},
		{name: "a command without a match", request: operateOf(controllerTable + `[EndpointID=="self::none"].SendOnBoardRequest()`)},
		{name: "a synchronous command", request: operateOf(controllerTable+"*.SendOnBoardRequest()", wire.Param{Name: "Unknown", Value: "1"}), notifies: []string{""}},
		{name: "a periodic event", request: setWhole(entryOf(controllerRow, "PeriodicNotifInterval=5")), notifies: []string{"periodic"}},
		{name: "unsubscribe", request: deleteWhole(subscriptions + "*.")},
	}
}

func deletingSteps() []comparedStep {
	aliases := getOf(profiles + "*.Alias")
	return []comparedStep{
		{name: "delete all or nothing", request: deleteWhole(profiles+"1.", "Device.Nothing.1.")},
		{name: "nothing was deleted", request: aliases},
		{name: "delete in part", request: deletePartly(profiles+"4.", "Device.Nothing.1.")},
		{name: "delete what is no row", request: deletePartly(infoObject)},
		{name: "delete a missing row", request: deleteWhole(profiles+"99.", profiles+`[Alias=="none"].`)},
		{name: "delete a row with rows", request: deleteWhole(profiles + `[Alias=="two"].`)},
		{name: "what is left", request: aliases},
	}
}

// failedAddSteps come after all other Adds, since an agent may spend an instance number on a row that it does not keep.
func failedAddSteps() []comparedStep {
	return []comparedStep{
		{name: "add to what is no table", request: addPartly(entryOf(infoObject), entryOf("Device.Nothing."), entryOf(profiles+"99.Parameter."))},
		{name: "add to a read-only table", request: addPartly(entryOf("Device.LocalAgent.Request."))},
		{name: "add without a match", request: addWhole(entryOf(profiles + `[Alias=="none"].Parameter.`))},
		{name: "add in part", request: addPartly(entryOf(profiles+"1.Parameter.", "Name=more"), entryOf(bootTable, "Enable=perhaps"))},
		{name: "add a duplicate key", request: addPartly(entryOf(profiles, "Alias=one"))},
		{name: "add all or nothing", request: addWhole(entryOf(profiles, "Alias=five"), entryOf(bootTable, "Enable=perhaps"))},
		{name: "nothing was added", request: getOf(profiles+"*.Alias", bootTable+"*.Alias")},
	}
}
