package conformance_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/test/conformance"
)

const toyUSPStandard = `<document spec="urn:example:toy-usp"><model name="Device:9">
 <object name="Device." access="readOnly">
  <command name="Ping()" async="true">
   <input>
    <parameter name="Host" mandatory="true"><syntax><string/></syntax></parameter>
    <parameter name="Count"><syntax><unsignedInt><range maxInclusive="9"/></unsignedInt><default type="parameter" value="3"/></syntax></parameter>
   </input>
   <output><object name="Hop.{i}."><parameter name="Time"><syntax><unsignedInt/></syntax></parameter></object></output>
  </command>
  <event name="Boot!"><parameter name="Cause"><syntax><string><enumeration value="Power"/></string></syntax></parameter></event>
 </object>
 <profile name="Ping:1"><object ref="Device." requirement="present">
  <command ref="Ping()"><output><object ref="Hop.{i}."><parameter ref="Time"/></object></output></command><event ref="Boot!"/>
 </object></profile>
</model></document>`

// toyOperations declares what toyUSPStandard defines, as change leaves it.
func toyOperations(t *testing.T, change func(*datamodel.Command, *datamodel.Event)) (*conformance.Standard, *datamodel.Model) {
	t.Helper()
	standard, err := conformance.Read(strings.NewReader(toyUSPStandard))
	if err != nil {
		t.Fatal(err)
	}
	ping := datamodel.Command{
		Async: true,
		Inputs: []datamodel.Definition{
			{Path: "Host", Mandatory: true},
			{Path: "Count", Spec: spec{Type: datamodel.UnsignedInt, Range: &datamodel.Range{Max: 9}}, Default: "3"},
		},
		Outputs: []datamodel.Definition{{Path: "Hop.{i}.Time", Spec: spec{Type: datamodel.UnsignedInt}}},
	}
	boot := datamodel.Event{Arguments: []datamodel.Definition{{Path: "Cause"}, {Path: "X_00AB12_More"}}}
	change(&ping, &boot)
	return standard, datamodel.New(state.InMemory(), func(o *object) {
		if o.IsFor(datamodel.CWMP) {
			o.String("NotInThisStandard", "")
		}
		o.Command("Ping", ping)
		o.Event("Boot", boot)
	})
}

func TestCheckOfCommandsAndEvents(t *testing.T) {
	type command = datamodel.Command
	type event = datamodel.Event
	for want, change := range map[string]func(*command, *event){
		"":                               func(*command, *event) {},
		"async is false":                 func(c *command, _ *event) { c.Async = false },
		"lacks the mandatory input Host": func(c *command, _ *event) { c.Inputs = c.Inputs[1:] },
		"Host is optional":               func(c *command, _ *event) { c.Inputs[0].Mandatory = false },
		"Count is mandatory":             func(c *command, _ *event) { c.Inputs[1].Mandatory = true },
		`Count has the default "4"`:      func(c *command, _ *event) { c.Inputs[1].Default = "4" },
		`Count accepts "10"`:             func(c *command, _ *event) { c.Inputs[1].Range = nil },
		"Time has type string":           func(c *command, _ *event) { c.Outputs[0].Type = datamodel.String },
		"the output Time is not in":      func(c *command, _ *event) { c.Outputs[0].Path = "Time" },
		`Cause lists the value "Luck"`:   func(_ *command, e *event) { e.Arguments[0].Enum = []string{"Luck"} },
	} {
		standard, model := toyOperations(t, change)
		found, err := standard.Check(t.Context(), model)
		matches := slices.ContainsFunc(found, func(m conformance.Mismatch) bool { return strings.Contains(m.String(), want) })
		if err != nil || matches != (want != "") {
			t.Errorf("wanted %q, found %v, %v", want, found, err)
		}
	}
}

func TestAProfileNeedsItsCommandsEventsAndArguments(t *testing.T) {
	standard, whole := toyOperations(t, func(*datamodel.Command, *datamodel.Event) {})
	_, noOutput := toyOperations(t, func(c *datamodel.Command, _ *datamodel.Event) { c.Outputs = nil })
	for model, want := range map[*datamodel.Model][]string{
		whole:                           nil,
		noOutput:                        {"Device.Ping() Hop.{i}.Time"},
		datamodel.New(state.InMemory()): {"Device.Boot!", "Device.Ping()"},
	} {
		if got, err := standard.Profile(t.Context(), model, "Ping:1"); err != nil || !slices.Equal(got.Missing, want) {
			t.Errorf("missing %q, %v; want %q", got.Missing, err, want)
		}
	}
}
