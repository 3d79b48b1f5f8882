package tr135

import (
	"encoding/hex"
	"errors"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/sim"
)

const (
	tunerRow      = "Components.FrontEnd.2."
	modulationRow = tunerRow + "DVBT.Modulation."
	vendorRow     = tunerRow + "X_00AB12_Tuner."
)

func terrestrialTuner() *fakeMedia {
	return &fakeMedia{
		info: platform.TunerInfo{Name: "Si2168", Systems: []platform.DeliverySystem{"DVB-T2", "DVB-C"}},
		reception: platform.Reception{
			Tuning: platform.Tuning{
				System: "DVB-T2", FrequencyKHz: 506_000, BandwidthHz: 8e6,
				Modulation: "256QAM", CodeRate: "2/3", GuardInterval: "1/128", TransmissionMode: "8k",
			},
			Locked: true, StrengthMilliDBm: platform.Measured(-52_250), SNRMilliDB: platform.Measured(27_600),
			ErrorsBeforeFEC: platform.Measured(2_000_400), ErrorsAfterFEC: platform.Measured(12), UncorrectedBlocks: platform.Measured(1<<32 + 7),
		},
	}
}

func TestTunerReadings(t *testing.T) {
	media := terrestrialTuner()
	b := newBox(t, media, Config{})
	b.expect(modulationRow, "Locked=true", "Frequency=506000", "ChannelBandwidth=8MHz", "CodeRateHP=2/3", "TransmissionMode=8k",
		"SNR=28", "BER=2000", "CBER=12")
	b.expect(vendorRow, "Device=/dev/dvb0.frontend0", "DeliverySystems=DVB-T2,DVB-C", "DeliverySystem=DVB-T2", "Locked=true",
		"Frequency=506000", "Bandwidth=8000000", "Modulation=256QAM", "CodeRate=2/3", "GuardInterval=1/128", "TransmissionMode=8k",
		"SignalStrength=-52250", "SNR=27600", "BERBeforeFEC=2000400", "BERAfterFEC=12", "UncorrectedBlocks=7")

	media.reception.SNRMilliDB.Value = -2500
	b.expect(modulationRow+"SNR", "=0")
	media.reception.System = "DVB-C"
	b.expect(modulationRow, "Locked=false")
	media.info.Systems = media.info.Systems[1:]
	if _, err := b.model.Names(t.Context(), Path+tunerRow+"DVBT.", false); reasonOf(err) != datamodel.UnknownPath {
		t.Errorf("DVBT on a cable tuner: %v", err)
	}
	newBox(t, media, Config{IgnoreTuners: true}).expect("Components.FrontEndNumberOfEntries", "=0")
}

func TestTunerIsReadOnceAndOnlyWhenAsked(t *testing.T) {
	media := terrestrialTuner()
	b := newBox(t, media, Config{})
	b.expect(tunerRow+"Name", "=Si2168")
	b.values("Components.FrontEndNumberOfEntries")
	b.values("Components.HDMI.")
	b.sources.Summary(t.Context())
	if media.asked != 0 {
		t.Errorf("read %d times for nothing", media.asked)
	}
	if b.values(""); media.asked != 1 {
		t.Errorf("read %d times in one walk", media.asked)
	}
}

func TestFailedTunerSpoilsNoSubtree(t *testing.T) {
	for state, cause := range map[string]error{"Disabled": platform.ErrTunerBusy, "Error": errors.New("no answer")} {
		media := terrestrialTuner()
		media.err = cause
		b := newBox(t, media, Config{})
		b.expect(tunerRow, "Name=Si2168", "Status="+state, "X_00AB12_Tuner.Device=/dev/dvb0.frontend0", "X_00AB12_Tuner.DeliverySystems=DVB-T2,DVB-C")
		for _, path := range []string{modulationRow + "SNR", vendorRow + "Locked"} {
			if err := b.model.Get(t.Context(), []string{Path + path}, func(*datamodel.Param) {}); reasonOf(err) != datamodel.Unavailable {
				t.Errorf("%s: %v", path, err)
			}
		}
		b.mustPublish(vendorRow + "Locked=true")
		b.expect(vendorRow+"Locked", "=true")
	}
}

func TestDisplay(t *testing.T) {
	const display = "Components.HDMI.1.DisplayDevice."
	television := sim.New("A").Media().HDMIOutputs()[0].EDID
	media := &fakeMedia{outputs: []platform.HDMIOutput{{
		Name: "hdmi", Enabled: true, Connected: true, EDID: append(television, make([]byte, 256)...),
		Mode: platform.VideoMode{Width: 3840, Height: 2160, Rate: 50},
	}}}
	b := newBox(t, media, Config{})
	b.expect("Components.HDMI.1.ResolutionValue", "=X_00AB12_3840x2160p/50Hz")
	b.expect(display, "Status=Present", "Name=SIM Simulated TV", "EEDID="+strings.ToUpper(hex.EncodeToString(television)),
		"SupportedResolutions=1920x1080p/50Hz,1920x1080p/60Hz,1920x1080i/50Hz,1280x720p/50Hz,1280x720p/60Hz,720x576p/50Hz,640x480p/60Hz,"+
			"X_00AB12_3840x2160p/50Hz,X_00AB12_3840x2160p/60Hz",
		"PreferredResolution=1920x1080p/50Hz", "VideoLatency=40", "AutoLipSyncSupport=true", "HDMI3DPresent=false")

	b.mustPublish("Capabilities.HDMI.SupportedResolutions=720x576p/50Hz,1280x720p/50Hz,1280x720p/24Hz")
	b.expect(display+"SupportedResolutions", "=1280x720p/50Hz,720x576p/50Hz")
	b.expect(display+"PreferredResolution", "=1280x720p/50Hz")

	media.outputs[0].EDID = television[:100]
	b.expect(display+"Status", "=Error")
	media.outputs[0] = platform.HDMIOutput{Name: "hdmi"}
	b.expect("Components.HDMI.1.Status", "=Disabled")
	b.expect(display, "Status=None", "Name=", "EEDID=", "SupportedResolutions=", "PreferredResolution=", "VideoLatency=0",
		"AutoLipSyncSupport=false", "HDMI3DPresent=false")
}
