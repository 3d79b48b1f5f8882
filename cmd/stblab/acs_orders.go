package main

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/lab/acs"
)

// orderKey is the ParameterKey or CommandKey of a request that needs no key of its own.
const orderKey = "stblab"

// orderVerbs has a row for each request to a box. formatResponse prints the response.
func orderVerbs() []verb {
	const many = math.MaxInt
	return []verb{
		{"methods", "BOX", 1, 1, "Lists the RPCs that the box has.", always(&soap.GetRPCMethods{})},
		{"names", "BOX [PATH]", 1, 2, "Lists objects and parameters, and marks the writable ones.", order(declareNames)},
		{"get", "BOX PATH...", 2, many, "Reads parameters. A path that ends in a dot reads a subtree.", onPaths(getValues)},
		{"set", "BOX PATH=VALUE...", 2, many, "Writes parameters, all or none.", simple(setValues)},
		{"attributes", "BOX PATH...", 2, many, "Reads notification levels and access lists.", onPaths(getAttributes)},
		{"notify", "BOX PATH...", 2, many, "Sets how the box reports changes to parameters.", order(declareNotify)},
		{"access", "BOX PATH...", 2, many, "Sets who besides the ACS may write parameters.", order(declareAccess)},
		{"add", "BOX TABLE", 2, 2, "Adds a row to a table, and prints its number.", onPaths(addRow)},
		{"delete", "BOX ROW", 2, 2, "Deletes a row.", onPaths(deleteRow)},
		{"schedule-inform", "BOX DELAY", 2, 2, "Has the box open a session after DELAY.", simple(scheduleInform)},
		{"reboot", "BOX", 1, 1, "Reboots the box.", always(&soap.Reboot{CommandKey: orderKey})},
		{"factory-reset", "BOX", 1, 1, "Resets the box to its factory settings.", always(&soap.FactoryReset{})},
		{"upgrade", "BOX IMAGE", 2, 2, "Has the box install IMAGE, a URL or a file, and awaits the outcome.", order(declareUpgrade)},
		{"download", "BOX TYPE FILE", 3, 3, "Has the box fetch a FILE or URL of a TYPE such as '2 Web Content'.", order(declareDownload)},
		{"upload", "BOX FILE", 2, 2, "Has the box send its log or another file to FILE, or to a URL.", order(declareUpload)},
		{"module", "BOX ACTION [FILE|UUID]", 2, 3, "Changes a software module: install FILE, update [FILE] or uninstall UUID.", order(declareModule)},
		{"transfers", "BOX", 1, 1, "Lists the transfers that the box has queued.", always(&soap.GetAllQueuedTransfers{})},
		{"cancel", "BOX KEY", 2, 2, "Cancels the transfers with a command key.", simple(cancelTransfer)},
	}
}

// makeRequest turns the operands after BOX into a request.
type makeRequest func(operands []string) (soap.Message, error)

// order makes a verb from a function that adds its flags. Both may fill in further fields of the order.
func order(declare func(*pflag.FlagSet, *acs.Order) makeRequest) declareVerb {
	return func(flags *pflag.FlagSet) buildRequest {
		order := new(acs.Order)
		build := declare(flags, order)
		return func(operands []string) (acs.Request, error) {
			request, err := build(operands[1:])
			order.Box = operands[0]
			order.Request.Message = request
			return acs.Request{Order: order}, err
		}
	}
}

// simple makes a verb without flags of its own.
func simple(build makeRequest) declareVerb {
	return order(func(*pflag.FlagSet, *acs.Order) makeRequest { return build })
}

func always(request soap.Message) declareVerb {
	return simple(func([]string) (soap.Message, error) { return request, nil })
}

func onPaths(build func(paths []string) soap.Message) declareVerb {
	return simple(func(paths []string) (soap.Message, error) { return build(paths), checkPaths(paths) })
}

func checkPaths(paths []string) error {
	if slices.ContainsFunc(paths, func(path string) bool { return strings.Contains(path, "=") }) {
		return usagef("this command takes paths without values")
	}
	return nil
}

func getValues(paths []string) soap.Message { return &soap.GetParameterValues{ParameterNames: paths} }

func getAttributes(paths []string) soap.Message {
	return &soap.GetParameterAttributes{ParameterNames: paths}
}

func addRow(paths []string) soap.Message {
	return &soap.AddObject{ObjectName: objectPath(paths[0]), ParameterKey: orderKey}
}

func deleteRow(paths []string) soap.Message {
	return &soap.DeleteObject{ObjectName: objectPath(paths[0]), ParameterKey: orderKey}
}

func objectPath(path string) string { return strings.TrimSuffix(path, ".") + "." }

func setValues(assignments []string) (soap.Message, error) {
	request := &soap.SetParameterValues{ParameterKey: orderKey}
	for _, assignment := range assignments {
		name, value, hasValue := strings.Cut(assignment, "=")
		if !hasValue {
			return nil, usagef("expected PATH=VALUE, not %q", assignment)
		}
		request.ParameterList = append(request.ParameterList, soap.ParameterValue{Name: name, Value: value})
	}
	return request, nil
}

func declareNames(flags *pflag.FlagSet, _ *acs.Order) makeRequest {
	nextLevel := flags.Bool("next-level", false, "list only what is directly below PATH")
	return func(path []string) (soap.Message, error) {
		return &soap.GetParameterNames{ParameterPath: strings.Join(path, ""), NextLevel: *nextLevel}, checkPaths(path)
	}
}

// notificationLevels are in the order of their numbers (TR-069 A.3.2.4).
func notificationLevels() []string {
	return []string{"off", "passive", "active", "passive-udp", "passive+passive-udp", "active-udp", "passive+active-udp"}
}

func declareNotify(flags *pflag.FlagSet, _ *acs.Order) makeRequest {
	levels := notificationLevels()
	choices := strings.Join(levels, ", ") + ", or its number from 0 to 6"
	name := flags.String("level", "active", "`LEVEL` is one of "+choices)
	return func(paths []string) (soap.Message, error) {
		for level, known := range levels {
			if *name == known || *name == strconv.Itoa(level) {
				return changeAttributes(paths, soap.AttributeChange{NotificationChange: true, Notification: level})
			}
		}
		return nil, usagef("--level must be one of %s; not %q", choices, *name)
	}
}

func declareAccess(flags *pflag.FlagSet, _ *acs.Order) makeRequest {
	list := flags.StringSlice("list", []string{"Subscriber"}, "the `NAMES`, separated by commas; '' for nobody")
	return func(paths []string) (soap.Message, error) {
		return changeAttributes(paths, soap.AttributeChange{AccessListChange: true, AccessList: *list})
	}
}

func changeAttributes(paths []string, change soap.AttributeChange) (soap.Message, error) {
	request := new(soap.SetParameterAttributes)
	for _, path := range paths {
		change.Name = path
		request.ParameterList = append(request.ParameterList, change)
	}
	return request, checkPaths(paths)
}

func scheduleInform(operands []string) (soap.Message, error) {
	delay, err := parseSeconds(operands[0])
	return &soap.ScheduleInform{DelaySeconds: delay, CommandKey: orderKey}, err
}

// parseSeconds reads a duration that CWMP can carry.
func parseSeconds(text string) (uint32, error) {
	var length time.Duration
	if err := duration(&length).Set(text); err != nil {
		return 0, usagef("%q: %v", text, err)
	}
	if length%time.Second != 0 || length.Seconds() > math.MaxUint32 {
		return 0, usagef("%q is not a whole number of seconds below 2^32", text)
	}
	return uint32(length.Seconds()), nil
}
