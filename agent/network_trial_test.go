package agent_test

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects/declared"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/lab/acstest"
	"github.com/stbagent/stbagent/platform"
)

const (
	wifiProfile   = "Device.WiFi.EndPoint.101.Profile.1."
	wifiKey       = wifiProfile + "Security.KeyPassphrase"
	firstDNS      = "Device.DNS.Client.Server.2.DNSServer"
	vlan          = "Device.X_00AB12_VLAN"
	networkChange = "Device.X_00AB12_NetworkChange."
	changeEvent   = "X 00AB12 NetworkChange"
	undoneEvent   = "X 00AB12 NetworkChangeUndone"

	rightKey = "the right key"
	wrongKey = "a wrong key"
)

// homeNetwork plays three hooks, and cuts the box off while one of their settings is wrong.
type homeNetwork struct {
	*rig
	key, savedKey, dns, vlan string
	// calls has each run's arguments and input.
	calls []string
	// failing is the step that fails.
	failing string
	// slowness is how long each step but the check takes.
	slowness time.Duration
}

func onHomeNetwork(t *testing.T, test func(*testing.T, *homeNetwork)) {
	virtual(t, func(t *testing.T, r *rig) {
		h := &homeNetwork{rig: r, key: rightKey, dns: "203.0.113.53", vlan: "1"}
		r.runner = h
		r.config.Vendor.WriteHooks = []declared.WriteHook{
			{Path: "Device.WiFi.", Command: platform.Command{"wifi"}, Network: true, Steps: true},
			{Path: "Device.DNS.Client.", Command: platform.Command{"dns"}, Network: true},
			{Path: "Device.Time.", Command: platform.Command{"time"}},
		}
		r.config.Vendor.Parameters = []declared.Parameter{
			{Name: vlan, Value: new("1"), Writable: true, Apply: platform.Command{"vlan"}, Network: true},
		}
		r.register()
		test(t, h)
	})
}

