package e2e

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent/control"
	"github.com/stbagent/stbagent/cwmpclient/soap"
)

var kills = flag.Int("kills", 25, "how often TestRandomKills kills the agent")

const (
	panel = "Device.X_00AB12_Panel."
	slots = "Device.X_00AB12_Slot."

	panelVendor = `vendor:
  parameters:
    - {name: Device.X_00AB12_Panel.Level, writable: true, apply: [$DIR/apply]}
    - {name: Device.X_00AB12_Panel.Label, writable: true}
    - {name: "Device.X_00AB12_Slot.{i}.Text", writable: true}
  objects:
    - {name: Device.X_00AB12_Slot., max_rows: 1000}`
	// applyScript ignores input that a kill cut short, and cannot itself tear the file.
	applyScript = "#!/bin/sh -e\nread -r level\nprintf %s \"$level\" >\"$0.new\"\nmv \"$0.new\" \"$0.done\"\n"
	// applied stands, among the parameters, for what the apply command last wrote.
	applied = "(applied)"
)

// ledger is an ACS that changes a box without pause, and after each kill checks
// it against what was acknowledged.
type ledger struct {
	t           *testing.T
	box         *box
	acs         *httptest.Server
	connections atomic.Int32

	mu     sync.Mutex
	random *rand.Rand
	// settled is what the box must hold. With a change in flight it may hold proposed instead.
	settled, proposed map[string]string
	// scheduled is the event that the request in flight would schedule, and undelivered are
	// those acknowledged but not yet seen in an Inform.
	scheduled   string
	undelivered map[string]bool
	lastRow     int

	// steps counts down the changes of this run, and then reached is signalled.
	steps   int
	reached chan struct{}
	// resting makes it check and change nothing.
	resting bool

	serial, acknowledged, events, tookEffect, leftNoTrace int
}

func (l *ledger) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	envelope, _ := soap.Decode(body, soap.ACSLimits()) // The empty POST leaves Body nil.
	switch message := envelope.Body.(type) {
	case nil:
		send(getValues(panel, slots, server+"ParameterKey", server+"Username", "Device.DeviceInfo.ProvisioningCode"))(w, r)
		return
	case *soap.Inform:
		for _, event := range message.Event {
			delete(l.undelivered, event.Code+event.CommandKey)
		}
		send(&soap.InformResponse{})(w, r)
		return
	case *soap.GetParameterValuesResponse:
		l.audit(valuesIn(message))
	case *soap.Fault:
		// Only so many Informs can be scheduled at a time.
		if message.Code != soap.RequestDenied || l.scheduled == "" {
			l.t.Errorf("refused: %v", message)
		}
	default:
		l.acknowledged++
		if l.proposed != nil {
			l.settled = l.proposed
		} else {
			l.expectEvent(l.scheduled)
		}
	}
	l.proposed, l.scheduled = nil, ""
	if l.steps--; l.steps == 0 {
		l.reached <- struct{}{}
	}
	if l.resting {
		w.WriteHeader(http.StatusNoContent)
	} else {
		send(l.nextChange())(w, r)
	}
}

func (l *ledger) expectEvent(event string) {
	l.undelivered[event] = true
	l.events++
}

func (l *ledger) audit(found map[string]string) {
	level, _ := os.ReadFile(l.box.path("apply.done")) // It is absent until the first set.
	found[applied] = string(level)
	switch {
	case l.settled == nil:
	case l.proposed != nil && maps.Equal(found, l.proposed):
		l.tookEffect++
	case !maps.Equal(found, l.settled):
		l.t.Errorf("the box holds\n%v\nbut had acknowledged\n%v\nand was asked for\n%v", found, l.settled, l.proposed)
	case l.proposed != nil:
		l.leftNoTrace++
	}
	l.settled = found
}

func (l *ledger) nextChange() soap.Message {
	l.serial++
	key := "k" + strconv.Itoa(l.serial)
	var rows []string
	for _, path := range slices.Sorted(maps.Keys(l.settled)) {
		if strings.HasPrefix(path, slots) {
			rows = append(rows, path)
			number, _ := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(path, slots), ".Text"))
			l.lastRow = max(l.lastRow, number)
		}
	}
	choice := l.random.IntN(10)
	switch choice {
	case 0:
		l.scheduled = "M Reboot" + key
		return &soap.Reboot{CommandKey: key}
	case 1:
		l.scheduled = "M ScheduleInform" + key
		return &soap.ScheduleInform{DelaySeconds: 1, CommandKey: key}
	case 2:
		l.raiseVendorEvent(key)
	}
	l.proposed = maps.Clone(l.settled)
	l.proposed[server+"ParameterKey"] = key
	switch {
	case choice < 5 && len(rows) < 4:
		l.proposed[fmt.Sprint(slots, l.lastRow+1, ".Text")] = ""
		return &soap.AddObject{ObjectName: slots, ParameterKey: key}
	case choice < 5:
		row := rows[l.random.IntN(len(rows))]
		delete(l.proposed, row)
		return &soap.DeleteObject{ObjectName: strings.TrimSuffix(row, "Text"), ParameterKey: key}
	}
	set := &soap.SetParameterValues{ParameterKey: key}
	for _, path := range append(rows, panel+"Level", panel+"Label", server+"Username", "Device.DeviceInfo.ProvisioningCode") {
		l.proposed[path], set.ParameterList = key, append(set.ParameterList, soap.ParameterValue{Name: path, Value: key})
	}
	l.proposed[applied] = key
	return set
}

