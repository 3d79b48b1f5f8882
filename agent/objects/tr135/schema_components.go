package tr135

import "github.com/stbagent/stbagent/agent/datamodel"

var components = object{"Components", always | baseline | digitalOutput | ca | drm | pvr | iptv, nil, []*object{
	&frontEnd,
	{"PVR", pvr, nil, []*object{
		{"Storage", table | pvr, []param{
			{"Name", &text256, key},
			{"Reference", &reference, pvr},
		}, nil},
	}},
	{"AudioDecoder", table | baseline, []param{
		{"Status", &status, baseline},
		{"Name", &text256, baseline | key},
		{"AudioStandard", &audioStandard, baseline},
	}, nil},
	{"VideoDecoder", table | baseline, []param{
		{"Status", &status, baseline},
		{"Name", &text256, baseline | key},
		{"MPEG2Part2", &reference, baseline},
		{"MPEG4Part2", &reference, baseline},
		{"MPEG4Part10", &reference, baseline},
		{"SMPTEVC1", &reference, baseline},
		{"ContentAspectRatio", &datamodel.Spec{Enum: []string{"4:3", "16:9"}}, baseline},
	}, nil},
	{"AudioOutput", table | baseline, []param{
		{"Enable", &boolean, writable},
		{"Status", &datamodel.Spec{Enum: []string{"Disabled", "Enabled", "Muted", "Error"}}, baseline},
		{"Name", &text256, baseline | key},
		{"AudioFormat", &audioFormat, baseline},
		{"AudioLevel", &percent, baseline | writable},
		{"CancelMute", &boolean, baseline | mustWrite | trigger},
	}, nil},
	{"SPDIF", table | digitalOutput, []param{
		{"Status", &status, 0},
		{"Name", &text256, functionalKey},
		{"ForcePCM", &boolean, digitalOutput | writable},
		{"Passthrough", &boolean, digitalOutput},
		{"AudioDelay", &unsigned, digitalOutput},
	}, nil},
	{"VideoOutput", table | baseline | digitalOutput, []param{
		{"Enable", &boolean, writable},
		{"Status", &datamodel.Spec{Enum: []string{"Disabled", "Enabled", "ColorbarEnabled", "Error"}}, baseline},
		{"Name", &text256, baseline | key},
		{"CompositeVideoStandard", &compositeStandard, baseline},
		{"VideoFormat", &videoFormat, baseline | writable},
		{"AspectRatioBehaviour", &datamodel.Spec{Enum: []string{
			"None", "Letterbox", "16:9 Letterbox", "14:9 Letterbox", "CenterCutOut", "Combined",
			"Combined 16:9 Letterbox and CenterCutOut", "Combined 14:9 Letterbox and CenterCutOut",
		}}, baseline},
		{"DisplayFormat", &aspectRatio, writable},
		{"HDCP", &boolean, digitalOutput},
	}, nil},
	&hdmi,
	{"CA", table | ca, []param{
		{"Status", &status, ca},
		{"Name", &text256, ca | functionalKey},
		{"SmartCardReader", &reference, ca},
	}, nil},
	{"DRM", table | drm, []param{
		{"Status", &status, drm},
		{"Name", &text256, drm | functionalKey},
		{"SmartCardReader", &reference, drm},
	}, nil},
}}

var frontEnd = object{"FrontEnd", table | baseline, []param{
	{"Status", &status, baseline},
	{"Name", &text256, baseline | key},
}, []*object{
	&dvbt,
	&ipFrontEnd,
	&vendorTuner,
	&tunerSamples,
}}

var dvbt = object{"DVBT", 0, nil, []*object{
	&modulation,
}}

var modulation = object{"Modulation", 0, []param{
	{"Frequency", &unsigned, writable},
	{"ChannelBandwidth", &datamodel.Spec{Enum: []string{"8MHz", "7MHz", "6MHz"}}, writable},
	{"Constellation", &datamodel.Spec{Enum: []string{"QPSK", "16QAM", "64QAM"}}, writable},
	{"CodeRateHP", &datamodel.Spec{Enum: []string{"1/2", "2/3", "3/4", "5/6", "7/8"}}, writable},
	{"GuardInterval", &datamodel.Spec{Enum: []string{"1/32", "1/16", "1/8", "1/4"}}, writable},
	{"TransmissionMode", &datamodel.Spec{Enum: []string{"2k", "8k"}}, writable},
	{"SNR", &gauge, 0},
	{"BER", &gauge, 0},
	{"CBER", &gauge, 0},
	{"Locked", &boolean, 0},
}, nil}

var hdmi = object{"HDMI", table | digitalOutput, []param{
	{"Enable", &boolean, writable},
	{"Status", &status, 0},
	{"Name", &text256, functionalKey},
	{"ResolutionMode", &datamodel.Spec{Enum: []string{"Auto", "Manual"}}, digitalOutput | mustWrite},
	{"ResolutionValue", &resolution, digitalOutput | mustWrite},
}, []*object{
	&displayDevice,
}}

var displayDevice = object{"DisplayDevice", digitalOutput, []param{
	{"Status", &datamodel.Spec{Enum: []string{"Present", "None", "Error"}}, 0},
	{"Name", &text256, 0},
	{"EEDID", &eedid, 0},
	{"SupportedResolutions", &resolutions, digitalOutput},
	{"PreferredResolution", &resolution, digitalOutput},
	{"VideoLatency", &unsigned, digitalOutput},
	{"CECSupport", &boolean, digitalOutput},
	{"AutoLipSyncSupport", &boolean, digitalOutput},
	{"HDMI3DPresent", &boolean, 0},
}, nil}

// vendorTuner has what TR-135 lacks: cable, satellite, second-generation
// systems and signal strength.
var vendorTuner = object{"Tuner", vendor, []param{
	{"Device", &text256, 0},
	{"DeliverySystems", &text256, 0},
	{"DeliverySystem", &text32, 0},
	{"Locked", &boolean, 0},
	{"Frequency", &unsigned, 0},
	{"Bandwidth", &unsigned, 0},
	{"SymbolRate", &unsigned, 0},
	{"Modulation", &text32, 0},
	{"CodeRate", &text32, 0},
	{"GuardInterval", &text32, 0},
	{"TransmissionMode", &text32, 0},
	{"SignalStrength", &signedGauge, 0},
	{"RelativeSignalStrength", &gauge, 0},
	{"SNR", &signedGauge, 0},
	{"RelativeSNR", &gauge, 0},
	{"BERBeforeFEC", &gauge, 0},
	{"BERAfterFEC", &gauge, 0},
	{"LegacyBER", &gauge, 0},
	{"UncorrectedBlocks", &gauge, 0},
}, nil}

// tunerSamples has the lists that TR-135 keeps for streams alone.
var tunerSamples = object{"TunerSample", vendor, []param{
	{"SampleSeconds", &samples, 0},
	{"LockedSeconds", &samples, 0},
	{"LockLosses", &samples, 0},
	{"MinimumSignalStrength", &signedSamples, 0},
	{"MinimumRelativeSignalStrength", &samples, 0},
	{"MinimumSNR", &signedSamples, 0},
	{"MinimumRelativeSNR", &samples, 0},
	{"UncorrectedBlocks", &samples, 0},
}, nil}