func (h *homeNetwork) Run(ctx context.Context, command platform.Command, input []byte) (output []byte, err error) {
	if h.slowness > 0 && !slices.Contains(command, "check") {
		select {
		case <-time.After(h.slowness):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	name, line := strings.Join(command, " "), strings.TrimSuffix(string(input), "\n")
	h.calls = append(h.calls, strings.TrimSpace(name+" "+line))
	_, value, _ := strings.Cut(line, "=")
	switch name {
	case h.failing:
		return nil, errors.New(name + " is broken")
	case "wifi save":
		h.savedKey = h.key
	case "wifi apply":
		h.key = value
	case "wifi undo":
		h.key, output = h.savedKey, []byte("the key was refused\n")
	case "dns":
		h.dns = value
	case "vlan":
		h.vlan = line
	}
	h.dialErr = nil
	if h.key == wrongKey || h.dns == "192.0.2.99" || h.vlan == "99" {
		h.dialErr = syscall.ETIMEDOUT
	}
	return output, nil
}

func (h *homeNetwork) fail(step string) { h.locked(func() { h.failing = step }) }

func (h *homeNetwork) expectCalls(want ...string) {
	h.t.Helper()
	synctest.Wait()
	h.locked(func() {
		if !slices.Equal(h.calls, want) {
			h.t.Errorf("the hooks got %q, want %q", h.calls, want)
		}
		h.calls = nil
	})
}

func (h *homeNetwork) expectValue(path, want string) {
	h.t.Helper()
	if got := h.value(path); got != want {
		h.t.Errorf("%s is %q, want %q", path, got, want)
	}
}

// awaitUndone returns the session that reports an undo, whose reason must hold the given text.
func (h *homeNetwork) awaitUndone(reason string) acstest.Session {
	h.t.Helper()
	session := h.acs.Next(h.t)
	synctest.Wait()
	got, _ := session.Value(networkChange + "UndoneReason")
	if !slices.Contains(session.Events(), undoneEvent) || !strings.Contains(got, reason) {
		h.t.Fatalf("a session with %q and the reason %q, want %q", session.Events(), got, reason)
	}
	return session
}

func (h *homeNetwork) expectNoKeyOnFlash() {
	h.t.Helper()
	h.locked(func() {
		if strings.Contains(string(h.flash), " key\"") {
			h.t.Errorf("the flash holds a key: %s", h.flash)
		}
	})
}

func TestANetworkChangeIsAppliedAfterTheSessionAndKept(t *testing.T) {
	onHomeNetwork(t, func(t *testing.T, h *homeNetwork) {
		h.expectValue(networkChange+"Status", "None")
		read := &soap.GetParameterValues{ParameterNames: []string{vlan, networkChange + "Status", wifiKey}}
		replies := h.call(set(wifiKey, "another key", vlan, "7"), read)
		if replies[0].(*soap.SetParameterValuesResponse).Status != 1 {
			t.Error("the ACS was told that the change is in effect")
		}
		var values []string
		for _, p := range replies[1].(*soap.GetParameterValuesResponse).ParameterList {
			values = append(values, p.Value)
		}
		if slices.Sort(values); !slices.Equal(values, []string{"", "7", "Pending"}) {
			t.Errorf("the session read %q", values)
		}
		h.expectCalls("wifi check "+wifiKey+"=", "wifi save", "wifi apply "+wifiKey+"=another key", "vlan 7")

		if status, _ := h.next(changeEvent).Value(networkChange + "Status"); status != "Applied" {
			t.Errorf("the Inform has the status %q", status)
		}
		h.expectCalls("wifi forget")
		h.expectNoKeyOnFlash()
		writes := h.written()
		h.quiet(24 * time.Hour)
		if h.written() != writes {
			t.Error("the flash was written after the trial")
		}
		h.powerCut()
		h.next("1 BOOT")
		h.expectValue(vlan, "7")
		h.expectCalls()
	})
}

func TestAChangeThatCutsTheBoxOffIsUndone(t *testing.T) {
	for _, c := range []struct{ path, wrong, old, undo, reason string }{
		{wifiKey, wrongKey, "", "wifi undo", "timed out; the key was refused"},
		{firstDNS, "192.0.2.99", "203.0.113.53", "dns " + firstDNS + "=203.0.113.53", "the ACS was out of reach"},
		{vlan, "99", "1", "vlan 1", "the ACS was out of reach"},
	} {
		onHomeNetwork(t, func(t *testing.T, h *homeNetwork) {
			h.call(set(c.path, c.wrong))
			began := time.Now()
			h.awaitUndone(c.reason)
			if took := time.Since(began); took < 5*time.Minute || took > 6*time.Minute || !slices.Contains(h.calls, c.undo) {
				t.Errorf("undone after %v, by %q", took, h.calls)
			}
			h.expectValue(c.path, c.old)
			h.expectValue(networkChange+"Status", "Undone")
			h.expectValue(networkChange+"UndoneParameters", c.path)
			h.expectValue(networkChange+"UndoneCount", "1")
			h.expectNoKeyOnFlash()
			h.quiet(time.Hour)
		})
	}
}

// The power fails just after each write to the flash, with the box's Wi-Fi as it was at that moment.
func TestAWrongKeyIsUndoneWhereverThePowerFails(t *testing.T) {
	type moment struct {
		flash         []byte
		key, savedKey string
	}
	var moments []moment
	onHomeNetwork(t, func(_ *testing.T, h *homeNetwork) {
		h.locked(func() {
			var last []byte
			h.onWrite = func() {
				if last != nil {
					moments = append(moments, moment{last, h.key, h.savedKey}) // Just before this write.
				}
				if last != nil || strings.Contains(string(h.flash), wrongKey) {
					last = h.flash
					moments = append(moments, moment{last, h.key, h.savedKey})
				}
			}
		})
		h.call(set(wifiKey, wrongKey))
		h.awaitUndone("out of reach")
		h.locked(func() { h.onWrite = nil })
	})
	if len(moments) < 10 {
		t.Fatalf("only %d moments", len(moments))
	}
	for i, m := range moments {
		onHomeNetwork(t, func(t *testing.T, h *homeNetwork) {
			h.stop()
			h.flash, h.key, h.savedKey = m.flash, m.key, m.savedKey
			if m.key == wrongKey {
				h.dialErr = syscall.ETIMEDOUT
			}
			h.box.Reboot()
			h.start()
			time.Sleep(10 * time.Minute)
			synctest.Wait()
			if h.key != rightKey || !h.Status().Connected || h.value(networkChange+"UndoneCount") != "1" {
				t.Errorf("moment %d: the key is %q after %q", i, h.key, h.calls)
			}
			h.expectNoKeyOnFlash()
		})
	}
}

func TestABoxThatKeepsRestartingUndoesTheChange(t *testing.T) {
	onHomeNetwork(t, func(_ *testing.T, h *homeNetwork) {
		h.call(set(wifiKey, wrongKey))
		for range 3 {
			time.Sleep(time.Minute)
			h.powerCut()
		}
		time.Sleep(time.Minute)
		h.powerCut()
		h.awaitUndone("out of reach")
	})
}

func TestAShortOutageUndoesNothing(t *testing.T) {
	onHomeNetwork(t, func(_ *testing.T, h *homeNetwork) {
		h.call(set(vlan, "7"))
		h.locked(func() { h.dialErr = syscall.ETIMEDOUT })
		time.Sleep(5 * time.Minute)
		h.locked(func() { h.dialErr = nil })
		h.next(changeEvent)
		h.expectCalls("vlan 7")
		h.expectValue(networkChange+"Status", "Applied")
	})
}

func TestASessionOverTheOldLinkProvesNothing(t *testing.T) {
	onHomeNetwork(t, func(_ *testing.T, h *homeNetwork) {
		h.call(set(vlan, "99"))
		h.locked(func() { h.dialErr = nil })
		h.call(set(vlan, "8")) // It waits for the first trial, and must not take 99 for the old value.
		h.locked(func() { h.dialErr = syscall.ETIMEDOUT })
		h.awaitUndone("out of reach")
		h.next(changeEvent)
		h.expectCalls("vlan 99", "vlan 1", "vlan 8")
		h.expectValue(vlan, "8")
	})
}

func TestAFailingNetworkHook(t *testing.T) {
	for step, calls := range map[string][]string{
		"wifi save":  {"wifi save", "wifi forget"},
		"wifi apply": {"wifi save", "wifi apply " + wifiKey + "=another key", "wifi undo", "wifi forget"},
	} {
		onHomeNetwork(t, func(_ *testing.T, h *homeNetwork) {
			h.fail(step)
			h.call(set(wifiKey, "another key"))
			h.awaitUndone(step + " is broken")
			h.expectCalls(append([]string{"wifi check " + wifiKey + "="}, calls...)...)
			h.expectNoKeyOnFlash()
		})
	}
}

func TestAFailedUndoIsRepeated(t *testing.T) {
	onHomeNetwork(t, func(_ *testing.T, h *homeNetwork) {
		h.fail("wifi undo")
		h.call(set(wifiKey, wrongKey))
		time.Sleep(time.Hour)
		h.powerCut()
		time.Sleep(time.Hour)
		h.expectValue(networkChange+"Status", "UndoFailed")
		h.fail("")
		h.awaitUndone("the key was refused")
	})
}

func TestAFailedUndoEndsOnceTheACSIsInReach(t *testing.T) {
	onHomeNetwork(t, func(_ *testing.T, h *homeNetwork) {
		h.fail("vlan")
		h.call(set(vlan, "7"))
		h.next(changeEvent)
		h.awaitUndone("the undo failed: vlan is broken")
		h.expectValue(networkChange+"Status", "UndoFailed")
		h.fail("")
		h.call(set(vlan, "8"))
		h.next(changeEvent)
		h.expectValue(networkChange+"Status", "Applied")
	})
}

func TestARefusedNetworkChangeLeavesNothing(t *testing.T) {
	for _, c := range []struct {
		failing, complaint string
		request            *soap.SetParameterValues
	}{
		{"wifi check", "wifi check is broken", set(wifiKey, wrongKey)},
		{"time", "time is broken", set(wifiKey, wrongKey, "Device.Time.NTPServer1", "ntp.example.net")},
		{"", "one line", set(wifiProfile+"SSID", "two\nlines")},
		{"", "control character", set(wifiKey, "eight or\nmore")},
		{"", "8 to 63 bytes", set(wifiKey, "short")},
		{"", "32 bytes", set(wifiProfile+"SSID", strings.Repeat("机", 11))},
	} {
		onHomeNetwork(t, func(t *testing.T, h *homeNetwork) {
			h.fail(c.failing)
			if fault, _ := h.call(c.request)[0].(*soap.Fault); fault == nil || !strings.Contains(fault.Error(), c.complaint) {
				t.Errorf("got %v, want %q", fault, c.complaint)
			}
			h.quiet(time.Hour)
			h.expectValue(networkChange+"Status", "None")
			h.expectNoKeyOnFlash()
		})
	}
}

func TestAKeyNeedsAHookThatCanRestoreIt(t *testing.T) {
	onHomeNetwork(t, func(t *testing.T, h *homeNetwork) {
		h.stop()
		h.config.Vendor.WriteHooks[0].Steps = false
		h.start()
		synctest.Wait()
		if fault, _ := h.call(set(wifiKey, wrongKey))[0].(*soap.Fault); fault == nil || !strings.Contains(fault.Error(), "could not undo") {
			t.Errorf("got %v", fault)
		}
		h.expectCalls()
	})
}

func TestALocalNetworkChangeNeedsNoACS(t *testing.T) {
	onHomeNetwork(t, func(t *testing.T, h *homeNetwork) {
		h.setLocally(vlan, "99")
		h.expectCalls("vlan 99")
		h.quiet(time.Hour)
		h.expectValue(vlan, "99")

		h.fail("wifi apply")
		if err := h.Set(t.Context(), []datamodel.Request{{Change: datamodel.Change{Path: wifiKey, Value: wrongKey}}}); err == nil {
			t.Error("a failed hook went unreported")
		}
	})
}

func TestANetworkChangeWaitsForAnOrderedReboot(t *testing.T) {
	onHomeNetwork(t, func(_ *testing.T, h *homeNetwork) {
		h.call(set(vlan, "99"), &soap.Reboot{})
		time.Sleep(30 * time.Second)
		h.expectCalls("reboot")
		h.powerCut()
		h.awaitUndone("out of reach")
		h.expectCalls("vlan 99", "vlan 1")
	})
}

func TestAResetUndoesAChangeOnTrial(t *testing.T) {
	onHomeNetwork(t, func(t *testing.T, h *homeNetwork) {
		h.call(set(vlan, "99"))
		h.must(h.Reset(t.Context()))
		h.expectCalls("vlan 99", "vlan 1")
		h.next("0 BOOTSTRAP", "1 BOOT")
	})
}

func TestSlowNetworkHooksStillUndoAChange(t *testing.T) {
	onHomeNetwork(t, func(_ *testing.T, h *homeNetwork) {
		h.slowness = 30 * time.Second
		h.call(set(wifiKey, wrongKey, vlan, "7"))
		h.awaitUndone("out of reach")
		h.expectValue(networkChange+"Status", "Undone")
	})
}

// A release without trials reports its boot, and leaves the rest of the state as it is.
func TestAChangeThatARollbackLeftIsDropped(t *testing.T) {
	for status, requests := range map[string][]soap.Message{
		"Undone":     {set(wifiKey, wrongKey), &soap.Reboot{}},
		"UndoFailed": {set(wifiKey, wrongKey)},
	} {
		onHomeNetwork(t, func(_ *testing.T, h *homeNetwork) {
			h.call(requests...)
			h.stop()
			h.flash = regexp.MustCompile(`("boot_reported": ?")`).ReplaceAll(h.flash, []byte("${1}later"))
			h.key, h.dialErr, h.calls = "a later one", nil, nil
			h.box.Reboot()
			h.start()
			h.awaitUndone("an older release has run")
			h.expectValue(networkChange+"Status", status)
			h.quiet(time.Hour)
			h.expectCalls("wifi forget")
			h.expectNoKeyOnFlash()
		})
	}
}
