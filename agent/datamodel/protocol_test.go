package datamodel_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/state"
)

func TestEachProtocolSeesItsOwnNamesAndTheBoxSeesAll(t *testing.T) {
	value := func(o *datamodel.Object) { o.Setting("Value", datamodel.Spec{}, "", nil) }
	model := datamodel.New(state.InMemory(), func(device *datamodel.Object) {
		device.Object("Time", value)
		device.Object("ManagementServer", value)
		if device.IsFor(datamodel.CWMP) {
			device.Object("GatewayInfo", value)
		}
		if device.IsFor(datamodel.USP) {
			device.Object("LocalAgent", value)
		}
	})
	all := []string{"Time", "ManagementServer", "GatewayInfo", "LocalAgent"}
	for view, want := range map[*datamodel.Model][]string{
		model.As(datamodel.Owner):                   all,
		model.For(datamodel.CWMP).As(datamodel.ACS): {"Time", "ManagementServer", "GatewayInfo"},
		model.For(datamodel.USP):                    {"Time", "LocalAgent"},
	} {
		for _, name := range all {
			path := "Device." + name + ".Value"
			_, setErr := view.Set(t.Context(), []datamodel.Request{{Change: datamodel.Change{Path: path, Value: "new"}}})
			_, schemaErr := view.Schema(t.Context(), path)
			for _, err := range []error{view.Get(t.Context(), []string{path}, func(*datamodel.Param) {}), setErr, schemaErr} {
				if (err == nil) != slices.Contains(want, name) {
					t.Errorf("in the view with %v, %s gives %v", want, path, err)
				}
			}
		}
	}
}

// onlyRuns may run commands, and write nothing.
type onlyRuns struct{}

func (onlyRuns) Permit(action datamodel.Action, path string) *datamodel.Error {
	if action == datamodel.Write {
		return &datamodel.Error{Path: path, Reason: datamodel.Denied}
	}
	return nil
}

func TestACommandWritesTheParameterThatCWMPHasInItsPlace(t *testing.T) {
	var written []datamodel.Change
	writer := &datamodel.Writer{Apply: func(_ context.Context, changes []datamodel.Change) error {
		written = append(written, changes...)
		return nil
	}}
	controller := datamodel.New(state.InMemory(), func(device *datamodel.Object) {
		device.TriggerCommand("Reset")
		device.TriggerCommand("Unclaimed")
		device.InputCommand("Connect", datamodel.Definition{Path: "URI"})
		if device.IsFor(datamodel.CWMP) {
			device.Live("Reset", datamodel.Spec{Type: datamodel.Boolean}, "false", writer)
			device.Bool("Unclaimed", false)
			device.Object("Connect", func(o *datamodel.Object) { o.Live("URI", datamodel.Spec{}, "", writer) })
		}
	}).For(datamodel.USP).As(onlyRuns{})
	run := func(path string) error {
		call, err := controller.Prepare(t.Context(), path, datamodel.Arguments{"URI": "rtp://239.0.0.1:5000"})
		if err != nil {
			t.Fatal(err)
		}
		_, err = call.Run(t.Context())
		return err
	}
	if err := errors.Join(run("Device.Reset()"), run("Device.Connect()")); err != nil {
		t.Fatal(err)
	}
	want := []datamodel.Change{{Path: "Device.Reset", Value: "true"}, {Path: "Device.Connect.URI", Value: "rtp://239.0.0.1:5000"}}
	if !slices.Equal(written, want) {
		t.Errorf("written: %v", written)
	}
	if refusal, ok := errors.AsType[*datamodel.Error](run("Device.Unclaimed()")); !ok || refusal.Reason != datamodel.Unavailable {
		t.Errorf("a command that nobody takes gives %v", refusal)
	}
}
