package dvb

import (
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/stbagent/stbagent/platform"
)

// intercepted is a driver behind a kernel that sees each request first.
type intercepted struct {
	*driver
	kernel func(request uintptr, argument unsafe.Pointer) error
}

func (d intercepted) ioctl(request uintptr, argument unsafe.Pointer) error {
	return d.kernel(request, argument)
}

func (d intercepted) tuner(release string) *tuner {
	return &tuner{frontend: frontend{needsLock: sharesTuningCache(release)}, open: func(string) (device, error) { return d, nil }}
}

func TestWhichKernelsShareTheTuningCache(t *testing.T) {
	for release, want := range map[string]bool{
		"2.6.39": true, "3.14.29": true, "3.18.24-hi3798": true, "4.4.35": true, "4.5-rc1": true, "": true,
		"4.6.0": false, "4.10.12+": false, "5.4.125-android11": false,
	} {
		if got := sharesTuningCache(release); got != want {
			t.Errorf("%q: got %t", release, got)
		}
	}
}

func TestAnOldKernelIsNotQueriedWithoutALock(t *testing.T) {
	// The player retunes after each number of the agent's queries in turn.
	for queries := range 4 {
		d := terrestrialDriver()
		d.legacy = map[uintptr]uint32{readStrength: 50000, readSNR: 300, getFrontend: 1}
		left := queries
		if left == 0 {
			d.status = 0
		}
		tuner := intercepted{d, func(request uintptr, argument unsafe.Pointer) error {
			if number := request & 0xff; number == getProperty&0xff || number == getFrontend&0xff {
				if left--; left < 0 {
					t.Errorf("request %#x came without a lock", request)
				}
				if left == 0 {
					d.status = 0
				}
			}
			return d.ioctl(request, argument)
		}}.tuner("3.14.29")
		mustReceive(t, tuner)
		if got, want := mustReceive(t, tuner), (platform.Reception{RelativeStrength: known(50000), RelativeSNR: known(300)}); got != want {
			t.Errorf("without a lock: %+v", got)
		}

		d.status, left = hasLock, 100
		if got := mustReceive(t, tuner); got.FrequencyKHz != 506_000 || got.SNRMilliDB != known(27_400) {
			t.Errorf("with a lock: %+v", got)
		}
		if info, _ := tuner.Info(t.Context()); !slices.Contains(info.Systems, "DVB-T2") {
			t.Errorf("after %d queries the systems stay %v", queries, info.Systems)
		}
	}
}

func TestAmlogicTakesOnlyThe64BitLayout(t *testing.T) {
	const listSize, stride, unionOffset = 16, 76, 16
	d := terrestrialDriver()
	amlogic := intercepted{d, func(request uintptr, argument unsafe.Pointer) error {
		switch request {
		case requestBase | 83 | listSize<<16:
			first := *(*unsafe.Pointer)(unsafe.Add(argument, 8))
			for i := range int(*(*uint32)(argument)) {
				entry := unsafe.Add(first, i*stride)
				copy(unsafe.Slice((*byte)(entry), stride)[unionOffset:], d.properties[*(*uint32)(entry)])
			}
			return nil
		case requestBase | 83 | 8<<16:
			return unix.EOPNOTSUPP
		}
		return d.ioctl(request, argument)
	}}
	all := properties{{command: propSystem}, {command: propBandwidth}}
	if err := getWideProperties(amlogic, all); err != nil || all.number(propBandwidth) != 8e6 {
		t.Errorf("got %d Hz, %v", all.number(propBandwidth), err)
	}
	// Only a 32-bit build has to turn to that layout.
	if got, want := mustReceive(t, amlogic.tuner("3.14.29")), mustReceive(t, d.tuner()); got != want {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestAmlogicHasLongerLegacyParameters(t *testing.T) {
	d := terrestrialDriver()
	d.properties = nil
	tuner := intercepted{d, func(request uintptr, argument unsafe.Pointer) error {
		if request == requestBase|77|40<<16 {
			*(*[10]uint32)(argument) = [10]uint32{506e6}
			return nil
		}
		return d.ioctl(request, argument)
	}}.tuner("3.10.33")
	if got := mustReceive(t, tuner).FrequencyKHz; got != 506_000 {
		t.Errorf("got %d kHz", got)
	}
}

func TestAnalogIsNotTakenForSatellite(t *testing.T) {
	turbo := platform.Tuning{System: "Turbo-FEC", FrequencyKHz: 1_210_000, SymbolRate: 6_900_000, Modulation: "64QAM"}
	for _, c := range []struct {
		code, capabilities uint32
		want               platform.Tuning
	}{
		{17, 0, platform.Tuning{System: "Analog", FrequencyKHz: 1210}},
		{17, canTurboFEC, turbo},
		{18, canTurboFEC, turbo},
		{18, 0, platform.Tuning{System: "J.83C", FrequencyKHz: 1210, SymbolRate: 6_900_000, Modulation: "64QAM"}},
	} {
		d := terrestrialDriver()
		d.capabilities, d.properties[propSystem], d.properties[propFrequency] = c.capabilities, number(c.code), number(1_210_000)
		if got := mustReceive(t, d.tuner()).Tuning; got != c.want {
			t.Errorf("system %d with %#x: got %+v", c.code, c.capabilities, got)
		}
	}
}
