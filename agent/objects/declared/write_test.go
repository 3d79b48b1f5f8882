package declared_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects/declared"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/hook"
)

func TestStoredTableWithApply(t *testing.T) { synctest.Test(t, storedTableWithApply) }

func storedTableWithApply(t *testing.T) {
	store := state.InMemory()
	config := declared.Config{
		Objects: objects{{Name: x, Apply: run("apply"), ApplyAtStart: true}, {Name: x + "Favourite.{i}.", MaxRows: 1}},
		Parameters: parameters{
			{Name: x + "Level", Type: datamodel.Int, Max: new(int64(9)), Writable: true, Value: new("5")},
			{Name: x + "Untouched", Writable: true},
			{Name: x + "Favourite.{i}.PIN", Writable: true, Secret: true},
		},
	}
	r := newRigOn(t, store, nil, config)
	if _, err := r.Model.AddRow(t.Context(), x+"Favourite."); err != nil {
		t.Fatal(err)
	}
	_, err := r.Model.AddRow(t.Context(), x+"Favourite.")
	expectError(t, err, "at most 1 rows")
	expectError(t, r.trySet("Level=10"), "to 9")
	expectError(t, r.trySet("Favourite.1.PIN=1\nLevel=99"), "one line")
	r.expectRuns("")
	r.set("Level=+7", "Favourite.1.PIN=$(id)")
	r.expectRuns("apply<Level=7\nFavourite.1.PIN=$(id)\n")

	r = newRigOn(t, store, nil, config)
	r.vendor.Start()
	synctest.Wait()
	r.expectRuns("apply<Level=7\nFavourite.1.PIN=$(id)\n")
	r.expect("Level=7 Untouched= FavouriteNumberOfEntries=1 Favourite.1.PIN=", "")
	if err := r.Model.DeleteRow(t.Context(), x+"Favourite.1."); err != nil {
		t.Fatal(err)
	}
	r.expect("FavouriteNumberOfEntries=0", "FavouriteNumberOfEntries")
}

func TestWriteIsRepeatedAfterACrash(t *testing.T) {
	store, err := state.New([]byte(`{"version":1,"model":{"unapplied":{"`+x+`A":"new"}}}`), nil)
	if err != nil {
		t.Fatal(err)
	}
	r := newRigOn(t, store, nil, one(declared.Parameter{Name: "A", Writable: true, Apply: run("apply")}))
	if err := r.Model.Replay(t.Context()); err != nil {
		t.Fatal(err)
	}
	r.expectRuns("apply<new\n")
}

func TestHangingApplyUndoesTheTransaction(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, declared.Config{ApplyTimeout: time.Second, Parameters: parameters{
			{Name: x + "A", Writable: true, Value: new("old"), Apply: run("apply")},
			{Name: x + "B", Writable: true, Value: new("old"), Apply: run("hang")},
		}})
		expectError(t, r.trySet("A=new", "B=new"), "timed out after 1s")
		r.expectRuns("apply<new\n hang<new\n apply<old\n hang<old\n")
		r.expect("A=old B=old", "")
	})
}

func TestWritesToFilesAndRealCommands(t *testing.T) {
	led, key, note := filepath.Join(t.TempDir(), "led"), filepath.Join(t.TempDir(), "key"), filepath.Join(t.TempDir(), "note")
	complain := platform.Command{"sh", "-c", "cat >&2; exit 3"}
	r := newRigOn(t, state.InMemory(), hook.Exec{}, declared.Config{Parameters: parameters{
		{Name: x + "LED.1.Level", Type: datamodel.Int, Writable: true, File: led},
		{Name: x + "Key", Writable: true, Secret: true, ApplyFile: key},
		{Name: x + "Note", Writable: true, Command: platform.Command{"cat", note}, Apply: platform.Command{"tee", note}},
		{Name: x + "Open", Writable: true, Apply: complain},
		{Name: x + "PIN", Writable: true, Secret: true, Apply: complain},
	}})
	r.set("LED.1.Level=100")
	r.set("LED.1.Level=2", "Key=hunter2", "Note=--help; `id`\nmore")
	r.expect("LEDNumberOfEntries=1 LED.1.Level=2 Key= Note=--help; `id`\nmore Open= PIN=", "")
	content, _ := os.ReadFile(key)
	if info, err := os.Stat(key); err != nil || info.Mode().Perm() != 0o600 || string(content) != "hunter2\n" {
		t.Errorf("the secret's file: %q, %v, %v", content, info, err)
	}

	expectError(t, r.trySet("Open=echoed"), "exit status 3: echoed")
	err := r.trySet("PIN=hunter2")
	expectError(t, err, "exit status 3")
	if said := err.Error() + r.log.String(); strings.Contains(said, "hunter2") {
		t.Errorf("a secret got into %q", said)
	}
}

func TestWriteHook(t *testing.T) {
	r := newRig(t, declared.Config{WriteHooks: []declared.WriteHook{{Path: "Device.Audio.", Command: run("echo")}}})
	r.set("Device.Audio.1.Mute=1")
	r.expectRuns("echo<Device.Audio.1.Mute=true\n")
	r.expect("Device.Audio.1.Mute=true", "Device.Audio.1.Mute")
	expectError(t, r.trySet("Device.Audio.1.Name=a\nDevice.Audio.1.Mute=false"), "one line")
	r.expect("Device.Audio.1.Mute=true", "Device.Audio.1.Mute")
}
