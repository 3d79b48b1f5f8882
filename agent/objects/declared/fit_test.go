package declared_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/external"
	"github.com/stbagent/stbagent/agent/objects/declared"
	"github.com/stbagent/stbagent/agent/state"
)

const newer = "Device.New."

// laterRig has a tree with every kind of name that a later release may build in.
func laterRig(t *testing.T, config declared.Config) *rig {
	t.Helper()
	r := &rig{TB: t}
	r.Env = declared.Env{External: new(external.Values), Runner: r, Log: slog.New(slog.NewTextHandler(&r.log, nil)), IsReserved: isReserved}
	hook := &datamodel.Writer{Apply: func(context.Context, []datamodel.Change) error {
		t.Error("a replaced parameter's writer was called")
		return nil
	}}
	r.Model = datamodel.New(state.InMemory(), func(device *datamodel.Object) {
		device.Object("New", func(o *datamodel.Object) {
			o.Setting("Level", datamodel.Between(0, 9), "3", hook)
			r.External.Optional(o, "Published", datamodel.Spec{Type: datamodel.Boolean})
			o.Object("Logo", func(o *datamodel.Object) { o.String("URL", "own") })
			datamodel.Rows(o, "Radio", func() ([]uint32, error) { return []uint32{1, 3}, nil }, func(t datamodel.Table, _ int, number uint32) {
				t.Row(number, func(row *datamodel.Object) { row.Uint("Channel", 6) })
			})
			o.StoredTable("Server", datamodel.TableSpec{MaxRows: 1}, func(row *datamodel.Object, _ uint32) { row.String("Own", "") })
		})
	})
	var err error
	if r.vendor, err = declared.Install(t.Context(), config, r.Env); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *rig) expectNewer(want string) {
	r.Helper()
	r.expectSoundTree()
	if got, err := r.get(newer); err != nil || strings.ReplaceAll(got, newer, "") != want {
		r.Errorf("got %q, %v\nwant %q", strings.ReplaceAll(got, newer, ""), err, want)
	}
}

func TestDeclarationsReplaceWhatIsBuiltInLater(t *testing.T) {
	const (
		level  = "Level=3 "
		logo   = "Logo.URL=own "
		radios = "RadioNumberOfEntries=2 Radio.1.Channel=6 Radio.3.Channel=6 "
		server = "ServerNumberOfEntries=0 "
	)
	for name, want := range map[string]string{
		"Level":                logo + radios + server + "Level=1",
		"Level.A":              logo + radios + server + "Level.A=1",
		"Published":            level + logo + radios + server + "Published=1",
		"Logo":                 level + radios + server + "Logo=1",
		"Logo.URL":             level + radios + server + "Logo.URL=1",
		"Logo.X_CT-COM_URL":    level + logo + radios + server + "Logo.X_CT-COM_URL=1",
		"Logo.1.URL":           level + radios + server + "LogoNumberOfEntries=1 Logo.1.URL=1",
		"Radio":                level + logo + server + "Radio=1",
		"Radio.Channel":        level + logo + server + "Radio.Channel=1",
		"RadioNumberOfEntries": level + logo + "Radio.1.Channel=6 Radio.3.Channel=6 " + server + "RadioNumberOfEntries=1",
		"Radio.1.Channel":      level + logo + "Radio.3.Channel=6 " + server + "RadioNumberOfEntries=2 Radio.1.Channel=1",
		"Radio.2.Channel":      level + logo + "Radio.1.Channel=6 Radio.3.Channel=6 " + server + "RadioNumberOfEntries=3 Radio.2.Channel=1",
	} {
		t.Run(name, func(t *testing.T) { laterRig(t, constants(newer+name)).expectNewer(want) })
	}
}

func TestReplacedSettingsAreThePortsAlone(t *testing.T) {
	r := laterRig(t, declared.Config{
		Parameters: parameters{
			{Name: newer + "Level", Writable: true, Apply: run("level")},
			{Name: newer + "Published", Published: true},
			{Name: newer + "Server.{i}.Host", Writable: true},
		},
		Objects: objects{{Name: newer + "Server.", MaxRows: 2}},
	})
	for range 2 {
		if _, err := r.Model.AddRow(t.Context(), newer+"Server."); err != nil {
			t.Fatal(err)
		}
	}
	r.set(newer+"Level=high", newer+"Server.2.Host=b")
	r.expectRuns("level<high\n")
	if _, err := r.External.Publish(t.Context(), r.Model, []datamodel.Change{{Path: newer + "Published", Value: "text"}}); err != nil {
		t.Fatal(err)
	}
	if dropped := r.Model.DropInvalid(t.Context()); dropped != nil {
		t.Errorf("dropped %q", dropped)
	}
	r.expectNewer("Logo.URL=own RadioNumberOfEntries=2 Radio.1.Channel=6 Radio.3.Channel=6 " +
		"Level=high Published=text ServerNumberOfEntries=2 Server.1.Host= Server.2.Host=b")

	// This is how the code behind a built-in object reads its settings.
	_, hasLevel := r.Model.Stored(newer + "Level")
	_, hasHost := r.Model.Stored(newer + "Server.2.Host")
	if rows := r.Model.Snapshot(newer).Rows("Server."); hasLevel || hasHost || rows != nil {
		t.Errorf("the built-in object sees the port's settings: %v, %v, %d rows", hasLevel, hasHost, len(rows))
	}
}

func TestWarningOfNamesThatMayBeMisspelt(t *testing.T) {
	for name, warns := range map[string]bool{
		"Device.DeviceInfo.FirstUseDate": true, "Device.DeviceInfo.Location.Name": true, "Device.Audio.1.Mut": true, "Device.Colour": true,
		"Device.DeviceInfo.X_00E0FC.A": false, "Device.X_00E0FC.STBID": false, "Device.USB.Enable": false, "Device.X_Colour": false,
	} {
		r := newRig(t, constants(name))
		r.expect(name+"=1", name)
		if got := r.log.String(); strings.Contains(got, name) != warns {
			t.Errorf("%s: the log has %q", name, got)
		}
	}
}

func TestMistakeInAnAbsentRowDoesNotStopTheAgent(t *testing.T) {
	r := newRig(t, constants("Device.Audio.2.Name.X_00AB12_A"))
	if !strings.Contains(r.log.String(), "built in already") {
		t.Errorf("the log has %q", r.log.String())
	}
}
