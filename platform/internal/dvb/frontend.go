package dvb

import (
	"fmt"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/stbagent/stbagent/platform"
)

// frontend turns a driver's answers into readings, and holds what must be
// remembered between them.
type frontend struct {
	// needsLock is set on a kernel where a query can spoil the tuning.
	needsLock bool

	info *platform.TunerInfo
	// identified is false while info lacks the systems that could not be asked for.
	identified bool
	canTurbo   bool
	// assumed is the delivery system to go by when the driver names none.
	assumed system

	last          platform.Tuning
	before, after errorRate
}

func (f *frontend) identify(d device) error {
	var raw frontendInfo
	if err := d.ioctl(getInfo, unsafe.Pointer(&raw)); err != nil {
		return fmt.Errorf("FE_GET_INFO: %w", err)
	}
	info := platform.TunerInfo{Name: strings.ToValidUTF8(strings.TrimSpace(unix.ByteSliceToString(raw.name[:])), "?")}
	f.canTurbo = raw.capabilities&canTurboFEC != 0
	codes := getProperties(d, propSystems).buffer(propSystems)
	if raw.kind < uint32(len(systemOfKind)) {
		f.assumed = systems[systemOfKind[raw.kind]]
		if len(codes) == 0 {
			codes = systemOfKind[raw.kind:][:1]
		}
	}
	for _, code := range codes {
		if name := f.systemOf(uint32(code)).name; name != "" {
			info.Systems = append(info.Systems, platform.DeliverySystem(name))
		}
	}
	f.info = &info
	return nil
}

func (f *frontend) read(d device) (r platform.Reception, err error) {
	guard := &lockGuard{device: d}
	if f.needsLock {
		d = guard
	}
	if !f.identified {
		if err := f.identify(d); err != nil {
			return r, err
		}
		f.identified = !guard.refused
	}
	if r.Locked, err = isLocked(d); err != nil {
		return r, err
	}
	r.Tuning = f.tuning(d)
	if guard.refused {
		r.Tuning = platform.Tuning{} // Its system would be a guess.
	}
	if r.System != f.last.System || r.FrequencyKHz != f.last.FrequencyKHz || !r.Locked {
		f.before, f.after = errorRate{}, errorRate{}
	}
	f.last = r.Tuning
	f.measure(d, &r)
	return r, nil
}

func (f *frontend) tuning(d device) (t platform.Tuning) {
	current := f.assumed
	all := getProperties(d, propSystem, propFrequency, propModulation, propBandwidth, propSymbolRate,
		propInnerFEC, propCodeRateHP, propGuardInterval, propTransmissionMode)
	if named := f.systemOf(all.number(propSystem)); named.name != "" {
		current = named
	}
	frequency, symbolRate := all.number(propFrequency), all.number(propSymbolRate)
	if all == nil {
		legacy := getParameters(d)
		frequency, symbolRate = legacy.frequency, legacy.symbolRate
	}
	t.System = platform.DeliverySystem(current.name)
	if frequency == 0 {
		// It has never been tuned, and its zeros would read as QPSK, 2k and 1/32.
		return t
	}
	t.FrequencyKHz = frequency
	if current.medium != satellite {
		t.FrequencyKHz = uint32((uint64(frequency) + 500) / 1000)
	}
	if current.medium == analog {
		return t
	}
	name := func(names []string, command uint32) string {
		if code := all.number(command); all != nil && code < uint32(len(names)) {
			return names[code]
		}
		return ""
	}
	t.Modulation = name(modulations[:], propModulation)
	if current.medium == terrestrial {
		t.BandwidthHz = all.number(propBandwidth)
		t.CodeRate = name(codeRates[:], propCodeRateHP)
		t.GuardInterval = name(guardIntervals[:], propGuardInterval)
		t.TransmissionMode = name(transmissionModes[:], propTransmissionMode)
	} else {
		t.SymbolRate = symbolRate
		t.CodeRate = name(codeRates[:], propInnerFEC)
	}
	return t
}

// measure makes a legacy call for each statistic that the driver does not keep the DVBv5 way.
func (f *frontend) measure(d device, r *platform.Reception) {
	all := getProperties(d, propStrength, propCNR, propErrorsBefore, propBitsBefore, propErrorsAfter, propBitsAfter, propErrorBlocks)
	r.StrengthMilliDBm = all.statistic(propStrength, scaleDecibel)
	r.RelativeStrength = all.statistic(propStrength, scaleRelative)
	if !all.supports(propStrength) {
		r.RelativeStrength = readLegacy[uint16](d, readStrength)
	}
	r.SNRMilliDB = all.statistic(propCNR, scaleDecibel)
	r.RelativeSNR = all.statistic(propCNR, scaleRelative)
	if !all.supports(propCNR) {
		r.RelativeSNR = readLegacy[uint16](d, readSNR)
	}
	if !r.Locked {
		// Error counts stand still without a lock, and would look like a clean signal.
		return
	}
	count := func(command uint32) platform.Measure { return all.statistic(command, scaleCounter) }
	r.ErrorsBeforeFEC = f.before.update(count(propErrorsBefore), count(propBitsBefore))
	r.ErrorsAfterFEC = f.after.update(count(propErrorsAfter), count(propBitsAfter))
	if !all.supports(propErrorsBefore) && !all.supports(propErrorsAfter) {
		r.LegacyBER = readLegacy[uint32](d, readBER)
	}
	r.UncorrectedBlocks = count(propErrorBlocks)
	if !all.supports(propErrorBlocks) {
		r.UncorrectedBlocks = readLegacy[uint32](d, readBlocks)
	}
}
