package agent_test

import (
	"fmt"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/usp/role"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// These tests have a controller's command meet another order, another manager or a full flash.

func TestARoleThatNamesOneImageRowConfirmsTheUpgrade(t *testing.T) {
	withUSPUpgrades(t, func(_ *testing.T, u *uspUpgradeRig) {
		u.usp.Roles = map[string]role.Role{"upgrader": {Operate: []string{imagesAt + "2.Download()"}}}
		u.usp.Controllers[0].Role = "upgrader"
		u.removeACS()
		u.begin()
		u.upgrade()
		u.boot("2.0")
		time.Sleep(time.Minute)
		u.expectHooks("install", "reboot", "confirm")
	})
}

func TestAnUpgradeThatWaitsForALostACSDoesNotShutTheControllerOut(t *testing.T) {
	withUSPUpgrades(t, func(t *testing.T, u *uspUpgradeRig) {
		u.begin()
		u.call(u.download, u.download)
		u.expectHooks("install", "reboot")
		u.config.ACS.URL = "http://192.0.2.99/"
		u.boot("2.0")
		time.Sleep(time.Minute)
		u.expectHooks("install", "reboot", "confirm")
		u.c.Operate(t, imagesAt+"1.Download()", "back", imageURL, "AutoActivate=true")
		time.Sleep(time.Minute)
		u.expectHooks("install", "reboot", "confirm", "install", "reboot")
	})
}

// planActivation has the controller fetch an image that is to be installed in an hour.
func (u *uspUpgradeRig) planActivation() {
	u.t.Helper()
	u.c.Operate(u.t, imagesAt+"2.Download()", "fetch", imageURL, "AutoActivate=false")
	expectEnd(u.t, u.c, "fetch", 0)
	u.c.Operate(u.t, imagesAt+"2.Activate()", "later", "TimeWindow.1.Start=3600", "TimeWindow.1.End=7200", "TimeWindow.1.Mode=AnyTime")
}

func TestAnImageThatAwaitsItsActivationIsNotReplaced(t *testing.T) {
	withUSPUpgrades(t, func(t *testing.T, u *uspUpgradeRig) {
		u.begin()
		u.planActivation()
		expectCommandRefused(t, u.c, wire.ResourcesExceeded, imagesAt+"2.Download()", imageURL, "AutoActivate=false")
	})
}

func TestTheOrdersOfAControllerGoWhenItLeavesTheFile(t *testing.T) {
	withUSPUpgrades(t, func(t *testing.T, u *uspUpgradeRig) {
		other := u.addController(&u.usp, "self::other", "")
		u.begin()
		u.planActivation()
		u.c.Operate(t, scheduleTimer, "alarm", "DelaySeconds=999999")
		other.Operate(t, scheduleTimer, "stays", "DelaySeconds=999999")
		u.usp.Controllers = u.usp.Controllers[1:]
		u.boot("1.0")
		time.Sleep(3 * time.Hour)
		u.expectHooks()
		expectUSPValue(t, other, requestCount, "1")
	})
}

func TestTheOrdersOfTheLastControllerGoWithIt(t *testing.T) {
	withUSPUpgrades(t, func(_ *testing.T, u *uspUpgradeRig) {
		u.begin()
		u.planActivation()
		u.usp.Controllers = nil
		u.boot("1.0")
		time.Sleep(3 * time.Hour)
		u.expectHooks()
	})
}

func TestOneControllersUploadsDoNotShutAnothersUpgradeOut(t *testing.T) {
	withUSPUpgrades(t, func(t *testing.T, u *uspUpgradeRig) {
		other := u.addController(&u.usp, "self::other", "")
		u.begin()
		for i := range 16 {
			other.Operate(t, info+"VendorConfigFile.1.Backup()", fmt.Sprint(i), "URL=http://192.0.2.3/stalled")
		}
		u.c.Operate(t, imagesAt+"2.Download()", "v2", imageURL, "AutoActivate=true")
		time.Sleep(time.Hour)
		u.expectHooks("install", "reboot")
	})
}

func TestAControllersModuleOrdersDoNotShutTheACSOut(t *testing.T) {
	withModules(t, func(t *testing.T, m *moduleRig) {
		features := m.moreFeatures
		c := m.addOnlyController()
		m.moreFeatures = append(m.moreFeatures, features...)
		m.register()
		const install = "Device.SoftwareModules.InstallDU()"
		address := m.offer("guide", guideID+" guide 1.0")
		m.program.with(func() { m.program.gate = make(chan struct{}) })
		defer close(m.program.gate)
		for i := range 8 {
			c.Operate(t, install, fmt.Sprint(i), "URL="+address)
		}
		expectCommandRefused(t, c, wire.CommandFailure, install, "URL="+address)
		reply := m.call(&soap.ChangeDUState{Operations: []soap.Operation{uninstalling(guideID)}})[0]
		if fault, isFault := reply.(*soap.Fault); isFault {
			t.Errorf("the ACS got %+v", fault)
		}
	})
}

func TestAKeptImageMakesRoomOnABoxWithoutAnACS(t *testing.T) {
	withUSPUpgrades(t, func(t *testing.T, u *uspUpgradeRig) {
		u.removeACS()
		u.begin()
		u.c.Operate(t, imagesAt+"2.Download()", "fetch", imageURL, "AutoActivate=false")
		expectEnd(t, u.c, "fetch", 0)
		u.locked(func() { u.flashErr = syscall.ENOSPC })
		for range 2 { // The rig's flash shows that it is full only when a write fails.
			expectUSPRefusal(t, u.c, uspSet(t, info+"ProvisioningCode=full"))
		}
		if left, _ := os.ReadDir(u.config.DownloadDir); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	})
}

func TestCommandsThatArriveDuringAFactoryReset(t *testing.T) {
	during := func(t *testing.T, r *rig, command string) (hookEnds chan struct{}) {
		c := r.addOnlyController()
		r.removeACS()
		r.start()
		hookEnds = make(chan struct{})
		r.locked(func() { r.onHook = func() { <-hookEnds } })
		c.Operate(t, "Device.FactoryReset()", "")
		r.expectHooks("wipe")
		c.Operate(t, command, "")
		synctest.Wait()
		return hookEnds
	}
	t.Run("a reboot follows it", func(t *testing.T) {
		virtual(t, func(t *testing.T, r *rig) {
			close(during(t, r, "Device.Reboot()"))
			r.expectHooks("wipe", "reboot")
		})
	})
	t.Run("another reset is the same one", func(t *testing.T) {
		virtual(t, func(t *testing.T, r *rig) {
			defer close(during(t, r, "Device.FactoryReset()"))
			r.powerCut() // The hook reboots the box.
			time.Sleep(time.Hour)
			r.expectHooks("wipe")
		})
	})
}
