package acs

import (
	"context"
	"fmt"
	"slices"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// Action is what an Order asks of a box.
type Action string

// The actions.
const (
	Get     Action = "get"
	Set     Action = "set"
	Notify  Action = "notify"
	Reboot  Action = "reboot"
	Upgrade Action = "upgrade"
)

// Parameter is a name with a value.
type Parameter struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Type  string `json:"type"`
}

// Order is one thing to do to one box.
type Order struct {
	// Box is a serial or an Identity's Name.
	Box    string
	Action Action
	// Parameters has names for Get and Notify, and values too for Set.
	Parameters []Parameter
	// Notification is 0 for off, 1 for passive and 2 for active.
	Notification int
	// Image is the file for Upgrade.
	Image string
}

// Do carries an order out in the box's next session, which it asks for if it
// can, and returns the values of a Get. note is told what it is waiting for.
func (s *Server) Do(ctx context.Context, order Order, note func(string)) ([]Parameter, error) {
	b, _, err := s.find(order.Box)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, parameter := range order.Parameters {
		names = append(names, parameter.Name)
	}
	t := newTask(&soap.GetParameterValues{ParameterNames: names})
	var values []Parameter
	switch order.Action {
	case Get:
		t.then = func(response soap.Message) soap.Message {
			for _, value := range response.(*soap.GetParameterValuesResponse).ParameterList {
				values = append(values, Parameter(value))
			}
			return nil
		}
	case Set:
		t.then = s.setAfterReading(b, order.Parameters)
	case Notify:
		request := &soap.SetParameterAttributes{}
		for _, name := range names {
			request.ParameterList = append(request.ParameterList,
				soap.AttributeChange{Name: name, NotificationChange: true, Notification: order.Notification})
		}
		t = newTask(request)
	case Reboot:
		t = newTask(&soap.Reboot{CommandKey: "stblab"})
	case Upgrade:
		return nil, s.upgrade(ctx, b, order.Image, note)
	default:
		return nil, fmt.Errorf("there is no action %q", order.Action)
	}
	if err := s.perform(ctx, b, t, note); err != nil {
		return nil, err
	}
	return values, nil
}

// setAfterReading takes the types from the box, since a strict one refuses a
// number that is sent as a string.
func (s *Server) setAfterReading(b *box, wanted []Parameter) func(soap.Message) soap.Message {
	request := &soap.SetParameterValues{ParameterKey: "stblab"}
	return func(response soap.Message) soap.Message {
		present, isReading := response.(*soap.GetParameterValuesResponse)
		if !isReading {
			s.rememberLogin(b, request.ParameterList)
			return nil
		}
		for _, value := range wanted {
			if i := slices.IndexFunc(present.ParameterList, func(p soap.ParameterValue) bool { return p.Name == value.Name }); i >= 0 {
				value.Type = present.ParameterList[i].Type
			}
			request.ParameterList = append(request.ParameterList, soap.ParameterValue(value))
		}
		return request
	}
}
