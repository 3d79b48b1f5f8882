package agent_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/lab/acstest"
)

const (
	mistypedURL = "http://192.0.2.2/"
	day         = 24 * time.Hour
)

func (r *rig) savedState() (content []byte) {
	synctest.Wait()
	r.locked(func() { content = r.flash })
	return content
}

// editSection changes one section of a stopped agent's state, and drops all else
// at the top level that is not a section, but for the version.
func (r *rig) editSection(name string, edit func(section map[string]any)) {
	r.t.Helper()
	var stored map[string]any
	r.must(json.Unmarshal(r.flash, &stored))
	edited := map[string]any{"version": stored["version"], name: map[string]any{}}
	for key, value := range stored {
		if section, ok := value.(map[string]any); ok {
			edited[key] = section
		}
	}
	edit(edited[name].(map[string]any))
	content, err := json.Marshal(edited)
	r.must(err)
	r.flash = content
}

func (r *rig) refuseConnections(err error) { r.locked(func() { r.dialErr = err }) }

func TestFallbackByDefault(t *testing.T) {
	for name, mistype := range map[string]func(r *rig){
		"in a session that completes": func(r *rig) { r.register(set(server+"URL", mistypedURL)) },
		"in a first session that fails": func(r *rig) {
			r.acs.Fail(acstest.Failure{DropAtEnd: true})
			r.register(set(server+"URL", mistypedURL))
		},
		"in the file": func(r *rig) {
			r.register()
			r.config.ACS.URL = mistypedURL
			r.start()
		},
		"on a box without a record": func(r *rig) {
			r.register()
			r.stop()
			r.editSection("fallback", func(section map[string]any) { clear(section) })
			r.start()
			r.setLocally(server+"URL", mistypedURL)
		},
		"as empty, with no offer from DHCP": func(r *rig) {
			r.config.ACS.DHCPDiscovery = true
			r.register(set(server+"URL", ""))
		},
	} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(t *testing.T, r *rig) {
				mistype(r)
				mistyped := time.Now()
				within(t, "the return", r.next("0 BOOTSTRAP").Time.Sub(mistyped), day, day)
				r.quiet(3 * day)
			})
		})
	}
}

// The power is cut after each write in turn, from the mistake to the return.
func TestFallbackOutlastsAPowerCutAtEveryWrite(t *testing.T) {
	var states [][]byte
	virtual(t, func(_ *testing.T, r *rig) {
		r.config.ACS.Password, r.acs.Password = "right", "right"
		r.register()
		r.locked(func() { r.onWrite = func() { states = append(states, r.flash) } })
		r.call(set(server+"Password", "mistyped"))
		r.must(r.RaiseEvent("A"))
		r.next("X 00AB12 A")
	})
	for i, content := range states {
		virtual(t, func(t *testing.T, r *rig) {
			r.config.ACS.Password, r.acs.Password = "right", "right"
			r.flash = content
			r.start()
			time.Sleep(day + time.Minute)
			if !r.Status().Connected || bytes.Contains(r.savedState(), []byte("mistyped")) {
				t.Errorf("after write %d: status %+v, state %s", i, r.Status(), r.savedState())
			}
		})
	}
}

func TestFallbackOnABoxWithNoClockThatLosesPowerEveryNight(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.config.ACS.FallbackAfter = day
		r.box.SetClock(time.Unix(0, 0), false)
		r.register(set(server+"URL", mistypedURL))
		for evening := 0; len(r.acs.Sessions()) == 1; evening++ {
			if evening == 14 {
				t.Fatal("the box has not returned")
			}
			writes := r.written()
			time.Sleep(4 * time.Hour)
			if extra := r.written() - writes; extra > 6 && len(r.acs.Sessions()) == 1 {
				t.Errorf("evening %d took %d writes", evening, extra)
			}
			r.powerCut()
		}
	})
}

