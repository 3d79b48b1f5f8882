package main

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"github.com/stbagent/stbagent/internal/usp/wire"
	"github.com/stbagent/stbagent/lab/control"
	"github.com/stbagent/stbagent/lab/controller"
)

const uspOrderHelp = `

BOX is an endpoint ID, or the serial in an os:: or ops:: ID. If the box is not
connected, the command waits for it. The exit status is 1 if any part of the request fails.`

type (
	buildUSPRequest = func(operands []string) (controller.Request, error)
	// makeUSPMessage turns the operands after BOX into a request.
	makeUSPMessage = func(operands []string) (wire.Body, error)
)

func uspOperator() operator[controller.Request, controller.Answer] {
	const many = math.MaxInt
	return operator[controller.Request, controller.Answer]{
		server: control.Server{Command: "usp", Title: "controller"}, boxHelp: uspOrderHelp, format: formatUSPAnswer,
		canCarry: utf8.ValidString, cannotCarry: "USP cannot carry text that is not UTF-8",
		verbs: []verbOf[controller.Request]{
			{"list", "", 0, 0, "Lists the boxes that have been heard.", declareUSPList},
			{"notifications", "[BOX]", 0, 1, "Lists the newest notifications, oldest first.", declareNotifications},
			{"get", "BOX PATH...", 2, many, "Reads parameters. A path may hold searches.", uspOrder(declareUSPGet)},
			{"instances", "BOX TABLE...", 2, many, "Lists rows, with their unique keys.", uspOrder(declareInstances)},
			{"supported", "BOX PATH...", 2, many, "Describes objects, parameters, commands and events.", uspOrder(declareSupported)},
			{"set", "BOX PATH=VALUE...", 2, many, "Writes parameters, all or none.", uspOrder(declareUSPSet)},
			{"add", "BOX TABLE [NAME=VALUE...]", 2, many, "Adds a row to a table, and prints its path.", uspOrder(declareUSPAdd)},
			{"delete", "BOX ROW...", 2, many, "Deletes rows, all or none.", uspOrder(declareUSPDelete)},
			{"operate", "BOX COMMAND [NAME=VALUE...]", 2, many, "Runs a command, such as 'Device.Reboot()'.", uspOrder(declareOperate)},
			{"subscribe", "BOX KIND PATH...", 3, many, "Adds a subscription, and prints its path.", uspOrder(declareSubscribe)},
		},
	}
}

func declareUSPList(*pflag.FlagSet) buildUSPRequest {
	return func([]string) (controller.Request, error) { return controller.Request{}, nil }
}

func declareNotifications(flags *pflag.FlagSet) buildUSPRequest {
	newest := declareNewest(flags, "notifications")
	return func(operands []string) (controller.Request, error) {
		since, limit, err := newest()
		return controller.Request{Notifications: &controller.Query{Box: strings.Join(operands, ""), Since: since, Limit: limit}}, err
	}
}

// uspOrder makes a verb for a box from a function that adds its flags.
func uspOrder(declare func(*pflag.FlagSet) makeUSPMessage) func(*pflag.FlagSet) buildUSPRequest {
	return func(flags *pflag.FlagSet) buildUSPRequest {
		makeMessage := declare(flags)
		topic := flags.String("agent-topic", "", "reach a box that has not been heard at the broker's `TOPIC`; BOX is then its endpoint ID")
		return func(operands []string) (controller.Request, error) {
			if operands[0] == "" {
				return controller.Request{}, usagef("BOX is empty")
			}
			body, err := makeMessage(operands[1:])
			if err != nil {
				return controller.Request{}, usageError{err}
			}
			return controller.Request{Order: &controller.Order{Box: operands[0], Topic: *topic, Request: controller.Message{Body: body}}}, nil
		}
	}
}

func declareUSPGet(flags *pflag.FlagSet) makeUSPMessage {
	var depth int
	flags.Var(number(&depth), "depth", "read `N` levels of objects (default all)")
	return func(paths []string) (wire.Body, error) {
		if depth < 0 || depth > math.MaxInt32 {
			return nil, usagef("--depth must be from 0 to %d", math.MaxInt32)
		}
		return &wire.Get{Paths: paths, MaxDepth: uint32(depth)}, nil
	}
}

func declareInstances(flags *pflag.FlagSet) makeUSPMessage {
	firstLevel := flags.Bool("first-level", false, "leave out the rows of tables within the rows")
	return func(paths []string) (wire.Body, error) {
		return &wire.GetInstances{Paths: paths, FirstLevelOnly: *firstLevel}, nil
	}
}

func declareSupported(flags *pflag.FlagSet) makeUSPMessage {
	firstLevel := flags.Bool("first-level", false, "only name the objects below")
	return func(paths []string) (wire.Body, error) {
		return &wire.GetSupportedDM{Paths: paths, FirstLevelOnly: *firstLevel, ReturnCommands: true, ReturnEvents: true, ReturnParams: true}, nil
	}
}

func declareUSPSet(*pflag.FlagSet) makeUSPMessage {
	return func(assignments []string) (wire.Body, error) { return controller.NewSet(assignments) }
}

func declareUSPAdd(*pflag.FlagSet) makeUSPMessage {
	return func(operands []string) (wire.Body, error) { return controller.NewAdd(operands[0], operands[1:]) }
}

func declareUSPDelete(*pflag.FlagSet) makeUSPMessage {
	return func(paths []string) (wire.Body, error) { return &wire.Delete{Paths: paths}, nil }
}

func declareOperate(flags *pflag.FlagSet) makeUSPMessage {
	key := flags.String("key", orderKey, "the command `KEY`, which comes back in notifications")
	return func(operands []string) (wire.Body, error) {
		return controller.NewOperate(operands[0], *key, operands[1:])
	}
}

func declareSubscribe(flags *pflag.FlagSet) makeUSPMessage {
	id := flags.String("id", "", "the subscription's `ID` (default chosen by the box)")
	persistent := flags.Bool("persistent", false, "keep it through a reboot, as Boot! needs")
	retry := flags.Bool("retry", false, "have the box repeat each notification until it is answered")
	return func(operands []string) (wire.Body, error) {
		kinds := []string{"ValueChange", "ObjectCreation", "ObjectDeletion", "OperationComplete", "Event"}
		if !slices.Contains(kinds, operands[0]) {
			return nil, usagef("KIND must be one of %s", strings.Join(kinds, ", "))
		}
		values := controller.Subscription(operands[0], strings.Join(operands[1:], ","))
		values = append(values, "Persistent="+strconv.FormatBool(*persistent), "NotifRetry="+strconv.FormatBool(*retry))
		if *id != "" {
			values = append(values, "ID="+*id)
		}
		return controller.NewAdd(controller.SubscriptionTable, values)
	}
}
