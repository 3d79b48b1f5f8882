package conformance_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/test/conformance"
)

const toyStandard = `<document>
<dataType name="Text"><string><size maxLength="8"/></string></dataType>
<dataType name="Code" base="Text"><pattern value="[A-Z]*"/></dataType>
<model name="Device:9">
 <object name="Device." access="readOnly">
  <parameter name="Code" access="readOnly"><syntax><dataType ref="Code"/></syntax></parameter>
  <parameter name="Name" access="readWrite"><syntax><dataType ref="Text"/></syntax></parameter>
  <parameter name="Level" access="readWrite" activeNotify="canDeny"><syntax><int>
   <range minInclusive="-1" maxInclusive="-1"/><range minInclusive="5" maxInclusive="9"/></int></syntax></parameter>
  <parameter name="State" access="readWrite"><syntax><string>
   <enumeration value="None" access="readOnly"/><enumeration value="Go"/></string></syntax></parameter>
  <parameter name="Ports" access="readOnly"><syntax><list maxItems="2"/><unsignedInt/></syntax></parameter>
  <parameter name="Key" access="readWrite"><syntax hidden="true"><string/></syntax></parameter>
  <parameter name="Reset" access="readWrite"><syntax command="true"><boolean/></syntax></parameter>
  <parameter name="Version" access="readOnly" activeNotify="forceEnabled"><syntax><string/></syntax></parameter>
  <parameter name="Old" access="readOnly" status="deleted"><syntax><string/></syntax></parameter>
  <parameter name="RowNumberOfEntries" access="readOnly"><syntax><unsignedInt/></syntax></parameter>
 </object>
 <object name="Device.Fixed.{i}." access="readOnly"/>
 <object name="Device.User.{i}." access="readWrite">
  <uniqueKey functional="false"><parameter ref="Name"/></uniqueKey><uniqueKey><parameter ref="Unserved"/></uniqueKey>
  <parameter name="Name" access="readOnly"><syntax><string/></syntax></parameter>
 </object>
 <object name="Device.Row.{i}." access="readWrite" numEntriesParameter="RowNumberOfEntries"/>
 <profile name="_Base:1"><object ref="Device." requirement="present"><parameter ref="Code" requirement="readOnly"/></object></profile>
 <profile name="Base:1" extends="_Base:1"><object ref="Device." requirement="present"><parameter ref="Name" requirement="readWrite"/></object></profile>
 <profile name="Base:2" base="Base:1"><object ref="Device.Row.{i}." requirement="createDelete"/></profile>
</model></document>`

type (
	object = datamodel.Object
	spec   = datamodel.Spec
)

func toy(t *testing.T) *conformance.Standard {
	t.Helper()
	standard, err := conformance.Read(strings.NewReader(toyStandard))
	if err != nil {
		t.Fatal(err)
	}
	return standard
}

func value(name string, s spec, text string) datamodel.Part {
	return func(o *object) { o.Value(name, s, text) }
}

func setting(name string, s spec, factory string) datamodel.Part {
	return func(o *object) { o.Setting(name, s, factory, nil) }
}

func storedTable(name string) datamodel.Part {
	return func(o *object) { o.StoredTable(name, datamodel.TableSpec{MaxRows: 2}, func(*object, uint32) {}) }
}

// noUsers declares an empty table, which only the schema can show to be wrong.
func noUsers(declare func(row *object)) datamodel.Part {
	return func(o *object) {
		o.Table("User", func(rows datamodel.Table) {
			datamodel.Each(rows, nil, func(rows datamodel.Table, _ int, number uint32) {
				rows.Row(number, func(row *object) {
					row.String("Name", "")
					declare(row)
				})
			})
		})
	}
}

func oneFixedRow(o *object) {
	o.Table("Row", func(rows datamodel.Table) { rows.Row(1, func(*object) {}) })
}

