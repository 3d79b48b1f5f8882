package declared_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects/declared"
	"github.com/stbagent/stbagent/agent/state"
)

func constants(names ...string) (config declared.Config) {
	for _, name := range names {
		config.Parameters = append(config.Parameters, declared.Parameter{Name: name, Value: new("1")})
	}
	return config
}

func one(p declared.Parameter, o ...declared.Object) declared.Config {
	p.Name = x + p.Name
	return declared.Config{Parameters: parameters{p}, Objects: o}
}

func TestBadDeclarations(t *testing.T) {
	type p = declared.Parameter
	type o = declared.Object
	number := datamodel.UnsignedInt
	for _, c := range []struct {
		want   string
		config declared.Config
	}{
		{`begins with "Device."`, constants("X_00AB12_Colour")},
		{"not of an object", constants(x)},
		{"expected letters", constants(x + "A B")},
		{"expected letters", constants(x + ".A")},
		{"expected letters", constants(x + "T.0.A")},
		{"at most 256", constants(x + strings.Repeat("A", 256))},
		{"parameters[1] (" + x + "A): declared twice", constants(x+"A", x+"A")},
		{"both a parameter and an object", constants(x+"A", x+"A.B")},
		{"both a parameter and an object", constants(x+"A.B", x+"A")},
		{"cannot hold both", constants(x+"T.1.A", x+"T.{i}.A")},
		{"cannot hold both", constants(x+"T.1.A", x+"T.A")},
		{"declared by its table", constants(x+"T.1.A", x+"TNumberOfEntries")},
		{"has no rows", constants(x + "T.{i}.A")},
		{"needs its number", constants("Device.Audio.{i}.X_00AB12_A")},
		{"row's number", constants("Device.DeviceInfo.1.X_00AB12_A")},
		{"built in already", constants("Device.DeviceInfo.X_00AB12_BuiltIn")},
		{"built in already", constants("Device.DeviceInfo.X_00AB12_Later.A")},
		{"built in already", constants("Device.Audio.1.Mute")},
		{"built in already", constants("Device.DeviceInfo")},
		{"built in already", constants("Device.Audio.1.Name.A")},
		{"needs its number", declared.Config{Parameters: parameters{{Name: "Device.Audio.{i}.Gain", Published: true}}}},
		{"expected a source", one(p{Name: "A"})},
		{"expected one source", one(p{Name: "A", File: "f", Value: new("")})},
		{"needs apply", one(p{Name: "A", Command: run("a"), Writable: true})},
		{"need writable", one(p{Name: "A", Value: new(""), Apply: run("a")})},
		{"apply_at_start needs", one(p{Name: "A", File: "f", Writable: true, ApplyAtStart: true})},
		{"a column has no file", one(p{Name: "T.{i}.A", File: "f"})},
		{"do not apply to type string", one(p{Name: "A", Writable: true, Max: new(int64(1))})},
		{"from 0 to 4294967295", one(p{Name: "A", Type: number, Writable: true, Min: new(int64(-1))})},
		{"value: expected a number from 1", one(p{Name: "A", Type: number, Writable: true, Min: new(int64(1))})},
		{`enum: "red"`, one(p{Name: "A", Type: number, Writable: true, Enum: []string{"red"}})},
		{"no parameter is declared below", one(p{Name: "A"}, o{Name: x + "B.", Command: run("a")})},
		{"max_rows needs", one(p{Name: "A", Writable: true}, o{Name: x, MaxRows: 1})},
		{"events[0]", declared.Config{Events: []string{"1 BOOT"}}},
		{"inform_parameters[0]", declared.Config{InformParameters: []string{"Device.DeviceInfo."}}},
		{"no such parameter", declared.Config{InformParameters: []string{"Device.DeviceInfo.None"}}},
		{"is an object", declared.Config{InformParameters: []string{"Device.DeviceInfo"}}},
		{"already claimed", declared.Config{WriteHooks: []declared.WriteHook{{Path: "Device.Audio."}, {Path: "Device.Audio.1.Mute"}}}},
	} {
		_, err := tryRig(t, state.InMemory(), nil, c.config)
		expectError(t, err, c.want)
	}
}

