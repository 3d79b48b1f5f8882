package agent_test

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/agent/status"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/lab/acstest"
	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/sim"
)

func TestRestartIsNotABoot(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.register()
		writes := r.written()
		r.start()
		r.quiet(time.Hour)
		if r.written() != writes {
			t.Error("a restart wrote the flash")
		}
		r.stop()
		r.box.SetAddress(netip.MustParseAddr("192.0.2.7"))
		r.start()
		r.next("4 VALUE CHANGE")

		writes = r.written()
		r.powerCut()
		r.next("1 BOOT")
		if extra := r.written() - writes; extra != 2 {
			t.Errorf("a boot wrote the flash %d times, want once at its Inform and once at the end of the session", extra)
		}
	})
}

func TestRestartKeepsAnUndeliveredBoot(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		r.register()
		r.acs.Fail(acstest.Failure{InformFault: soap.ACSInternalError})
		r.powerCut()
		r.next("1 BOOT")
		r.start()
		r.next("1 BOOT")
	})
}

func TestNoNetworkAtBoot(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.dialErr = syscall.ENETUNREACH
		r.start()
		time.Sleep(72 * time.Hour)
		if status := r.Status(); status.Connected || !strings.Contains(status.Reason, "unreachable") || status.NextSession.Reason != "retry" {
			t.Errorf("status %+v", status)
		}
		r.locked(func() { r.dialErr = nil })
		if r.next("0 BOOTSTRAP", "1 BOOT"); !r.Status().Connected {
			t.Errorf("status %+v", r.Status())
		}
	})
}

func TestStateCopiedFromAnotherBox(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.register()
		r.stop()
		r.box = sim.New("SN2")
		if serial := r.register().Inform.DeviceID.SerialNumber; serial != "SN2" {
			t.Errorf("serial %q", serial)
		}
	})
}

// board is a box whose identity a test dictates.
type board struct {
	*sim.Box
	fingerprint string
	answers     []error
	serial      platform.Finding
}

func (b *board) Fingerprint() string { return b.fingerprint }

func (b *board) Identify(context.Context) (_ platform.Finding, err error) {
	if len(b.answers) > 0 {
		err, b.answers = b.answers[0], b.answers[1:]
	}
	return b.serial, err
}

func TestSerialIsStable(t *testing.T) {
	absent, timeout := &platform.NoIdentityError{}, errors.New("no reply")
	synctest.Test(t, func(t *testing.T) {
		store, config := state.InMemory(), smallestValidConfig()
		for _, step := range []struct {
			why, fingerprint, found, source, want string
			answers                               []error
		}{
			{"a source that errs is retried", "chip1", "A", "uart", "A", []error{timeout, timeout}},
			{"an upgrade adds a source", "chip1", "B", "cmdline", "A", nil},
			{"an upgrade adds a fact", "chip1 soc=1", "B", "cmdline", "A", nil},
			{"other hardware", "chip2", "C", "uart", "C", nil},
			{"other hardware with no serial", "chip3", "", "", "", []error{absent}},
			{"no fingerprint", "", "D", "file", "D", nil},
			{"no fingerprint, and the source is gone", "", "", "", "D", []error{absent}},
			{"no fingerprint, and another source", "", "E", "mac", "D", nil},
			{"no fingerprint, and a copied state", "", "F", "file", "F", nil},
		} {
			box := &board{sim.New(""), step.fingerprint, step.answers, platform.Finding{Value: step.found, Source: step.source}}
			got := ""
			if a, err := agent.New(t.Context(), &config, agent.Deps{Box: box, Store: store}); err == nil {
				got = a.Status().Serial
			}
			if err := agent.Wipe(store); got != step.want || err != nil {
				t.Errorf("%s: serial %q, want %q (%v)", step.why, got, step.want, err)
			}
		}
	})
}

func TestNoMoveFromHTTPSToHTTP(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		plain := r.config.ACS.URL
		r.config.ACS.URL = "https://192.0.2.2/"
		for _, allowed := range []bool{false, true} {
			r.config.ACS.AllowDowngrade = allowed
			r.start()
			if err := r.Set(t.Context(), []datamodel.Request{{Change: datamodel.Change{Path: server + "URL", Value: plain}}}); (err == nil) != allowed {
				t.Errorf("allowed %v: %v", allowed, err)
			}
		}
	})
}

func TestFallback(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.config.ACS.FallbackAfter = 6 * time.Hour
		moved := r.register(set(server+"URL", "http://192.0.2.2/")).Time
		time.Sleep(4 * time.Hour)
		r.powerCut()
		within(t, "the way home", r.next("0 BOOTSTRAP").Time.Sub(moved), 6*time.Hour, 6*time.Hour)
		if source := r.Status().ACSSource; source != status.FromFile {
			t.Errorf("the URL comes from %q", source)
		}
		r.quiet(48 * time.Hour)
	})
}

func TestFallbackReturnsToAGoodChangeAfterAnOutage(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.config.ACS.FallbackAfter, r.config.ACS.Password = time.Hour, "old"
		r.register(set(server+"Password", "new"))
		r.locked(func() { r.dialErr = syscall.ECONNREFUSED })
		r.must(r.RaiseEvent("A"))
		var tried []string
		for range 3 {
			password, _ := r.Model().Stored(server + "Password")
			tried = append(tried, password)
			time.Sleep(61 * time.Minute)
		}
		if !slices.Equal(tried, []string{"new", "", "new"}) {
			t.Errorf("stored passwords, hour by hour: %q", tried)
		}
	})
}

