package agent_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/agent/bulkdata"
	"github.com/stbagent/stbagent/agent/diagnostics"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/objects/declared"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/lab/acstest"
	"github.com/stbagent/stbagent/platform"
)

const slowPanel = "Device.X_00AB12_Panel."

// slowVendor runs make-believe commands. Each shows or sets one value, and takes
// as long as its name says.
type slowVendor struct {
	mu    sync.Mutex
	value string
	hung  bool
	runs  int
}

func (v *slowVendor) change(change func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	change()
}

func (v *slowVendor) Run(ctx context.Context, command platform.Command, input []byte) (output []byte, _ error) {
	takes, _ := time.ParseDuration(command[0])
	v.change(func() {
		v.runs++
		if input != nil {
			v.value = strings.TrimSpace(string(input))
		}
		if v.hung {
			takes = time.Hour
		}
		output = []byte(v.value)
	})
	select {
	case <-time.After(takes):
		return output, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// start is the rig's start, with these commands.
func (v *slowVendor) start(r *rig) {
	r.stop()
	store, err := state.New(r.flash, r)
	r.must(err)
	ctx, cancel := context.WithCancel(context.Background())
	r.Agent, err = agent.New(ctx, new(r.config), agent.Deps{
		Box: r.box, Store: store, Dial: r.dial, Runner: v,
		Features: []feature.Constructor{diagnostics.New, bulkdata.New},
	})
	r.must(err)
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	r.stop = func() {
		cancel()
		running.Wait()
	}
}

func slowPanelIn(session acstest.Session) (listed []string) {
	for _, p := range session.Inform.ParameterList {
		if name, ok := strings.CutPrefix(p.Name, slowPanel); ok {
			listed = append(listed, name+"="+p.Value)
		}
	}
	return listed
}

func expectSlowPanel(t *testing.T, session acstest.Session, want ...string) {
	t.Helper()
	if got := slowPanelIn(session); !slices.Equal(got, want) {
		t.Errorf("the Inform has %q, want %q", got, want)
	}
}

func TestHungVendorSourcesDoNotDelayAnInform(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		for i := range 20 {
			name := fmt.Sprint(slowPanel, "Level", i)
			r.config.Vendor.Parameters = append(r.config.Vendor.Parameters, declared.Parameter{Name: name, Command: platform.Command{"0s"}})
			r.config.Vendor.InformParameters = append(r.config.Vendor.InformParameters, name)
		}
		vendor := &slowVendor{value: "1"}
		r.acs.Queue(notifyAt(2, slowPanel+"Level0"), notifyAt(1, slowPanel+"Level1"))
		vendor.start(r)
		r.next("0 BOOTSTRAP", "1 BOOT")
		vendor.change(func() { vendor.hung, vendor.value = true, "2" })
		for range 20 { // Some of these meet a poll.
			time.Sleep(1700 * time.Millisecond)
			asked := time.Now()
			r.call()
			within(t, "the Inform", time.Since(asked), 0, time.Second/2)
		}
		vendor.change(func() { vendor.hung = false })
		expectSlowPanel(t, r.next("4 VALUE CHANGE"), "Level0=2", "Level1=2")
	})
}

func TestHungVendorCommandsDoNotDelayTheStart(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		command := platform.Command{"0s"}
		r.config.Vendor.Parameters = []declared.Parameter{
			{Name: slowPanel + "A", Writable: true, Apply: command, ApplyAtStart: true},
			{Name: slowPanel + "B", Writable: true, Apply: command, ApplyAtStart: true},
			{Name: slowPanel + "Card.{i}.Number"},
		}
		r.config.Vendor.Objects = []declared.Object{{Name: slowPanel + "Card.", Command: command}}
		r.config.Vendor.InformParameters = []string{slowPanel + "Card.1.Number"}
		vendor := new(slowVendor)
		r.acs.Queue(set(slowPanel+"A", "a", slowPanel+"B", "b"))
		vendor.start(r)
		r.next("0 BOOTSTRAP", "1 BOOT")

		// The power fails during a write, which is then due again.
		vendor.change(func() { vendor.hung = true })
		r.acs.Queue(set(slowPanel+"A", "cut"))
		r.must(r.Inform())
		time.Sleep(time.Second)
		var kept []byte
		r.locked(func() { kept = r.flash })
		r.stop()
		r.flash = kept
		r.box.Reboot()

		booted := time.Now()
		r.acs.Queue(set(server+"PeriodicInformInterval", "600"))
		vendor.start(r)
		session := r.acs.Next(t)
		if session.Err != nil { // It is the one that was cut.
			session = r.acs.Next(t)
		}
		if got := outcome(session.Replies[0]); got != "ok" {
			t.Errorf("a write to another parameter: %s", got)
		}
		within(t, "the boot session", time.Since(booted), 0, time.Second/2)
		time.Sleep(time.Minute)
		vendor.change(func() {
			if vendor.value != "b" {
				t.Errorf("the last value applied is %q", vendor.value)
			}
		})
	})
}

