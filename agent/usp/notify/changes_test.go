package notify_test

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/internal/featuretest"
	"github.com/stbagent/stbagent/agent/usp/role"
)

const items = "Device.Test.Item."

func TestControllerHearsOfEveryonesChanges(t *testing.T) {
	onBox(t, func(r *rig) {
		row := r.subscribe("v", "ValueChange", "Device.Test.Name, Device.Test.Level")
		if err := r.trySet(r.as(acme), "Device.Test.Name=own"); err != nil {
			r.T.Fatal(err)
		}
		own := r.expect("v: Name=own")
		featuretest.Expect(r.T, "send_resp", own[0].SendResp, false)
		r.set("Device.Test.Name=acs")
		r.set("Device.Test.Name=acs")
		r.publish(7)
		r.expect("v: Name=acs", "v: Level=7")

		r.set(row + "Enable=false")
		r.set("Device.Test.Name=unheard")
		r.set(row + "Enable=true")
		r.expect()
	})
}

func TestSubtreeLeavesOutSecretsGaugesAndCWMPsOwn(t *testing.T) {
	onBox(t, func(r *rig) {
		r.subscribe("all", "ValueChange", "Device.")
		r.set("Device.Test.Password=hunter2", "Device.ForTheACS=x")
		r.Model.Announce([]string{"Device.Test.Password", "Device.ForTheACS", "Device.Test.Gauge"})
		r.level.Store(3)
		time.Sleep(10 * time.Second)
		r.expect("all: Level=3")
	})
}

func TestEachControllerHearsOnlyOfItsOwnSubscriptions(t *testing.T) {
	onBox(t, func(r *rig) {
		r.add(lab, role.SubscriptionTable, "Enable=true", "ID=lab", "ReferenceList=Device.Test.Name")
		r.set("Device.Test.Name=x")
		featuretest.Expect(r.T, "recipient", r.expect("lab: Name=x")[0].to, lab)
	})
}

func TestSearchCoversRowsMadeLater(t *testing.T) {
	onBox(t, func(r *rig) {
		r.subscribe("on", "ValueChange", items+`[Enable==true&&Name!="a,b"].Name`)
		first := r.add(acme, items, "Enable=true", "Name=new")
		second := r.add(acme, items)
		r.expect()
		r.set(first+"Name=1", second+"Name=2")
		r.set(first+"Enable=false", second+"Enable=true")
		r.set(first+"Name=3", second+"Name=4")
		r.expect("on: Item.1.Name=1", "on: Item.2.Name=4")
	})
}

func TestReferenceIsFollowedWhereverItPoints(t *testing.T) {
	onBox(t, func(r *rig) {
		first, second := r.add(acme, items), r.add(acme, items)
		r.add(acme, second+"Tag.")
		r.set("Device.Test.Best=" + first)
		r.subscribe("name", "ValueChange", "Device.Test.Best+.Name")
		r.subscribe("tag", "ObjectCreation", "Device.Test.Best+.Tag.")
		r.set("Device.Test.Best=" + second)
		r.set(first+"Name=1", second+"Name=2")
		r.add(acme, second+"Tag.")
		r.expect("name: Item.2.Name=2", "tag: +Item.2.Tag.2. Alias=cpe-2")
	})
}

func TestRowsThatComeAndGo(t *testing.T) {
	onBox(t, func(r *rig) {
		r.add(acme, items)
		r.subscribe("new", "ObjectCreation", items)
		r.subscribe("gone", "ObjectDeletion", items+","+items+"*.Tag.*.")
		row := r.add(acme, items, "Alias=mine")
		r.expect("new: +Item.2. Alias=mine")
		r.add(acme, row+"Tag.")
		r.expect()
		r.delete(row)
		r.expect("gone: -Item.2.", "gone: -Item.2.Tag.1.")
	})
}

func TestRowThatBeginsOrCeasesToMatchIsNeitherNewNorGone(t *testing.T) {
	onBox(t, func(r *rig) {
		first, second := r.add(acme, items, "Enable=true"), r.add(acme, items)
		r.add(acme, second+"Tag.")
		r.subscribe("new", "ObjectCreation", items+"[Enable==true].Tag.")
		r.subscribe("gone", "ObjectDeletion", items+"[Enable==true].")
		r.set(first+"Enable=false", second+"Enable=true")
		r.delete(first)
		r.expect()
		r.delete(second)
		r.expect("gone: -Item.2.")
	})
}

