//go:build interop && !omit_usp && !omit_simulator && !omit_bulkdata

package e2e

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/internal/usp/wire"
	"github.com/stbagent/stbagent/lab/controller"
	"github.com/stbagent/stbagent/lab/usptest"
	"github.com/stbagent/stbagent/test/obuspa"
)

// comparedStep is one request of the script that both agents get.
type comparedStep struct {
	name    string
	request wire.Body
	// notifies lists the subscriptions that must each send one Notify after the request.
	notifies []string
}

func startUSPController(t *testing.T) *usptest.Controller {
	return usptest.Start(t, new(net.ListenConfig).Listen, "127.0.0.1:0")
}

func startComparedAgent(t *testing.T) *usptest.Controller {
	c := startUSPController(t)
	newBox(t, "", "platform: {kind: sim}", "device: {manufacturer: Acme, oui: 00AB12, product_class: Box, serial: "+boxSerial+"}",
		fmt.Sprintf("usp: {controllers: [{id: %q, websocket: %q}]}", usptest.ID, c.URL)).start()
	usptest.Next[*wire.OnBoardRequest](t, c) // This agent's own policy, which R-NOT.5 allows.
	return c
}

func startObuspa(t *testing.T) *usptest.Controller {
	c := startUSPController(t)
	process, err := obuspa.Command(acsSetting(t, "OBUSPA"), t.TempDir(), obuspa.Settings{
		EndpointID: "os::00AB12-" + boxSerial, Serial: boxSerial, ControllerID: usptest.ID, WebSocket: c.URL,
	})
	must(t, err)
	var log output
	process.Stdout, process.Stderr = &log, &log
	must(t, process.Start())
	t.Cleanup(func() {
		_ = process.Process.Kill() // It may have ended by itself.
		_ = process.Wait()
		if t.Failed() {
			t.Logf("obuspa's log:\n%s", &log)
		}
	})
	c.NextConnect(t)
	return c
}

// supportedNames lists an agent's objects, parameters, commands and events.
func supportedNames(t *testing.T, c *usptest.Controller) (names []string) {
	for _, object := range usptest.Do[*wire.GetSupportedDMResp](t, c, describeAll("Device.")).Results[0].Objects {
		names = append(names, object.Path)
		for _, p := range object.Params {
			names = append(names, object.Path+p.Name)
		}
		for _, command := range object.Commands {
			names = append(names, object.Path+command.Name)
		}
		for _, event := range object.Events {
			names = append(names, object.Path+event.Name)
		}
	}
	return names
}

// play sends a step to one agent, and returns what it says.
func (step comparedStep) play(t *testing.T, c *usptest.Controller, common map[string]bool) []string {
	said := statements{common: common}
	if response, failure := c.Try(t, step.request); failure != nil {
		said.message(failure)
	} else {
		said.message(response)
	}
	for _, id := range step.notifies {
		said.message(c.NextArrival(t, func(a controller.Arrival) bool { return a.Notify() != nil && a.Notify().SubscriptionID == id }).Notify())
	}
	return said.lines
}

// linesBeyond takes each of others out of lines once.
func linesBeyond(lines, others []string) []string {
	lines = inOrder(lines)
	for _, other := range others {
		if i, found := slices.BinarySearch(lines, other); found {
			lines = slices.Delete(lines, i, i+1)
		}
	}
	return lines
}

func TestObuspaGivesTheSameAnswers(t *testing.T) {
	theirs := startObuspa(t)
	ours := startComparedAgent(t)
	common := map[string]bool{}
	ourNames := supportedNames(t, ours)
	for _, name := range supportedNames(t, theirs) {
		if slices.Contains(ourNames, name) {
			common[name] = true
		}
	}
	script := comparedScript()
	differences := statedDifferences()
	agreed := 0
	for _, step := range script {
		weSay, theySay := step.play(t, ours, common), step.play(t, theirs, common)
		onlyOurs, onlyTheirs := linesBeyond(weSay, theySay), linesBeyond(theySay, weSay)
		var stated statedDifference
		for _, difference := range differences[step.name] {
			stated.ours = append(stated.ours, difference.ours...)
			stated.theirs = append(stated.theirs, difference.theirs...)
			stated.why += "\n\t" + difference.why
		}
		if !slices.Equal(onlyOurs, inOrder(stated.ours)) || !slices.Equal(onlyTheirs, inOrder(stated.theirs)) {
			t.Errorf("%s\nonly this agent says:\n\t%s\nonly obuspa says:\n\t%s\nthe stated differences:%s",
				step.name, strings.Join(onlyOurs, "\n\t"), strings.Join(onlyTheirs, "\n\t"), stated.why)
		}
		agreed += len(weSay) - len(onlyOurs)
	}
	for _, unasked := range ours.Notifies() {
		if unasked.SubscriptionID != "periodic" {
			t.Errorf("this agent also sent %+v", unasked.Notification)
		}
	}
	t.Logf("%d common names; %d requests, of which %d differ as stated; %d statements agree", len(common), len(script), len(differences), agreed)
}
