package external_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/external"
)

func newOpenRig(t *testing.T) (rig, *bytes.Buffer) {
	r, log := newRig(t, new(external.Values)), new(bytes.Buffer)
	r.model.Add(func(device *datamodel.Object) {
		device.Object("Services", func(o *datamodel.Object) {
			o.Object("TV", func(tv *datamodel.Object) { tv.Uint("GuideNumberOfEntries", 0) })
		})
	})
	r.AllowUndeclared(r.model, slog.New(slog.NewTextHandler(log, nil)))
	return r, log
}

func (r rig) publishPaths(model *datamodel.Model, paths ...string) error {
	var values []datamodel.Change
	for _, path := range paths {
		values = append(values, datamodel.Change{Path: datamodel.RootPath + path, Value: "1"})
	}
	_, err := r.Publish(r.Context(), model, values)
	return err
}

func TestUndeclaredNames(t *testing.T) {
	r, log := newOpenRig(t)
	r.publish("X_CTC.Error.10.Code=b", "X_CTC.Error.9.Code=a", "Stream.3.X_Note=n", "Port.2.X_Note=absent")
	if log.Len() > 0 {
		t.Errorf("logged %s", log)
	}
	r.publish("Colour=red")
	r.publish("Colour=blue")
	if strings.Count(log.String(), "check its spelling\" parameter="+player+"Colour") != 1 {
		t.Errorf("logged %s", log)
	}
	r.expect("Mute=false StreamNumberOfEntries=1 Stream.3.Packets=0 Stream.3.TrackNumberOfEntries=0 Colour=blue Stream.3.X_Note=n " +
		"X_CTC.ErrorNumberOfEntries=2 X_CTC.Error.9.Code=a X_CTC.Error.10.Code=b")

	r.publish("X_CTC.ErrorNumberOfEntries=7")
	for _, path := range []string{"Stream.", "Colour", "X_CTC.Error.9."} {
		r.Withdraw(r.model, player+path)
	}
	r.expect("Mute=false StreamNumberOfEntries=0 X_CTC.Error.10.Code=b X_CTC.ErrorNumberOfEntries=7")
	r.Withdraw(r.model, player)
	r.publish("X_CTC=a parameter this time")
	r.expect("Mute=false StreamNumberOfEntries=0 X_CTC=a parameter this time")
}

func TestAnUndeclaredPasswordReadsAsEmpty(t *testing.T) {
	r, _ := newOpenRig(t)
	r.publish("X_CTC.PPPoEPassword=s3cret", "X_CTC.PasswordRequired=true")
	r.expect("Mute=false StreamNumberOfEntries=0 X_CTC.PPPoEPassword= X_CTC.PasswordRequired=true")
}

func TestUndeclaredNamesThatDoNotFit(t *testing.T) {
	r, _ := newOpenRig(t)
	for bad, want := range map[string]string{
		"Player.Name":                "cannot be published",
		"Player.Name.X_Part":         "is a parameter already",
		"Player.Port.2.Speed":        "lacks its row",
		"Player.DRM":                 "is an object",
		"Player.Stream.X_Note":       "row's number after a table",
		"Player.1.X_Note":            "row's number after a table",
		"Player.X_A.{i}.B":           "a number for each row",
		"Player.X_A.*.B":             "expected letters",
		"Player.X_A..B":              "expected letters",
		"Player.X_A.":                "not of an object",
		"Player.X_Good":              "both a parameter and an object",
		"Player.X_Good.1.Value.Part": "both a parameter and an object",
		"Player.X_Good.Name":         "cannot hold both",
		"Services.TV.Guide.1.X_Name": "is a parameter already",
		"Services.TV.Chanel":         "declare it",
		"Colour":                     "declare it",
	} {
		if err := r.publishPaths(r.model, "Player.X_Good.1.Value", bad); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", bad, err, want)
		}
	}
	if rows := r.model.Resolve(t.Context(), player+"X_Good."); rows != nil {
		t.Errorf("a refused publication has left %v", rows)
	}
	if err := r.publishPaths(r.model, "X_Colour", "MoCA.Interface.1.Name", "Services.TV.X_Channel", "Services.Voice.1.Name", "ManagementServer.Note"); err != nil {
		t.Error(err)
	}
	for _, path := range []string{"ManagementServer.Note", "ManagementServer.Other"} {
		if err := r.publishPaths(r.model.As(datamodel.ControlGroup), path); err == nil {
			t.Errorf("the control group has published %s", path)
		}
	}
}

func TestUndeclaredObjectsCountTowardsTheLimit(t *testing.T) {
	r, _ := newOpenRig(t)
	var paths []string
	for i := range external.MaxValues / 10 {
		paths = append(paths, fmt.Sprintf("X_%d.A.B.C.D.E.F.G.H.I", i))
	}
	for range 2 {
		if err := r.publishPaths(r.model, paths...); err != nil {
			t.Fatal(err)
		}
		if r.publishPaths(r.model, "X_More") == nil {
			t.Error("a full tree took another name")
		}
		r.Withdraw(r.model, datamodel.RootPath)
	}
}

func TestUndeclaredNamesTakeWritesWhileClaimed(t *testing.T) {
	r, _ := newOpenRig(t)
	software := r.Connect()
	if err := software.Publish(t.Context(), r.model, changes("X_CTC.User=a")); err != nil {
		t.Fatal(err)
	}
	if r.set("X_CTC.User=b") == nil {
		t.Error("an unclaimed parameter took a write")
	}
	accept := func(context.Context, []datamodel.Change) error { return nil }
	err := errors.Join(external.CheckClaim(t.Context(), r.model, player+"X_CTC."), software.Claim(player+"X_CTC.", accept), r.set("X_CTC.User=c"))
	if err != nil {
		t.Fatal(err)
	}
	r.expect("Mute=false StreamNumberOfEntries=0 X_CTC.User=c")
	software.Disconnect(r.model)
	r.expect("Mute=false StreamNumberOfEntries=0")
	if err := r.WhyAbsent(t.Context(), r.model, player+"X_CTC.User"); !errors.Is(err, external.ErrNotConnected) {
		t.Errorf("got %v", err)
	}
}