func TestFallbackCanBeTurnedOff(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.config.ACS.FallbackAfter = 0
		r.register(set(server+"URL", "http://192.0.2.2/"))
		if time.Sleep(30 * 24 * time.Hour); len(r.acs.Sessions()) != 1 {
			t.Error("the box went back to its old ACS")
		}
	})
}

func offer(url string) []byte { return append([]byte{2, 2, 'p', 'c', 1, byte(len(url))}, url...) }

func TestDHCPDiscovery(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		url := r.config.ACS.URL
		r.config.ACS.URL, r.config.ACS.DHCPDiscovery = "", true
		r.start()
		r.quiet(time.Hour)
		r.must(r.DHCP(43, offer(url)))
		if code, _ := r.next("0 BOOTSTRAP", "1 BOOT").Value(info + "ProvisioningCode"); code != "pc" || r.Status().ACSSource != status.FromDHCP {
			t.Errorf("code %q, status %+v", code, r.Status())
		}
		r.must(r.DHCP(43, offer(url+"/other")))
		r.quiet(time.Hour)

		r.call(set(server+"URL", "http://192.0.2.2/"))
		lost := time.Now()
		within(t, "rediscovery", r.next("0 BOOTSTRAP").Time.Sub(lost), 300*time.Second, 300*time.Second)
	})
}

func TestDHCPNeverReplacesAConfiguredACS(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		rogue := r.config.ACS.URL
		r.config.ACS.URL = "http://192.0.2.2/"
		for _, discovery := range []bool{false, true} {
			r.config.ACS.DHCPDiscovery = discovery
			r.start()
			err := r.DHCP(43, offer(rogue))
			if time.Sleep(24 * time.Hour); len(r.acs.Sessions()) > 0 || (err == nil) != discovery {
				t.Errorf("discovery %v: %v, and %d sessions", discovery, err, len(r.acs.Sessions()))
			}
		}
	})
}

func TestEnableCWMP(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.config.Periodic.Enable = true
		r.register(set(server+"EnableCWMP", "false", server+"ConnectionRequestPassword", "ring"))
		if r.quiet(5 * time.Hour); r.Status().ConnectionRequest.Listening || r.Inform() == nil {
			t.Errorf("status %+v", r.Status())
		}
		r.setLocally(server+"EnableCWMP", "true")
		r.next("2 PERIODIC")
	})
}

func TestRefusedTransferCompleteIsRepeatedWithBackoff(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.config.Transfers.Upload.LogFiles = []string{"/nonexistent/log"}
		r.register(&soap.Upload{CommandKey: "u", FileType: "4 Vendor Log File 1", URL: "http://192.0.2.3/", DelaySeconds: 1})
		r.acs.Fail(slices.Repeat([]acstest.Failure{{TransferCompleteFault: soap.ACSInternalError}}, 2)...)
		last := r.next("7 TRANSFER COMPLETE", "M Upload")
		for _, low := range []time.Duration{5 * time.Second, 10 * time.Second} {
			session := r.next("7 TRANSFER COMPLETE", "M Upload")
			within(t, "the repeat", session.Time.Sub(last.Time), low, 2*low)
			if last = session; len(session.Requests) != 1 || session.Inform.RetryCount != 0 {
				t.Errorf("requests %v, retry count %d", session.Requests, session.Inform.RetryCount)
			}
		}
		r.quiet(24 * time.Hour)
	})
}

func TestFallbackGivesARepairItsFullTime(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.config.ACS.FallbackAfter = 6 * time.Hour
		r.register()
		r.locked(func() { r.dialErr = syscall.ECONNREFUSED })
		r.must(r.RaiseEvent("A"))
		time.Sleep(7 * time.Hour)
		r.setLocally(server+"URL", "http://192.0.2.2/new")
		if time.Sleep(5 * time.Hour); r.value(server+"URL") != "http://192.0.2.2/new" {
			t.Error("the new URL was dropped early")
		}
	})
}

func TestRestartKeepsAValueChange(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		r.register(set(server+"DefaultActiveNotificationThrottle", "600"))
		r.setLocally(info+"ProvisioningCode", "local")
		r.start()
		r.next("4 VALUE CHANGE")
		r.start()
		r.quiet(time.Hour)
	})
}

func TestOldACS(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		refusal := acstest.Failure{Status: 400}
		offered := func() soap.Version { r.call(); all := r.sessions(); return all[len(all)-1].Version }
		r.acs.Fail(refusal)
		r.register()
		if r.next("0 BOOTSTRAP", "1 BOOT"); offered() != soap.V10 {
			t.Error("the box did not stay with 1.0")
		}
		if time.Sleep(24 * time.Hour); offered() != soap.V14 {
			t.Error("the box did not offer 1.4 again")
		}
		r.acs.Fail(refusal)
		r.call()
		if r.next("X 00AB12 Inform"); offered() != soap.V14 {
			t.Error("one refusal from an ACS that knows 1.4 kept the box at 1.0")
		}
	})
}

func TestLocalWriteGetsInBetweenSessionsThatLeaveNoGap(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		silent, err := r.network.Listen(t.Context(), "tcp", "192.0.2.2:80")
		r.must(err)
		defer silent.Close()
		working := r.config.ACS.URL
		r.config.ACS.URL, r.config.Periodic.Enable, r.config.Periodic.Interval = "http://192.0.2.2/", true, 10*time.Second
		r.start()
		time.Sleep(time.Minute + time.Second)
		ctx, cancel := context.WithTimeout(t.Context(), r.config.ACS.Timeout)
		defer cancel()
		r.must(r.Set(ctx, []datamodel.Request{{Change: datamodel.Change{Path: server + "URL", Value: working}}}))
	})
}