func TestOutageNeverLeadsAwayFromSettingsThatWorked(t *testing.T) {
	// An earlier release with no fall-back leaves the record as it finds it.
	rolledBack := func(r *rig, record []byte) {
		var earlier struct{ Fallback map[string]any }
		r.must(json.Unmarshal(record, &earlier))
		r.editSection("fallback", func(section map[string]any) {
			clear(section)
			maps.Copy(section, earlier.Fallback)
		})
	}
	for _, recordFrom := range []string{"now", "never", "before the change", "during the trial"} {
		for name, value := range map[string]string{"Password": "new", "URL": "http://192.0.2.1:80/new"} {
			t.Run(name+" recorded "+recordFrom, func(t *testing.T) {
				virtual(t, func(t *testing.T, r *rig) {
					r.config.ACS.FallbackAfter = day
					records := map[string][]byte{"never": []byte("{}")}
					r.register()
					records["before the change"] = r.savedState()
					r.acs.Fail(acstest.Failure{}, acstest.Failure{Status: http.StatusBadGateway})
					r.call(set(server+name, value))
					r.must(r.Inform())
					time.Sleep(time.Second)
					records["during the trial"] = r.savedState()
					time.Sleep(time.Minute)
					records["now"] = r.savedState()
					r.stop()
					rolledBack(r, records[recordFrom])

					r.refuseConnections(syscall.ECONNREFUSED)
					r.powerCut()
					time.Sleep(time.Hour)
					writes := r.written()
					time.Sleep(day + time.Hour)
					if stored, _ := r.Model().Stored(server + name); stored != value || r.written() != writes {
						t.Errorf("the box has %q, after %d writes", stored, r.written()-writes)
					}
				})
			})
		}
	}
}

func TestFallbackNeverDowngrades(t *testing.T) {
	for _, allowed := range []bool{false, true} {
		virtual(t, func(t *testing.T, r *rig) {
			r.config.ACS.FallbackAfter, r.config.ACS.AllowDowngrade = time.Hour, allowed
			r.register(set(server+"URL", "https://192.0.2.2/"))
			time.Sleep(day)
			if returned := len(r.acs.Sessions()) > 1; returned != allowed {
				t.Errorf("allowed %v, returned to http %v", allowed, returned)
			}
		})
	}
}

func TestSecondMistakeKeepsTheSettingsThatWorked(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		r.config.ACS.FallbackAfter = time.Hour
		r.register(set(server+"URL", mistypedURL))
		r.refuseConnections(syscall.ECONNREFUSED)
		time.Sleep(90 * time.Minute)
		r.setLocally(server+"URL", mistypedURL+"again")
		r.refuseConnections(nil)
		r.next("0 BOOTSTRAP")
	})
}

func TestTurningTheFallbackOffDropsItsPassword(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.config.ACS.FallbackAfter, r.config.ACS.Password = day, "from-the-file"
		r.register()
		r.config.ACS.FallbackAfter = 0
		r.start()
		if content := r.savedState(); bytes.Contains(content, []byte("from-the-file")) {
			t.Errorf("state %s", content)
		}
	})
}

func TestCorrectedDHCPOfferReplacesOneThatNeverWorked(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		wrongServer := &acstest.ACS{Password: "unknown"}
		right := r.config.ACS.URL
		r.config.ACS.URL, r.config.ACS.DHCPDiscovery = "", true
		r.start()
		r.must(r.DHCP(43, offer(wrongServer.Start(t, r.network.Listen, "192.0.2.2:80"))))
		time.Sleep(time.Hour)
		r.must(r.DHCP(43, offer(right)))
		r.next("0 BOOTSTRAP")
	})
}

func TestOutageDoesNotStrandABoxAtADeadURLFromDHCP(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.config.ACS.FallbackAfter = day
		first := r.config.ACS.URL
		r.config.ACS.URL, r.config.ACS.DHCPDiscovery = "", true
		r.start()
		r.must(r.DHCP(43, offer(first)))
		r.next("0 BOOTSTRAP", "1 BOOT")
		r.must(r.DHCP(43, offer(mistypedURL)))

		r.refuseConnections(syscall.ECONNREFUSED)
		r.must(r.Inform())
		time.Sleep(10 * time.Minute)
		r.refuseConnections(nil)
		restored := time.Now()
		within(t, "the return", r.next("0 BOOTSTRAP").Time.Sub(restored), 0, 10*time.Minute)

		r.refuseConnections(syscall.ECONNREFUSED)
		r.must(r.Inform())
		time.Sleep(3 * day)
		writes := r.written()
		time.Sleep(day)
		if extra := r.written() - writes; extra > 30 {
			t.Errorf("a day of a long outage took %d writes", extra)
		}
	})
}

func TestEmptyURLIsNoWayFromHTTPSToHTTP(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		plain := r.config.ACS.URL
		r.config.ACS.URL, r.config.ACS.DHCPDiscovery = "https://192.0.2.2/", true
		r.flash = []byte(`{"version": 1, "events": {"registered": "https://192.0.2.2/ 00AB12-Box-SN1"}}`)
		r.start()
		r.setLocally(server+"URL", "")
		r.must(r.DHCP(43, offer(plain)))
		time.Sleep(time.Hour)
		if len(r.acs.Sessions()) > 0 {
			t.Error("the box went to http")
		}
	})
}