func TestSlowVendorSourceIsStillReported(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		const level = slowPanel + "Level"
		r.config.Vendor.Parameters = []declared.Parameter{
			{Name: level, Writable: true, Command: platform.Command{"2s"}, Apply: platform.Command{"0s"}},
			{Name: slowPanel + "Other", Command: platform.Command{"1s"}},
		}
		vendor := &slowVendor{value: "1"}
		r.acs.Queue(notifyAt(1, level), &soap.GetParameterValues{ParameterNames: []string{level}})
		vendor.start(r)
		if got := outcome(r.next("0 BOOTSTRAP", "1 BOOT").Replies[1]); got != "ok" {
			t.Errorf("reading it: %s", got)
		}

		// A passive change that one Inform cannot wait for is in the next.
		vendor.change(func() { vendor.value = "2" })
		expectSlowPanel(t, r.callAfterAMinute(t, "X 00AB12 Inform"))
		expectSlowPanel(t, r.callAfterAMinute(t, "4 VALUE CHANGE", "X 00AB12 Inform"), "Level=2")

		// The ACS's own write is no change, whatever was being read meanwhile.
		r.call(set(level, "3"))
		r.acs.Queue(notifyAt(1, slowPanel+"Other"))
		r.callAfterAMinute(t, "X 00AB12 Inform")
		r.callAfterAMinute(t, "X 00AB12 Inform")

		// Late readings do not set each other off.
		time.Sleep(time.Minute)
		vendor.change(func() { vendor.runs = 0 })
		time.Sleep(time.Hour)
		vendor.change(func() {
			if vendor.runs > 0 {
				t.Errorf("an idle agent ran %d commands", vendor.runs)
			}
		})

		r.call(notifyAt(0, slowPanel+"Other"), notifyAt(2, level))
		time.Sleep(time.Minute)
		vendor.change(func() { vendor.value = "4" })
		changed := time.Now()
		expectSlowPanel(t, r.next("4 VALUE CHANGE"), "Level=4")
		within(t, "the active notification", time.Since(changed), 0, r.config.Notifications.PollInterval+3*time.Second)
	})
}

func TestChangeIsReportedThoughItsSourceThenHangs(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.config.Vendor.Parameters = []declared.Parameter{{Name: slowPanel + "Level", Command: platform.Command{"100ms"}}}
		vendor := &slowVendor{value: "1"}
		r.acs.Queue(notifyAt(1, slowPanel+"Level"))
		vendor.start(r)
		r.next("0 BOOTSTRAP", "1 BOOT")
		vendor.change(func() { vendor.value = "2" })
		r.setLocally(server+"PeriodicInformInterval", "600") // A scan follows.
		vendor.change(func() { vendor.hung = true })
		expectSlowPanel(t, r.callAfterAMinute(t, "4 VALUE CHANGE", "X 00AB12 Inform"), "Level=2")
	})
}

func (r *rig) callAfterAMinute(t *testing.T, events ...string) acstest.Session {
	t.Helper()
	time.Sleep(time.Minute)
	synctest.Wait()
	r.must(r.Inform())
	return r.next(events...)
}

func TestSlowInformParameterIsInTheFirstInform(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.config.Vendor.Parameters = []declared.Parameter{{Name: slowPanel + "Level", Command: platform.Command{"2s"}}}
		r.config.Vendor.InformParameters = []string{slowPanel + "Level"}
		r.config.Jitter.BootMin, r.config.Jitter.BootMax = 3*time.Second, 4*time.Second
		(&slowVendor{value: "1"}).start(r)
		expectSlowPanel(t, r.next("0 BOOTSTRAP", "1 BOOT"), "Level=1")
	})
}
