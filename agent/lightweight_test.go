package agent_test

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// collector takes the datagrams for one address of the rig's network.
type collector struct {
	*rig
	messages []string
}

func (r *rig) collect(address string) *collector {
	listener, err := r.network.Listen(r.t.Context(), "udp", address)
	r.must(err)
	r.t.Cleanup(func() { listener.Close() })
	c := &collector{rig: r}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			message, _ := io.ReadAll(conn)
			r.locked(func() { c.messages = append(c.messages, string(message)) })
		}
	}()
	return c
}

// expect waits, and compares the new messages, each as its values joined by commas. It returns them whole.
func (c *collector) expect(wait time.Duration, want ...string) (messages []string) {
	c.t.Helper()
	time.Sleep(wait)
	synctest.Wait()
	c.locked(func() { messages, c.messages = c.messages, nil })
	var got []string
	for _, message := range messages {
		var values []string
		for _, match := range regexp.MustCompile(`>([^<]*)</Value>`).FindAllStringSubmatch(message, -1) {
			values = append(values, match[1])
		}
		got = append(got, strings.Join(values, ","))
	}
	if !slices.Equal(got, want) {
		c.t.Errorf("notified %q, want %q", got, want)
	}
	return messages
}

const (
	defaultCollector = "192.0.2.1:7547"
	upgradesManaged  = server + "UpgradesManaged"
)

func TestLightweightLevels(t *testing.T) {
	for level, want := range map[int]struct{ atOnce, inInform bool }{3: {}, 4: {false, true}, 5: {true, false}, 6: {true, true}} {
		virtual(t, func(t *testing.T, r *rig) {
			c := r.collect(defaultCollector)
			path, tune := r.channel()
			r.register(notifyAt(level, path), notifyAt(5, upgradesManaged))
			r.powerCut()
			r.next("1 BOOT")
			reply := r.call(&soap.GetParameterAttributes{ParameterNames: []string{path}})[0]
			if got := reply.(*soap.GetParameterAttributesResponse).ParameterList[0].Notification; got != level {
				t.Errorf("level %d reads as %d", level, got)
			}
			writes := r.written()
			tune("2")
			r.quiet(time.Minute)
			if r.written() != writes {
				t.Error("a notification wrote the flash")
			}
			r.setLocally(upgradesManaged, "true")
			if want.atOnce {
				c.expect(0, "2", "true")
			} else {
				c.expect(0, "true,2")
			}
			r.must(r.Inform())
			if _, listed := r.acs.Next(t).Value(path); listed != want.inInform {
				t.Errorf("level %d: in the Inform: %v", level, listed)
			}
			r.call(notifyAt(0, path))
			tune("3")
			c.expect(time.Hour)
		})
	}
}

func TestPassiveLightweightKeepsToTheTrigger(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		c := r.collect("192.0.2.8:9000")
		path, tune := r.channel()
		r.box.SetClock(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), true)
		r.register(notifyAt(3, path), set(server+"UDPLightweightNotificationHost", "192.0.2.8", server+"UDPLightweightNotificationPort", "9000",
			server+"LightweightNotificationTriggerInterval", "3600", server+"LightweightNotificationTriggerTime", "2020-01-01T00:10:00Z"))
		tune("2")
		c.expect(599 * time.Second)
		c.expect(time.Second, "2")
		c.expect(3 * time.Hour)
	})
}

func TestLightweightPassesOverTheACSsWritesAndSecrets(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		c := r.collect(defaultCollector)
		const secret, name = server + "ConnectionRequestPassword", server + "STUNUsername"
		r.register(notifyAt(5, server+"Password"), notifyAt(5, secret), notifyAt(5, name))
		r.call(set(name, "by the ACS"))
		r.setLocally(secret, "hunter2")
		r.setLocally(server+"Password", "hunter2")
		c.expect(time.Minute)
		r.setLocally(name, "http://user:hunter2@host/?key=hunter2")
		if sent := c.expect(0, "http://[hidden]@host/?[hidden]"); strings.Contains(strings.Join(sent, ""), "hunter2") {
			t.Errorf("a secret is in %q", sent)
		}
	})
}

func TestLightweightIsPacedAndItsTimeNeverGoesBack(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		c := r.collect(defaultCollector)
		const name = server + "STUNUsername"
		r.box.SetClock(time.Unix(1_900_000_000, 0), true)
		r.register(notifyAt(5, name))
		r.setLocally(name, "a")
		c.expect(0, "a")
		r.box.SetClock(time.Unix(1_800_000_000, 0), true)
		r.setLocally(name, "b")
		r.setLocally(name, "c")
		c.expect(time.Second - 1)
		if sent := c.expect(1, "c"); !strings.Contains(strings.Join(sent, ""), "<TS>1900000000</TS>") {
			t.Errorf("after a step back: %q", sent)
		}
	})
}

// The rig's network is in memory, so these addresses lead only to the test's collector.
func TestLightweightCanBeTurnedOffAndIsGuarded(t *testing.T) {
	for target, settings := range map[string]*soap.SetParameterValues{
		defaultCollector: set(server+"LightweightNotificationProtocolsUsed", ""),
		"127.0.0.1:7547": set(server+"UDPLightweightNotificationHost", "127.0.0.1"),
		"[fe80::1]:7547": set(server+"UDPLightweightNotificationHost", "fe80::1"),
	} {
		virtual(t, func(t *testing.T, r *rig) {
			c, usual := r.collect(target), r.collect("192.0.2.8:7547")
			if got := outcome(r.register(settings, notifyAt(5, upgradesManaged)).Replies[0]); got != "ok" {
				t.Fatal(got)
			}
			r.setLocally(upgradesManaged, "true")
			c.expect(time.Minute)
			r.call(set(server+"LightweightNotificationProtocolsUsed", "UDP", server+"UDPLightweightNotificationHost", "192.0.2.8"))
			r.setLocally(upgradesManaged, "false")
			usual.expect(0, "false")
		})
	}
}

func TestLightweightFaults(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.register()
		for request, want := range map[soap.Message]string{
			notifyAt(3, info+"UpTime"): "ok", notifyAt(5, info+"UpTime"): "9009", notifyAt(6, info): "9009", notifyAt(7, upgradesManaged): "9003",
			set(server+"LightweightNotificationProtocolsUsed", "TCP"):   "9003 9007",
			set(server+"UDPLightweightNotificationPort", "65536"):       "9003 9007",
			set(server+"UDPLightweightNotificationHost", "a\r\nX: b"):   "9003 9007",
			set(server+"UDPLightweightNotificationHost", "acs.test:80"): "9003 9007",
		} {
			if got := outcome(r.call(request)[0]); got != want {
				t.Errorf("%+v: %s, want %s", request, got, want)
			}
		}
	})
	virtual(t, func(t *testing.T, r *rig) {
		r.config.DataModel.Root = objects.Device1
		if got := outcome(r.register(notifyAt(3, upgradesManaged)).Replies[0]); got != "9003" {
			t.Errorf("under Device:1: %s", got)
		}
	})
}

func TestRestoreKeepsLightweightLevels(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		path, _ := r.channel()
		r.register(notifyAt(5, path))
		backup := r.Model().Export(t.Context())
		r.call(notifyAt(3, path))
		_, err := r.Model().Import(t.Context(), backup, datamodel.ImportScope{})
		if got := r.Model().LightweightLevel(path); got != datamodel.ActiveLightweight || err != nil {
			t.Errorf("restored level %d: %v", got, err)
		}
	})
}