func TestCheck(t *testing.T) {
	type parts = []datamodel.Part
	code := value("Code", spec{}, "ABC")
	for want, declared := range map[string]parts{
		"": {
			noUsers(func(row *object) { row.Key("Name") }),
			code, storedTable("Row"), value("X_00AB12_Any", spec{}, "x"), value("Ports", spec{}, "1, 2"),
			setting("Name", spec{MaxLength: 8}, ""), setting("Key", spec{Secret: true}, ""),
			setting("State", spec{Enum: []string{"Go"}}, "None"),
			setting("Level", spec{Type: datamodel.Int, Range: &datamodel.Range{Min: 5, Max: 8}, Notify: datamodel.NotifyNeverActive}, "5"),
		},
		"Device.Cod: not in":                    {value("Cod", spec{}, "")},
		"Device.Old: not in":                    {value("Old", spec{}, "")},
		"Device.Odd.: not in":                   {func(o *object) { o.Object("Odd", func(*object) {}) }},
		"declared twice":                        {code, code},
		"has type boolean":                      {value("Code", spec{Type: datamodel.Boolean}, "true")},
		"is writable":                           {setting("Code", spec{}, "")},
		"no pattern matches":                    {value("Code", spec{}, "abc")},
		"its length is out":                     {value("Code", spec{}, "ABCDEFGHI")},
		`"3": out of range`:                     {value("Level", spec{Type: datamodel.Int}, "3")},
		"not in the enumeration":                {value("State", spec{}, "Stop")},
		`item "x"`:                              {value("Ports", spec{}, "1,x")},
		"the list's length":                     {value("Ports", spec{}, "1,2,3")},
		`accepts "10"`:                          {setting("Level", spec{Type: datamodel.Int, Range: &datamodel.Range{Min: 5, Max: 10}}, "5")},
		`accepts "aaaaaaaaa"`:                   {setting("Name", spec{}, "")},
		`accepts "None"`:                        {setting("State", spec{Enum: []string{"None", "Go"}}, "None")},
		`lists the value "Stop"`:                {setting("State", spec{Enum: []string{"Stop", "Go"}}, "None")},
		"maximum length of 4":                   {setting("Name", spec{MaxLength: 4}, "")},
		"secret is false":                       {setting("Key", spec{}, "")},
		"is a command":                          {setting("Reset", spec{Type: datamodel.Boolean}, "true")},
		`activeNotify=""`:                       {value("Code", spec{Notify: datamodel.NotifyNeverActive}, "")},
		`activeNotify="forceEnab`:               {value("Version", spec{}, "")},
		"takes new rows":                        {storedTable("Fixed")},
		"lacks its RowNumberOf":                 {oneFixedRow},
		"has 1 rows, but":                       {oneFixedRow, func(o *object) { o.Uint("RowNumberOfEntries", 2) }},
		"keys [], but the standard says [Name]": {noUsers(func(*object) {})},
		"keys [Name (functional)], but":         {noUsers(func(row *object) { row.FunctionalKey("Name") })},
		"User.{i}.Age: not in":                  {noUsers(func(row *object) { row.Uint("Age", 0) })},
		"not in the model's schema": {func(o *object) {
			if !o.IsSchema() {
				code(o)
			}
		}},
		"is not among the names": {func(o *object) {
			if o.NeedsValues() {
				code(o)
			}
		}},
	} {
		found, err := toy(t).Check(t.Context(), datamodel.New(state.InMemory(), declared...))
		matches := slices.ContainsFunc(found, func(m conformance.Mismatch) bool { return strings.Contains(m.String(), want) })
		if err != nil || matches != (want != "") {
			t.Errorf("wanted %q, found %v, %v", want, found, err)
		}
	}
}

func TestProfileTellsPresentFromClaimable(t *testing.T) {
	code, name := value("Code", spec{}, ""), setting("Name", spec{}, "")
	failing := &datamodel.Writer{Apply: func(context.Context, []datamodel.Change) error { return errors.New("broken") }}
	for label, c := range map[string]struct {
		profile             string
		parts               []datamodel.Part
		complete, claimable bool
	}{
		"all there":         {"Base:1", []datamodel.Part{code, name}, true, true},
		"inherited missing": {"Base:1", []datamodel.Part{name}, false, false},
		"read-only":         {"Base:1", []datamodel.Part{code, value("Name", spec{}, "")}, true, false},
		"write fails":       {"Base:1", []datamodel.Part{code, func(o *object) { o.Live("Name", spec{}, "", failing) }}, true, false},
		"no row":            {"Base:2", []datamodel.Part{code, name}, false, false},
		"fixed rows":        {"Base:2", []datamodel.Part{code, name, oneFixedRow}, true, false},
		"stored rows":       {"Base:2", []datamodel.Part{code, name, storedTable("Row")}, true, true},
	} {
		model := datamodel.New(state.InMemory(), c.parts...)
		_, _ = model.AddRow(t.Context(), "Device.Row.") // Only a stored table takes it.
		got, err := toy(t).Profile(t.Context(), model, c.profile)
		if err != nil || got.Parameters != 2 || got.Complete() != c.complete || got.Claimable() != c.claimable {
			t.Errorf("%s: %+v, %v", label, got, err)
		}
	}
}

func TestPublishedProfilesHaveTheirInheritedParameters(t *testing.T) {
	empty := datamodel.New(state.InMemory())
	for file, sizes := range map[conformance.File]map[string]int{
		conformance.Device1:    {"Baseline:1": 21, "LAN:1": 11},
		conformance.Device2:    {"Baseline:4": 33, "EthernetInterface:2": 26, "IPInterface:2": 33},
		conformance.STBService: {"Baseline:2": 88, "DigitalOutput:3": 16, "BasicPerfMon:2": 65},
	} {
		standard := conformance.Load(t, file)
		for name, want := range sizes {
			if got, err := standard.Profile(t.Context(), empty, name); err != nil || got.Parameters != want {
				t.Errorf("%s %s has %d parameters, want %d (%v)", standard.Name, name, got.Parameters, want, err)
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(toyStandard)
	f.Add(strings.Replace(toyStandard, `name="Text"`, `name="Text" base="Code"`, 1))
	f.Add(strings.Replace(toyStandard, `name="_Base:1"`, `name="_Base:1" base="Base:2"`, 1))
	f.Fuzz(func(t *testing.T, text string) {
		standard, err := conformance.Read(strings.NewReader(text))
		if err != nil {
			return
		}
		model := datamodel.New(state.InMemory(), value("Code", spec{}, "A"))
		if _, err := standard.Check(t.Context(), model); err != nil {
			t.Error(err)
		}
		_, _ = standard.Profile(t.Context(), model, "Base:2") // The profile may be gone; it must only end.
	})
}