func TestVendorNamesJoinTheBuiltInTree(t *testing.T) {
	config := constants("Device.DeviceInfo.X_CT-COM_Region", "Device.Audio.1.X_ACME_COM_Gain", "Device.Audio.2.X_ACME_COM_Gain")
	config.InformParameters = []string{"Device.DeviceInfo.X_CT-COM_Region", "Device.DeviceInfo.X_00AB12_Later"}
	r := newRig(t, config)
	r.expect("Device.Audio.1.Mute=false Device.Audio.1.Name= Device.Audio.1.X_ACME_COM_Gain=1", "Device.Audio.")
	if !strings.Contains(r.log.String(), "Device.Audio.2.") {
		t.Errorf("no warning of the absent row in %q", r.log.String())
	}
}

func TestBooleansAsPeopleAndTheKernelSpellThem(t *testing.T) {
	r := newRig(t, declared.Config{Parameters: parameters{
		{Name: x + "A", Type: datamodel.Boolean, Value: new("True")},
		{Name: x + "B", Type: datamodel.Boolean, Value: new("off"), Writable: true},
		{Name: x + "C", Type: datamodel.Boolean, Command: prints("Y\n")},
		{Name: x + "D", Value: new("yes")},
	}})
	r.expect("A=true B=false C=true D=yes", "")
	expectError(t, r.trySet("B=yes"), "expected true, false")
}

func TestNumbersAsTheKernelSpellsThem(t *testing.T) {
	for _, c := range []struct {
		kind       datamodel.Type
		text, want string
	}{
		{datamodel.UnsignedInt, "0x1f\n", "31"},
		{datamodel.UnsignedInt, "\uFEFF0X001F \r\n", "31"},
		{datamodel.UnsignedInt, "010", "10"},
		{datamodel.Int, "-0x10", "-16"},
		{datamodel.UnsignedLong, "0xffffffffffffffff", "18446744073709551615"},
		{datamodel.HexBinary, "0x10f", "010F"},
		{datamodel.String, "0x1f", "0x1f"},
		{datamodel.UnsignedInt, "0x100000000", ""},
		{datamodel.UnsignedInt, "0x", ""},
		{datamodel.Int, "0x-1", ""},
		{datamodel.HexBinary, "-0x1", ""},
	} {
		file := filepath.Join(t.TempDir(), "value")
		if err := os.WriteFile(file, []byte(c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		r := newRig(t, one(declared.Parameter{Name: "A", Type: c.kind, File: file}))
		if c.want == "" {
			r.expectUnavailable("A", "bad value")
		} else {
			r.expect("A="+c.want, "A")
		}
	}
}

func TestCommands(t *testing.T) {
	config := one(declared.Parameter{Apply: run("a")}, declared.Object{}, declared.Object{Command: run("b")})
	config.WriteHooks = []declared.WriteHook{{Command: run("c")}}
	var got []string
	for key, command := range config.Commands {
		got = append(got, key+"="+command[0])
	}
	if text := strings.Join(got, " "); text != "parameters[0].apply=a objects[1].command=b write_hooks[0].command=c" {
		t.Error(text)
	}
}

func TestEventCodes(t *testing.T) {
	open, listed := newRig(t, declared.Config{}).vendor, newRig(t, declared.Config{Events: []string{"Hot"}}).vendor
	for text, want := range map[string]string{
		"Hot": "X 00AB12 Hot", "X ACME_COM Card out": "X ACME_COM Card out",
		"M CTC LOG_PERIODIC": "M CTC LOG_PERIODIC", "M X_CTC_SHUT_DOWN": "M X_CTC_SHUT_DOWN", "X CU Alarm": "X CU Alarm",
		"M X_": "", "M Download": "", "M Reboot now": "", "7 TRANSFER COMPLETE": "", "M CTC A\tB": "",
		"": "", "1 BOOT": "", "M Reboot": "", "X acme Hot": "", "X 00AB12": "", "X 00AB12  Hot": "", "Hot\n": "", strings.Repeat("A", 56): "",
	} {
		if got, err := open.EventCode(text); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
	if _, err := listed.EventCode("X 00AB12 Hot"); err != nil {
		t.Error(err)
	}
	_, err := listed.EventCode("Cold")
	expectError(t, err, "vendor.events")
}

func FuzzNames(f *testing.F) {
	f.Add(x+"T.{i}.A", x+"T.{i}.U.1.B", x+"T.")
	f.Add("Device.Audio.1.X_A_B", "Device.X_A_B", "Device.")
	f.Fuzz(func(t *testing.T, first, second, object string) {
		r, err := tryRig(t, state.InMemory(), nil, declared.Config{
			Parameters: parameters{{Name: first}, {Name: second, Writable: true, Value: new("")}},
			Objects:    objects{{Name: object, Command: prints("1.A=1\nA=1")}},
		})
		if err == nil {
			r.expectSoundTree()
		}
	})
}
