package datamodel_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	dm "github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/state"
)

// importRig is a model with each kind of parameter that Import tells apart.
type importRig struct {
	*dm.Model
	t       *testing.T
	flash   []byte
	writes  int
	volume  string
	hooked  []string
	hookErr error
}

func (r *importRig) Replace(content []byte) error {
	r.flash = content
	r.writes++
	return nil
}

func newImportRig(t *testing.T) *importRig {
	r := &importRig{t: t, volume: "5"}
	hook := &dm.Writer{Apply: func(_ context.Context, changes []dm.Change) error {
		r.hooked = append(r.hooked, changes[0].Value)
		err := r.hookErr
		r.hookErr = nil
		return err
	}}
	player := &dm.Writer{Apply: func(_ context.Context, changes []dm.Change) error {
		r.volume = changes[0].Value
		return nil
	}}
	store, _ := state.New(nil, r)
	r.Model = dm.New(store, func(device *dm.Object) {
		device.Setting("Name", dm.Spec{MaxLength: 8}, "box", nil)
		device.Setting("PIN", dm.Spec{Secret: true}, "", nil)
		device.Setting("Zone", dm.Spec{}, "UTC", hook)
		device.Setting("VLAN", dm.Spec{Network: true}, "1", nil)
		device.Live("Volume", dm.Spec{}, r.volume, player)
		device.Value("Gauge", dm.Spec{Notify: dm.NotifyNeverActive}, "")
		device.Object("Server", func(o *dm.Object) { o.Setting("URL", dm.Spec{}, "", nil) })
		device.StoredTable("List", dm.TableSpec{MaxRows: 3}, func(row *dm.Object, _ uint32) {
			row.Alias()
			row.Setting("URL", dm.Spec{}, "", nil)
			row.Setting("Password", dm.Spec{Secret: true}, "", nil)
			row.StoredTable("Item", dm.TableSpec{MaxRows: 2}, func(item *dm.Object, _ uint32) { item.Setting("Name", dm.Spec{}, "", nil) })
		})
	}).As(dm.ACS)
	return r
}

// do takes steps such as "Name=a", "+List.", "-List.1." and "!Name", which turns on notification.
func (r *importRig) do(steps ...string) {
	r.t.Helper()
	ctx := r.t.Context()
	for _, step := range steps {
		var err error
		switch path := "Device." + step[1:]; step[0] {
		case '+':
			_, err = r.AddRow(ctx, path)
		case '-':
			err = r.DeleteRow(ctx, path)
		case '!':
			err = r.SetAttributes(ctx, []dm.AttributeChange{{Path: path, Notification: new(dm.Active)}})
		default:
			name, value, _ := strings.Cut(step, "=")
			_, err = r.Set(ctx, []dm.Request{{Change: dm.Change{Path: "Device." + name, Value: value}}})
		}
		if err != nil {
			r.t.Fatal(step, err)
		}
	}
}

func (r *importRig) exported() string {
	text, _ := json.Marshal(r.Export(r.t.Context()))
	return string(text)
}

func (r *importRig) restore(text string, trusted bool) (leftOut string, err error) {
	var wanted dm.Contents
	if err := json.Unmarshal([]byte(text), &wanted); err != nil {
		r.t.Fatal(err)
	}
	paths, err := r.Import(r.t.Context(), wanted, dm.ImportScope{Fixed: []string{"Device.Server."}, Trusted: trusted})
	return strings.ReplaceAll(strings.Join(paths, " "), "Device.", ""), err
}