// raiseVendorEvent books an event as the box's own software does. It fails if the agent is killed meanwhile.
func (l *ledger) raiseVendorEvent(name string) {
	client, err := control.Dial(l.t.Context(), control.SocketPath(l.box.path("state")))
	if err != nil {
		return
	}
	defer client.Close()
	if client.Do(l.t.Context(), "event", name) == nil {
		l.expectEvent("X 00AB12 " + name)
	}
}

// live boots the box, and kills it a while after the ACS has had so many replies.
// It returns how long those took.
func (l *ledger) live(replies int, linger time.Duration) time.Duration {
	l.mu.Lock()
	l.steps = replies
	l.mu.Unlock()

	// The agent's children inherit this pipe, so it ends when they have all gone, as in a power cut.
	gone, alive, err := os.Pipe()
	must(l.t, err)
	defer gone.Close()
	b, began := l.box, time.Now()
	b.newBootID()
	b.process = b.exec("run")
	b.process.Stderr, b.process.ExtraFiles = &b.log, []*os.File{alive}
	must(l.t, errors.Join(b.process.Start(), alive.Close()))
	if replies > 0 {
		select {
		case <-l.reached:
		case <-time.After(waitLimit):
			l.t.Error("the agent has stopped answering")
		}
	}
	took := time.Since(began)
	time.Sleep(linger)
	b.kill()
	_, _ = io.Copy(io.Discard, gone) // Only its end matters.
	l.drain()
	return took
}

// drain waits until the ACS has dealt with all that the dead agent sent.
// Connections are accepted in order, so none is left behind a new one.
func (l *ledger) drain() {
	marker, err := net.Dial("tcp", l.acs.Listener.Addr().String())
	must(l.t, err)
	defer marker.Close()
	_, err = io.WriteString(marker, "not HTTP\r\n")
	must(l.t, err)
	_, _ = io.Copy(io.Discard, marker) // The refusal ends it.
	eventually(l.t, "the ACS's connections to end", func() bool { return l.connections.Load() == 0 })
}

func (l *ledger) countConnection(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		l.connections.Add(1)
	case http.StateClosed:
		l.connections.Add(-1)
	}
}

func TestRandomKills(t *testing.T) {
	t.Parallel()
	l := &ledger{t: t, random: rand.New(rand.NewPCG(1, 2)), undelivered: map[string]bool{}, reached: make(chan struct{}, 1)}
	l.acs = httptest.NewUnstartedServer(l)
	l.acs.Config.ConnState = l.countConnection
	l.acs.Start()
	defer l.acs.Close()
	l.box = newBox(t, l.acs.URL, panelVendor, "hooks: {reboot: ['true']}")
	writeFile(t, l.box.path("apply"), applyScript)

	// The delays follow this machine's speed, so that kills land all over a start and a change.
	startTime := l.live(1, 0)
	changeTime := max(l.live(11, 0)-startTime, 10*time.Millisecond) / 10
	for done := 2; done < *kills && !t.Failed(); done++ {
		l.box.log.text.Reset()
		if replies := rand.IntN(8); replies == 0 {
			l.live(0, rand.N(startTime))
		} else {
			l.live(replies, rand.N(2*changeTime))
		}
		if log := l.box.log.String(); strings.Contains(log, "damaged") {
			t.Errorf("kill %d damaged a state file", done)
		}
	}

	l.resting = true
	time.Sleep(time.Second) // Every booked Inform is then due.
	l.live(1, 0)
	if len(l.undelivered) > 0 {
		t.Errorf("acknowledged but never reported: %q", slices.Sorted(maps.Keys(l.undelivered)))
	}
	t.Logf("%d kills, %d acknowledged requests, %d durable events; of the changes cut off, %d took effect whole and %d not at all",
		*kills, l.acknowledged, l.events, l.tookEffect, l.leftNoTrace)
}
