package dvb

import (
	"math"
	"slices"
	"testing"

	"github.com/stbagent/stbagent/platform"
)

var known = platform.Measured

func mustReceive(t *testing.T, from *tuner) platform.Reception {
	t.Helper()
	r, err := from.Reception(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestReception(t *testing.T) {
	multiplex := platform.Tuning{
		System: "DVB-T", FrequencyKHz: 506_000, BandwidthHz: 8e6,
		Modulation: "64QAM", CodeRate: "2/3", GuardInterval: "1/4", TransmissionMode: "8k",
	}
	legacy := map[uintptr]uint32{readStrength: 50000, readSNR: 300, readBER: 12, readBlocks: 3, getFrontend: 1_210_000}
	setStatistics := func(d *driver, union []byte) {
		for command := uint32(propStrength); command <= propErrorBlocks; command++ {
			d.properties[command] = union
		}
	}
	for name, c := range map[string]struct {
		change func(*driver)
		want   platform.Reception
	}{
		"DVBv5": {func(d *driver) { d.legacy = legacy }, platform.Reception{
			Tuning: multiplex, Locked: true, StrengthMilliDBm: known(-52_250), RelativeStrength: known(40000), SNRMilliDB: known(27_400),
			ErrorsBeforeFEC: known(2_000_000), ErrorsAfterFEC: known(1000), UncorrectedBlocks: known(7),
		}},
		"no lock gives no error rates": {func(d *driver) { d.status = 0x03 }, platform.Reception{
			Tuning: multiplex, StrengthMilliDBm: known(-52_250), RelativeStrength: known(40000), SNRMilliDB: known(27_400),
		}},
		"a driver without statistics": {func(d *driver) { setStatistics(d, stats()); d.legacy = legacy }, platform.Reception{
			Tuning: multiplex, Locked: true, RelativeStrength: known(50000), RelativeSNR: known(300), LegacyBER: known(12), UncorrectedBlocks: known(3),
		}},
		"statistics that are not ready": {func(d *driver) { setStatistics(d, stats(stat{})); d.legacy = legacy }, platform.Reception{
			Tuning: multiplex, Locked: true,
		}},
		"impossible levels": {func(d *driver) { setStatistics(d, stats(stat{scaleDecibel, -1_607_207_049})) }, platform.Reception{
			Tuning: multiplex, Locked: true,
		}},
		"satellite with only the legacy calls": {func(d *driver) { d.kind, d.properties, d.legacy = 0, nil, legacy }, platform.Reception{
			Tuning: platform.Tuning{System: "DVB-S", FrequencyKHz: 1_210_000, SymbolRate: 22_000_000},
			Locked: true, RelativeStrength: known(50000), RelativeSNR: known(300), LegacyBER: known(12), UncorrectedBlocks: known(3),
		}},
		"cable": {func(d *driver) { setStatistics(d, stats()); d.properties[propSystem] = number(1) }, platform.Reception{
			Tuning: platform.Tuning{System: "DVB-C", FrequencyKHz: 506_000, SymbolRate: 6_900_000, Modulation: "64QAM"}, Locked: true,
		}},
		"never tuned": {func(d *driver) { setStatistics(d, stats()); d.status, d.properties[propFrequency] = 0, number(0) }, platform.Reception{
			Tuning: platform.Tuning{System: "DVB-T"},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			d := terrestrialDriver()
			c.change(d)
			if got := mustReceive(t, d.tuner()); got != c.want {
				t.Errorf("got  %+v\nwant %+v", got, c.want)
			}
			if d.opens != 1 || d.closes != 1 {
				t.Errorf("opened %d times and closed %d", d.opens, d.closes)
			}
		})
	}
}

func TestInfoIsAskedOnce(t *testing.T) {
	d := terrestrialDriver()
	tuner := d.tuner()
	for range 2 {
		info, err := tuner.Info(t.Context())
		if err != nil || info.Name != d.name || !slices.Equal(info.Systems, []platform.DeliverySystem{"DVB-T", "DVB-T2", "DVB-C"}) {
			t.Fatalf("got %+v, %v", info, err)
		}
	}
	if d.opens != 1 {
		t.Errorf("opened %d times", d.opens)
	}
}

func TestErrorRate(t *testing.T) {
	var rate errorRate
	for _, step := range []struct {
		what          string
		errors, total int64
		want          platform.Measure
	}{
		{"nothing counted yet", 0, 0, platform.Measure{}},
		{"first counts", 10, 1e6, known(10_000)},
		{"only the change counts", 11, 2e6, known(1000)},
		{"counters that stand still keep the rate", 11, 2e6, known(1000)},
		{"both reset", 2, 1e5, known(20_000)},
		{"reset, and the bits have caught up", 1, 1e6, known(1000)},
		{"reset, and more new errors than new bits", 500, 1e6 + 10, known(499_995)},
		{"more errors than bits", 9, 3, platform.Measure{}},
		{"no overflow", math.MaxInt64 / 2, math.MaxInt64 - 1, known(5e8)},
		{"reset to nothing", 0, 0, platform.Measure{}},
	} {
		if got := rate.update(known(step.errors), known(step.total)); got != step.want {
			t.Errorf("%s: got %v, want %v", step.what, got, step.want)
		}
	}
}

func TestRetuningStartsTheRateAfresh(t *testing.T) {
	d := terrestrialDriver()
	tuner := d.tuner()
	mustReceive(t, tuner)
	d.properties[propErrorsBefore], d.properties[propBitsBefore] = counter(2100), counter(2e6)
	if got := mustReceive(t, tuner).ErrorsBeforeFEC; got != known(100_000) {
		t.Errorf("on one multiplex: %v", got)
	}
	d.properties[propFrequency] = number(514e6)
	d.properties[propErrorsBefore], d.properties[propBitsBefore] = counter(4000), counter(4e6)
	if got := mustReceive(t, tuner).ErrorsBeforeFEC; got != known(1_000_000) {
		t.Errorf("on the next: %v", got)
	}
}

// FuzzDriverAnswers gives every property the same bytes, as a broken driver might.
func FuzzDriverAnswers(f *testing.F) {
	f.Add(counter(5), uint32(2))
	f.Add(buffer(1, 2, 3), uint32(9))
	f.Add(slices.Repeat([]byte{0xff}, 56), uint32(0))
	f.Fuzz(func(t *testing.T, union []byte, kind uint32) {
		d := terrestrialDriver()
		d.kind, d.name = kind, string(union)
		for command := range d.properties {
			d.properties[command] = union
		}
		if rate := mustReceive(t, d.tuner()).ErrorsBeforeFEC.Value; rate < 0 || rate > 1e9 {
			t.Errorf("%d errors in 10^9 bits", rate)
		}
	})
}
