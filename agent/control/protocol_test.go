package control

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/state"
)

func TestRequests(t *testing.T) {
	r := newRig(t)
	w := r.connect(true)
	w.say(`set Device.Note=a%20"b"=c%0Ad+%25 Device.PIN=1234`).hear("ok")
	w.say("\r\n  get  Device.Note Device.PIN\r").hear(`value string Device.Note=a%20"b"=c%0Ad%2B%25`, "value string Device.PIN=", "ok")
	w.say("publish Device.Mute=1").hear("ok")
	w.say("publish Device.Mute=true").hear("ok")
	w.say("get Device.Mute").hear("value boolean Device.Mute=true", "ok")
	w.say("status").hear(`status {"version":"","serial":"S1",*`, "ok")
	for _, line := range []string{"withdraw Device.", "inform", "event X 00AB12 Hot", "standby", "wake", "dhcp 43 01ff", "dhcp 43 1:a:10", "dhcp 43", "reset"} {
		w.say(line).hear("ok")
	}
	r.expectCalls(t, "published [Device.Mute]; published [Device.Mute]; inform; event X 00AB12 Hot; standby; wake; "+
		"dhcp 43 [1 255]; dhcp 43 [1 10 16]; dhcp 43 []; reset")
}

func TestRefusalsLeaveTheConnectionUsable(t *testing.T) {
	r := newRig(t)
	w := r.connect(true)
	for line, want := range map[string]string{
		"dance":                     `error usage no such request: "dance"`,
		"get":                       "error usage usage: get PATH...",
		"reset now":                 "error usage usage: reset",
		"set Device.PIN=my secret":  "error usage argument 2: expected PATH=VALUE",
		"set Device.Note=50%":       "error usage argument 1: expected two hex digits*",
		"set Device.Note=%FF":       "error invalid Device.Note: expected UTF-8 text",
		"get Device.No%0Aok":        "error unknown Device.No ok: no such*",
		"set Device.Mute=true":      "error read-only *",
		"publish Device.Mute=maybe": "error invalid *",
		"publish Device.Note=x":     "error read-only *",
		"withdraw Mute":             "error unknown *",
		"get Device.BulkData":       "error unknown Device.BulkData is an object, so its path ends in a dot",
		"withdraw Device.BulkData":  "error unknown Device.BulkData is an object, so its path ends in a dot",
		"withdraw Device.Mute":      "ok",
		"claim Device.Note":         "error read-only *",
		"claim Device.Mut":          "error unknown *",
		"busy 0":                    "error invalid *",
		"dhcp 43 xyz":               "error invalid *",
		"dhcp -1 00":                "error invalid *",
	} {
		w.say(line).hear(want)
	}
	r.expectCalls(t, "")
}

func TestGroupIsKeptFromTheACS(t *testing.T) {
	r := newRig(t)
	w := r.connect(false)
	for _, line := range []string{
		"reset", "dhcp 43 00", "get Device.ManagementServer.URL",
		"set Device.Note=x Device.ManagementServer.URL=http://other.example", "set Device.Management%53erver.Username=x",
		"get Device.BulkData.URL", "set Device.BulkData.URL=http://other.example",
	} {
		w.say(line).hear("error denied *")
	}
	r.expectCalls(t, "")
	w.say("get Device.ManagementServer. Device.Note").hear(
		"value string Device.Note=", "value unsignedInt Device.ManagementServer.PeriodicInformInterval=60", "ok")
	if status, _ := w.say("status").in.ReadString('\n'); strings.Contains(status, "/cwmp") || strings.Contains(status, "acs.example") || !strings.Contains(status, "failed") {
		t.Errorf("the group got %s", status)
	}
	w.hear("ok")
	w.say("watch").hear("ok")
	r.setAsACS("Device.ManagementServer.URL", acsURL)
	w.hear("changed Device.ManagementServer.URL")
}

func TestWatchTellsNoSecret(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		w := r.connect(true)
		w.say("watch").hear("ok")
		r.connect(true).say("set Device.Note=local").hear("ok")
		r.setAsACS("Device.Note", "a b")
		r.setAsACS("Device.PIN", "1234")
		if _, err := r.model.As(datamodel.ACS).AddRow(t.Context(), "Device.List."); err != nil {
			t.Fatal(err)
		}
		w.hear("changed Device.Note=a%20b", "changed Device.PIN", "changed Device.List.1.")
	})
}

func TestStuckClientsAreDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		watcher := r.connect(true)
		watcher.say("watch").hear("ok")
		start := time.Now()
		for range 100 {
			r.setAsACS("Device.Note", strings.Repeat("x", 10000))
		}
		synctest.Wait()
		if _, err := watcher.in.ReadByte(); !errors.Is(err, io.EOF) {
			t.Errorf("the watcher is still connected: %v", err)
		}
		if time.Since(start) != 0 {
			t.Error("the watcher held up the session")
		}

		r.connect(true).say("busy")
		r.connect(true).say("get Device.Note").hear("value *", "ok")
		time.Sleep(sendTimeout + time.Second)
		r.expectCalls(t, "busy true; busy false")
	})
}

func TestBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		player, recorder := r.connect(false), r.connect(false)
		player.say("busy").hear("ok")
		recorder.say("busy").hear("ok")
		recorder.say("idle").hear("ok")
		r.expectCalls(t, "busy true")
		player.Close()
		synctest.Wait()
		r.expectCalls(t, "busy false")

		recorder.say("busy 10").hear("ok")
		recorder.say("busy 60").hear("ok")
		recorder.Close()
		time.Sleep(59 * time.Second)
		r.expectCalls(t, "busy true")
		time.Sleep(2 * time.Second)
		r.expectCalls(t, "busy false")
	})
}

func TestClaim(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		w := r.connect(false)
		expect := func(result <-chan error, want string) {
			t.Helper()
			if err := <-result; (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
				t.Fatalf("got %v, want %q", err, want)
			}
		}
		w.say("claim Device.Mute").hear("ok")
		r.connect(true).say("claim Device.").hear("error denied Device.Mute is already claimed")
		w.say("set Device.Note=x").hear("error usage *")

		result := r.setInBackground("Device.Mute", "1")
		w.hear("write 1 Device.Mute=true")
		w.say("publish Device.Mute=true").hear("ok")
		w.say("ok 1").say("ok 1")
		expect(result, "")

		result = r.setInBackground("Device.Mute", "0")
		w.hear("write 2 Device.Mute=false")
		w.say("ok 1").say("error 2 amplifier is off").hear("write 3 Device.Mute=true")
		w.say("ok 3")
		expect(result, "refused: amplifier is off")

		result = r.setInBackground("Device.Mute", "0")
		w.hear("write 4 Device.Mute=false")
		w.Close()
		expect(result, "went away")
		expect(r.setInBackground("Device.Mute", "0"), "read-only")
	})
}

func TestSilentClaimantCannotHoldAWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		w := r.connect(false)
		w.say("claim Device.Mute").hear("ok")
		go func() { _, _ = io.Copy(io.Discard, w) }()
		synctest.Wait()
		start := time.Now()
		// The write and its undoing each wait once.
		if err := <-r.setInBackground("Device.Mute", "1"); err == nil || time.Since(start) != 2*AnswerTimeout {
			t.Fatalf("got %v after %v", err, time.Since(start))
		}
	})
}

func TestWriteCutShortReachesTheNextClaimant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, err := state.New([]byte(`{"version":1,"model":{"unapplied":{"Device.Mute":"true"}}}`), nil)
		if err != nil {
			t.Fatal(err)
		}
		r := newRigOn(t, store)
		for _, dies := range []bool{true, false} {
			w := r.connect(false)
			w.say("claim Device.").hear("ok", "write 1 Device.Mute=true")
			if !dies {
				w.say("ok 1")
			}
			w.Close()
			synctest.Wait()
		}
		w := r.connect(false)
		w.say("claim Device.").hear("ok")
		synctest.Wait()
		w.say("inform").hear("ok")
	})
}

func FuzzRequests(f *testing.F) {
	f.Add("set Device.Note=a%20b\nget Device.\nstatus\n")
	f.Add("claim Device.\nok 1\nerror 1 no\nwatch\npublish Device.Mute=1\nwithdraw Device.\n")
	f.Add("dhcp 43 1:2\nbusy 5\nidle\nevent X A b\nget %\nreset")
	f.Fuzz(func(t *testing.T, input string) {
		r := newRig(t)
		conn := &scripted{Reader: strings.NewReader(input)}
		newPeer(r.server, conn, false).serve(t.Context())
		r.server.running.Wait()
		r.server.busy.lease(0)
		for line := range strings.Lines(conn.output.String()) {
			kind, _, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
			if !slices.Contains([]string{"ok", "error", "value", "status"}, kind) {
				t.Fatalf("forged line %q", line)
			}
			if kind != "error" && strings.Contains(line, "ManagementServer.URL="+acsURL) && !strings.Contains(input, "acs.example") {
				t.Fatalf("the group learned the URL: %q", line)
			}
		}
		if _, changed := r.model.Stored("Device.ManagementServer.URL"); changed {
			t.Fatal("the group set the URL")
		}
	})
}

func FuzzWords(f *testing.F) {
	f.Add("a b=\"c\"\r\n%+\x00", "\xff\u0085")
	f.Fuzz(func(t *testing.T, first, second string) {
		want := []string{"a" + first, second + "z"}
		line := string(formatLine(want...))
		got, err := parseWords(line[:len(line)-1])
		if err != nil || !slices.Equal(got, want) || strings.IndexAny(line, "\r\n") != len(line)-1 {
			t.Fatalf("%q became %q and then %q, %v", want, line, got, err)
		}
	})
}

// The daemon returns a request's memory when it hears of the request's end.
func TestEndOfEachRequestIsReported(t *testing.T) {
	r := newRig(t)
	client := r.connect(true)
	client.say("inform").hear("ok")
	client.say("nonsense").hear("error *")
	client.Close()
	r.server.running.Wait()
	if got := r.served.Load(); got != 2 {
		t.Errorf("heard of %d requests, want 2", got)
	}
}
