package e2e

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/agent/control"
	"github.com/stbagent/stbagent/internal/usp/wire"
	"github.com/stbagent/stbagent/lab/usptest"
)

// The box is killed as soon as it has answered, and comes back as the released agent.
func TestUSPWritesToVendorParametersOutlastAKillAndARollback(t *testing.T) {
	t.Parallel()
	acs, url := startACS(t)
	c := usptest.Start(t, (&net.ListenConfig{}).Listen, "127.0.0.1:0")
	withUSP := onlyController(c)
	b := newBox(t, url, panelVendor, withUSP)
	writeFile(t, b.path("apply"), applyScript)
	b.start()
	c.NextConnect(t)
	acs.Next(t)

	add := &wire.Add{}
	for _, text := range []string{"one", "two", "three"} {
		add.Objects = append(add.Objects, wire.ObjectSettings{Path: slots, Settings: []wire.Setting{{Param: "Text", Value: text}}})
	}
	usptest.Do[*wire.AddResp](t, c, add)
	c.Subscribe(t, "slots", "ObjectCreation", slots, "Persistent=true")
	c.Set(t, "Device.X_00AB12_Panel.Level=7", slots+`[Text=="three"].Text=last`)
	c.Delete(t, slots+`[Text=="two"].`)
	b.kill()
	level, err := os.ReadFile(b.path("apply.done"))
	must(t, err)
	expectEqual(t, "what the hook got", string(level), "7")

	want := map[string]string{slots + "1.Text": "one", slots + "3.Text": "last"}
	b.configure(url, panelVendor)
	b.command = []string{releasedProgram(t, "stbagent")}
	acs.Queue(getValues(slots), setValues(slots+"1.Text", "first"))
	b.reboot()
	expectEqual(t, "rows after the rollback", valuesIn(acs.Next(t).Replies[0]), want)
	b.stop()

	want[slots+"1.Text"] = "first"
	b.configure(url, panelVendor, withUSP)
	b.command = []string{program(t, "stbagent")}
	b.reboot()
	c.NextConnect(t)
	expectEqual(t, "rows after the upgrade", c.Get(t, slots), want)
	const subscription = "Device.LocalAgent.Subscription.1.ID"
	expectEqual(t, "the subscription", c.Get(t, subscription), map[string]string{subscription: "slots"})
}

func TestUSPWritesReachThePlayer(t *testing.T) {
	t.Parallel()
	const players = "Device.Services.STBService.1.AVPlayers."
	const language = players + "PreferredAudioLanguage"
	_, url := startACS(t)
	c := usptest.Start(t, (&net.ListenConfig{}).Listen, "127.0.0.1:0")
	b := newBox(t, url, onlyController(c))
	b.start()
	c.NextConnect(t)
	setTo := func(value string) *wire.Set {
		return &wire.Set{Objects: []wire.ObjectSettings{{Path: players, Settings: []wire.Setting{{Param: "PreferredAudioLanguage", Value: value, Required: true}}}}}
	}
	expectRefused := func(value string, want wire.Code) {
		t.Helper()
		if _, refusal := c.Try(t, setTo(value)); refusal == nil || refusal.ParamErrs[0].Code != want {
			t.Errorf("%s was answered with %+v, not %d", value, refusal, want)
		}
	}
	b.mustCLI("publish", language+"=en")
	expectRefused("de", wire.ParamNotWritable)

	player, err := net.Dial("unix", control.SocketPath(b.path("state")))
	must(t, err)
	defer player.Close()
	lines := bufio.NewScanner(player)
	_, err = fmt.Fprintln(player, "claim", players)
	must(t, err)
	lines.Scan()
	expectEqual(t, "the answer to the claim", lines.Text(), "ok")
	written := make(chan string, 3)
	go func() {
		for lines.Scan() {
			words := strings.Fields(lines.Text())
			written <- words[2]
			if words[2] == language+"=xx" {
				fmt.Fprintln(player, "error", words[1], "no such language")
			} else {
				fmt.Fprintln(player, "ok", words[1])
			}
		}
	}()

	c.Set(t, language+"=de")
	expectRefused("xx", wire.ParamActionFailed)
	for _, value := range []string{"de", "xx", "de"} {
		expectEqual(t, "what the player got", <-written, language+"="+value)
	}
	expectEqual(t, "the language", c.Get(t, language), map[string]string{language: "de"})
}

func TestUSPTellsOfTheRowsInsideADeletedOne(t *testing.T) {
	t.Parallel()
	_, url := startACS(t)
	c := usptest.Start(t, (&net.ListenConfig{}).Listen, "127.0.0.1:0")
	b := newBox(t, url, roomyVendor, onlyController(c))
	b.start()
	note := c.Add(t, noteTable)
	line := c.Add(t, note+"Line.")
	c.Subscribe(t, "lines", "ObjectDeletion", noteTable+"*.Line.")
	c.Delete(t, note)
	expectEqual(t, "the deleted row", usptest.Next[*wire.ObjectDeletion](t, c).Path, line)
}

func onlyController(c *usptest.Controller) string {
	return fmt.Sprintf("usp: {controllers: [{id: %q, websocket: %q}]}", usptest.ID, c.URL)
}