func TestWhatOnlyAReadingShowsIsNoticedWithinTenSeconds(t *testing.T) {
	onBox(t, func(r *rig) {
		r.subscribe("v", "ValueChange", "Device.Test.Level")
		r.subscribe("new", "ObjectCreation", "Device.Test.Port.")
		r.subscribe("gone", "ObjectDeletion", "Device.Test.Port.")
		r.level.Store(1)
		r.ports.Store(3)
		time.Sleep(10 * time.Second)
		r.expect("new: +Port.3. Name=eth2", "v: Level=1")

		r.ports.Store(-1) // Rows that cannot be listed have not gone.
		time.Sleep(10 * time.Second)
		r.ports.Store(2)
		time.Sleep(10 * time.Second)
		r.expect("gone: -Port.3.")
	})
}

func TestPulseIsAChange(t *testing.T) {
	onBox(t, func(r *rig) {
		r.subscribe("v", "ValueChange", "Device.Test.Level")
		r.Model.AnnouncePulse("Device.Test.Level")
		r.expect("v: Level=0")
	})
}

func TestNothingIsPolledForStoredValuesGaugesOrEvents(t *testing.T) {
	onBox(t, func(r *rig) {
		r.subscribe("stored", "ValueChange", "Device.Test.Name,Device.Test.Gauge,"+items+`[Enable==true].Name`)
		r.subscribe("rows", "ObjectCreation", items)
		r.subscribe("event", "Event", "Device.Test.")
		readingsInAnHour := func() int32 {
			synctest.Wait()
			r.readings.Store(0)
			time.Sleep(time.Hour)
			synctest.Wait()
			return r.readings.Load()
		}
		featuretest.Expect(r.T, "at first", readingsInAnHour(), 0)
		row := r.subscribe("reading", "ValueChange", "Device.Test.Level")
		featuretest.Expect(r.T, "with a reading", readingsInAnHour(), 360)
		r.delete(row)
		featuretest.Expect(r.T, "after it", readingsInAnHour(), 0)
	})
}

func TestChangeInAWholeDistrictIsSpread(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*rig)
		window time.Duration
	}{
		"reading":     {func(r *rig) { r.level.Store(1) }, 10 * time.Second},
		"publication": {func(r *rig) { r.publish(1) }, 8 * time.Second},
		"network":     {func(r *rig) { r.level.Store(1); r.service.BoxChanged() }, time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var district []*rig
				for i := range 40 {
					district = append(district, onBoarded(t, "SN"+strconv.Itoa(i)))
				}
				for _, r := range district {
					r.Policy.BootMax = time.Minute
					r.subscribe("v", "ValueChange", "Device.Test.Level")
				}
				synctest.Wait()
				start := time.Now()
				for _, r := range district {
					test.change(r)
				}
				time.Sleep(test.window)
				var quarters [5]int
				for _, r := range district {
					quarters[4*r.expect("v: Level=1")[0].at.Sub(start)/test.window]++
				}
				if min(quarters[0], quarters[1], quarters[2], quarters[3]) < 3 {
					t.Errorf("boxes in each quarter of the window: %v", quarters)
				}
			})
		})
	}
}

func TestPublishedGaugeCausesNoReading(t *testing.T) {
	onBox(t, func(r *rig) {
		r.subscribe("all", "ValueChange", "Device.")
		synctest.Wait()
		before := r.readings.Load()
		for range 100 {
			r.Model.Announce([]string{"Device.Test.Gauge"})
			time.Sleep(time.Second)
		}
		synctest.Wait()
		featuretest.Expect(r.T, "readings, which are the polls", r.readings.Load()-before, 10)
	})
}

func TestValueThatKeepsChangingIsStillReported(t *testing.T) {
	onBox(t, func(r *rig) {
		r.Policy.BootMax = time.Hour
		r.subscribe("v", "ValueChange", "Device.Test.Level")
		for level := range int32(6000) {
			r.publish(level + 1)
			time.Sleep(10 * time.Millisecond)
		}
		if count := len(r.take()); count < 6 || count > 66 {
			r.T.Errorf("%d notifications in a minute", count)
		}
	})
}
