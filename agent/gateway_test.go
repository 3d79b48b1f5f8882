package agent_test

import (
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent/objects"
)

const gatewaySerial = "Device.GatewayInfo.SerialNumber"

// gatewayOption is an option 125 from a gateway whose serial has two characters.
func gatewayOption(serial string) []byte {
	return []byte("\x00\x00\x0d\xe9\x0c\x04\x0600D09E\x05\x02" + serial)
}

func (r *rig) expectGateway(serial string, events ...string) {
	r.t.Helper()
	if got, listed := r.next(events...).Value(gatewaySerial); got != serial || !listed {
		r.t.Errorf("the Inform has the gateway %q (%v), want %q", got, listed, serial)
	}
}

func TestGatewayFollowsTheLease(t *testing.T) {
	for _, root := range []objects.Root{objects.Device2, objects.Device1} {
		virtual(t, func(t *testing.T, r *rig) {
			r.config.DataModel.Root = root
			r.register()
			r.must(r.DHCP(125, gatewayOption("G1")))
			r.expectGateway("G1", "4 VALUE CHANGE")
			writes := r.written()
			r.must(r.DHCP(125, gatewayOption("G1")))
			if r.quiet(time.Hour); r.written() != writes {
				t.Error("a renewal wrote the flash")
			}
			r.start()
			r.quiet(time.Hour)

			r.must(r.DHCP(17, []byte("\x00\x00\x0d\xe9\x00\x0f\x00\x02G6")))
			r.expectGateway("G6", "4 VALUE CHANGE")
			r.must(r.DHCP(17, []byte("\x00\x00\x00\x09")))
			r.quiet(time.Hour)
			r.must(r.DHCP(17, nil))
			r.expectGateway("G1", "4 VALUE CHANGE")
			if r.DHCP(125, gatewayOption("\n\n")) == nil {
				t.Error("a serial of line breaks was taken")
			}
			r.expectGateway("", "4 VALUE CHANGE")
		})
	}
}

func TestGatewayAcrossBoots(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		r.config.Jitter.BootMin, r.config.Jitter.BootMax = 5*time.Second, 5*time.Second
		r.start()
		r.must(r.DHCP(125, gatewayOption("G1")))
		r.expectGateway("G1", "0 BOOTSTRAP", "1 BOOT")

		r.powerCut()
		r.must(r.DHCP(125, nil))
		time.Sleep(time.Second)
		r.must(r.DHCP(125, gatewayOption("G1")))
		r.expectGateway("G1", "1 BOOT")
		r.quiet(time.Hour)

		r.powerCut()
		r.expectGateway("", "1 BOOT", "4 VALUE CHANGE")
	})
}

func TestNewACSTurnsTheGatewaysNotificationBackOn(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		r.register(notifyAt(0, "Device.GatewayInfo."))
		r.must(r.DHCP(125, gatewayOption("G1")))
		r.quiet(time.Hour)
		r.call(set(server+"URL", r.config.ACS.URL+"other"))
		r.expectGateway("G1", "0 BOOTSTRAP")
		r.must(r.DHCP(125, nil))
		r.expectGateway("", "4 VALUE CHANGE")
	})
}

func TestAGatewayCostsABootNoWrite(t *testing.T) {
	writesInBoot := func(option []byte) (writes int) {
		virtual(t, func(_ *testing.T, r *rig) {
			r.config.Jitter.BootMin, r.config.Jitter.BootMax = 5*time.Second, 5*time.Second
			r.start()
			r.must(r.DHCP(125, option))
			r.next("0 BOOTSTRAP", "1 BOOT")
			r.quiet(time.Hour)
			before := r.written()
			r.powerCut()
			r.must(r.DHCP(125, option))
			r.next("1 BOOT")
			r.quiet(time.Hour)
			writes = r.written() - before
			r.start()
			r.quiet(time.Hour) // A gateway that was lost would be a change.
		})
		return writes
	}
	if with, without := writesInBoot(gatewayOption("G1")), writesInBoot(nil); with != without {
		t.Errorf("%d writes with a gateway, and %d without", with, without)
	}
}

func TestAGatewayThatOpensNoSessionOutlastsARestart(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		r.register(notifyAt(0, "Device.GatewayInfo."))
		r.must(r.DHCP(125, gatewayOption("G1")))
		r.quiet(time.Hour)
		r.start()
		if got := r.value(gatewaySerial); got != "G1" {
			r.t.Errorf("the gateway is %q", got)
		}
	})
}