func (r *importRig) expectStored(pairs ...string) {
	r.t.Helper()
	for _, pair := range pairs {
		name, want, _ := strings.Cut(pair, "=")
		if got, _ := r.Stored("Device." + name); got != want {
			r.t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestImportReturnsToWhatWasExported(t *testing.T) {
	r := newImportRig(t)
	r.do("Name=den", "Volume=7", "+List.", "+List.", "-List.1.", "List.2.Alias=a", "+List.2.Item.", "List.2.Item.1.Name=x", "!Name", "!List.2.URL")
	backup := r.exported()
	fresh := newImportRig(t)
	r.do("Name=hall", "Volume=9", "Zone=CET", "VLAN=4", "-List.2.", "+List.", "List.3.Alias=a", "+List.3.Item.", "!Zone", "!List.3.URL")
	for _, box := range []*importRig{r, fresh} {
		if leftOut, err := box.restore(backup, true); err != nil || leftOut != "" || box.exported() != backup {
			t.Errorf("left out %q, %v; got\n%s, want\n%s", leftOut, err, box.exported(), backup)
		}
	}
	if !slices.Equal(r.hooked, []string{"CET", "UTC"}) || fresh.hooked != nil || strings.Contains(string(r.flash), "List.3.") {
		t.Errorf("hooks %q and %q; state %s", r.hooked, fresh.hooked, r.flash)
	}
	writes := r.writes
	if _, err := r.restore(backup, true); err != nil || r.writes != writes {
		t.Errorf("a second import made %d writes: %v", r.writes-writes, err)
	}
	if number, _ := r.AddRow(t.Context(), "Device.List."); number != 4 {
		t.Errorf("the next row is %d", number)
	}
}

func TestImportChangesNoSecretAndNothingFixed(t *testing.T) {
	r := newImportRig(t)
	r.do("PIN=1234", "Server.URL=mine", "+List.", "List.1.Password=hunter2", "List.1.URL=u", "+List.1.Item.", "+List.")
	if text := r.exported(); strings.Contains(text, "1234") || strings.Contains(text, "hunter2") {
		t.Error(text)
	}
	leftOut, err := r.restore(`{"values": {"Device.PIN": "0", "Device.Server.URL": "theirs", "Device.Name": "den"}}`, true)
	if err != nil || leftOut != "List.1." || !strings.Contains(r.exported(), `"rows":{"Device.List.":[1],"Device.List.1.Item.":[1]}`) {
		t.Errorf("left out %q, %v: %s", leftOut, err, r.exported())
	}
	r.expectStored("PIN=1234", "Server.URL=mine", "List.1.Password=hunter2", "List.1.URL=u", "Name=den")
}

func TestUntrustedImportLeavesOutWhatNeedsTrust(t *testing.T) {
	r := newImportRig(t)
	r.do("VLAN=4", "+List.", "List.1.Password=p", "List.1.URL=mine")
	leftOut, err := r.restore(`{"values": {"Device.Name": "den", "Device.Zone": "CET", "Device.List.1.URL": "theirs"}, "rows": {"Device.List.": [1]},
		"live_values": {"Device.Volume": "9", "Device.Gone": "1"}, "attributes": {"Device.Name": {"notification": 1, "operator_only": true}}}`, false)
	if err != nil || leftOut != "Gone List.1.URL Name VLAN Volume Zone" || r.hooked != nil || r.volume != "5" {
		t.Errorf("left out %q, %v; hook %q, volume %s", leftOut, err, r.hooked, r.volume)
	}
	r.expectStored("Name=den", "Zone=", "VLAN=4", "List.1.URL=mine")
	if !strings.Contains(r.exported(), `"attributes":{"Device.Name":{"notification":1}}`) {
		t.Error(r.exported())
	}
}

func TestRefusedImportChangesNothing(t *testing.T) {
	for backup, want := range map[string]string{
		`{"values": {"Device.Name": "far too long"}}`:                              "Device.Name: expected a length",
		`{"values": {"Device.Nothing": ""}}`:                                       "Device.Nothing: no such",
		`{"values": {"Device.": ""}}`:                                              "Device.: no such",
		`{"values": {"Device.Gauge": ""}}`:                                         "not a setting",
		`{"values": {"Device.List.1.URL": ""}}`:                                    "Device.List.1.URL: no such",
		`{"rows": {"Device.List.": [1, 2, 3, 4]}}`:                                 "at most 3 rows",
		`{"rows": {"Device.List.": [0]}}`:                                          "out of range",
		`{"rows": {"Device.List.": [4294967295]}}`:                                 "out of range",
		`{"rows": {"Device.List.1.Item.": [1]}}`:                                   "not a table",
		`{"rows": {"Device.List.*.Item.": [1]}}`:                                   "not a table",
		`{"attributes": {"Device.Gauge": {"notification": 2}}}`:                    "cannot have this notification",
		`{"attributes": {"Device.Name": {"notification": 3}}}`:                     "cannot have this notification",
		`{"values": {"Device.Zone": "CET"}}`:                                       "no such zone",
		`{"values": {"Device.VLAN": "` + strings.Repeat("1", dm.MaxStored) + `"}}`: "at most 1048576 bytes",
		`{"rows": {"Device.List.": [1, 2]}, "values": {"Device.List.1.Alias": "a", "Device.List.2.Alias": "a"}}`: "another row has this Alias",
	} {
		r := newImportRig(t)
		r.do("Name=den", "+List.", "List.1.URL=u", "!List.1.URL")
		before := string(r.flash)
		r.hookErr = errors.New("no such zone")
		if _, err := r.restore(backup, true); err == nil || !strings.Contains(err.Error(), want) || string(r.flash) != before {
			t.Errorf("%.80s: got %v, want %q; state %.300s", backup, err, want, r.flash)
		}
	}
}

func TestUntrustedImportCannotMoveTheAliasOfARowWithASecret(t *testing.T) {
	r := newImportRig(t)
	r.do("+List.", "List.1.Alias=main", "List.1.Password=p")
	const moved = `{"rows": {"Device.List.": [1, 2]}, "values": {"Device.List.2.Alias": "main", "Device.List.2.URL": "theirs"}}`
	if _, err := r.restore(moved, false); firstReason(err) != dm.DuplicateKey {
		t.Errorf("got %v", err)
	}
	r.expectStored("List.1.Alias=main", "List.2.URL=")
}

func TestABackupWithAnAliasFromBeforeTheRulesIsRestored(t *testing.T) {
	r := newImportRig(t)
	r.do("+List.")
	if err := r.Restore(map[string]*string{"Device.List.1.Alias": new("1st")}); err != nil {
		t.Fatal(err)
	}
	if _, err := r.restore(r.exported(), false); err != nil {
		t.Error(err)
	}
	r.expectStored("List.1.Alias=1st")
}

func TestImportGivesNoNewRowTheKeyOfALaterOne(t *testing.T) {
	r := newImportRig(t)
	r.do("+List.", "+List.", "List.1.Alias=a", "List.2.Alias=b")
	wanted := r.Export(t.Context())
	r.do("-List.1.")
	wanted.Values["Device.List.1.Alias"] = "b"
	_, err := r.Import(t.Context(), wanted, dm.ImportScope{})
	if offenders := dm.Offenders(err); len(offenders) != 1 || offenders[0].Reason != dm.DuplicateKey {
		t.Errorf("got %v", err)
	}
}
