package tr135

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/platform"
)

// tuner reads a front end at most once, and only if the walk needs it.
type tuner struct {
	platform.Tuner
	// samples is nil unless the agent does the sampling.
	samples   *report
	asked     bool
	reception platform.Reception
	err       error
}

func (t *tuner) receive(o *datamodel.Object) (*platform.Reception, error) {
	if !t.asked {
		t.asked = true
		t.reception, t.err = t.Reception(o.Context())
	}
	return &t.reception, t.err
}

// info is empty for a tuner that has never answered, which Status shows.
func (t *tuner) info(o *datamodel.Object) platform.TunerInfo {
	info, _ := t.Info(o.Context())
	return info
}

func (t *tuner) has(parent *datamodel.Object, at *object) bool {
	switch at {
	case &dvbt:
		return slices.ContainsFunc(t.info(parent).Systems, platform.DeliverySystem.IsDVBT)
	case &tunerSamples:
		return t.samples != nil
	}
	return at != &ipFrontEnd
}

func (t *tuner) read(o *datamodel.Object, at *object) readings {
	switch at {
	case &frontEnd:
		return t.summary(o)
	case &modulation:
		return t.terrestrial(o)
	case &vendorTuner:
		return t.details(o)
	case &tunerSamples:
		return t.samples.read(o, at)
	}
	return nil
}

func (t *tuner) summary(o *datamodel.Object) readings {
	name, state := t.Device(), "Enabled"
	if o.NeedsValues() && o.Wants("Status") {
		if _, err := t.receive(o); errors.Is(err, platform.ErrTunerBusy) {
			state = "Disabled"
		} else if err != nil {
			state = "Error"
		}
	}
	if o.NeedsValues() && o.Wants("Name") {
		name = cmp.Or(t.info(o).Name, name)
	}
	return readings{{"Name", name}, {"Status", state}}
}

func (t *tuner) terrestrial(o *datamodel.Object) readings {
	r, err := t.receive(o)
	if err != nil {
		o.Fail(err)
		return nil
	}
	all := make(readings, 0, len(modulation.params))
	all.flag("Locked", r.Locked && r.System.IsDVBT())
	if r.System.IsDVBT() {
		all.setting("Frequency", r.FrequencyKHz)
		all.text("ChannelBandwidth", strconv.Itoa(int(r.BandwidthHz/1e6))+"MHz")
		all.text("Constellation", r.Modulation)
		all.text("CodeRateHP", r.CodeRate)
		all.text("GuardInterval", r.GuardInterval)
		all.text("TransmissionMode", r.TransmissionMode)
		all.unsigned("SNR", thousands(r.SNRMilliDB))
		all.unsigned("BER", thousands(r.ErrorsBeforeFEC))
		all.unsigned("CBER", r.ErrorsAfterFEC)
	}
	return all
}

func (t *tuner) details(o *datamodel.Object) readings {
	all := make(readings, 0, len(vendorTuner.params))
	all.add("Device", t.Device())
	// The row's alias follows Device, and is no reason to open the tuner.
	if !slices.ContainsFunc(vendorTuner.params, func(p param) bool { return p.name != "Device" && o.Wants(p.name) }) {
		return all
	}
	var systems []string
	for _, system := range t.info(o).Systems {
		systems = append(systems, string(system))
	}
	all.text("DeliverySystems", strings.Join(systems, ","))
	r, err := t.receive(o)
	if err != nil {
		o.Fail(err)
		return all
	}
	all.text("DeliverySystem", string(r.System))
	all.flag("Locked", r.Locked)
	all.setting("Frequency", r.FrequencyKHz)
	all.setting("Bandwidth", r.BandwidthHz)
	all.setting("SymbolRate", r.SymbolRate)
	all.text("Modulation", r.Modulation)
	all.text("CodeRate", r.CodeRate)
	all.text("GuardInterval", r.GuardInterval)
	all.text("TransmissionMode", r.TransmissionMode)
	all.signed("SignalStrength", r.StrengthMilliDBm)
	all.unsigned("RelativeSignalStrength", r.RelativeStrength)
	all.signed("SNR", r.SNRMilliDB)
	all.unsigned("RelativeSNR", r.RelativeSNR)
	all.unsigned("BERBeforeFEC", r.ErrorsBeforeFEC)
	all.unsigned("BERAfterFEC", r.ErrorsAfterFEC)
	all.unsigned("LegacyBER", r.LegacyBER)
	all.unsigned("UncorrectedBlocks", r.UncorrectedBlocks)
	return all
}
