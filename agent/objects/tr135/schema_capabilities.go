package tr135

import "github.com/stbagent/stbagent/agent/datamodel"

var capabilities = object{"Capabilities", baseline | digitalOutput | iptv, []param{
	{"MaxActiveAVStreams", &limit, baseline},
	{"MaxActiveAVPlayers", &limit, baseline},
}, []*object{
	{"FrontEnd", iptv, nil, []*object{&ipCapabilities}},
	{"PVR", baseline, []param{
		{"MaxIOStreams", &limit, baseline},
		{"MaxRecordingStreams", &limit, baseline},
		{"MaxPlaybackStreams", &limit, baseline},
		{"MaxTimeDelay", &limit, baseline},
	}, nil},
	{"AudioDecoder", baseline, []param{
		{"AudioStandards", &audioStandards, baseline},
	}, nil},
	{"VideoDecoder", baseline, []param{
		{"VideoStandards", &videoStandards, baseline},
	}, []*object{
		{"MPEG2Part2", baseline, []param{
			{"AudioStandards", &audioStandards, baseline},
		}, []*object{
			{"ProfileLevel", table | baseline, []param{
				{"Profile", &datamodel.Spec{Enum: []string{"SP", "MP", "SNR", "Spt", "HP", "4:2:2"}}, baseline | functionalKey},
				{"Level", &datamodel.Spec{Enum: []string{"LL", "ML", "H-14", "HL"}}, baseline | functionalKey},
				{"MaximumDecodingCapability", &unsigned, baseline},
			}, nil},
		}},
		{"MPEG4Part2", baseline, []param{
			{"AudioStandards", &audioStandards, baseline},
		}, []*object{
			{"ProfileLevel", table | baseline, []param{
				{"Profile", &datamodel.Spec{Enum: []string{
					"SIMPLE", "SIMPLE SCALABLE", "CORE", "CORE SCALABLE", "ADVANCED CORE", "MAIN", "N-BIT",
					"ADVANCED REAL TIME SIMPLE", "ADVANCED CODING EFFICIENCY", "SIMPLE STUDIO", "CORE STUDIO",
					"ADVANCED SIMPLE", "FINE GRANULARITY SCALABLE", "ADVANCED SCALABLE TEXTURE", "ANIMATED 2D MESH",
					"BASIC ANIMATED TEXTURE", "STILL SCALABLE TEXTURE", "SIMPLE FACE", "SIMPLE FBA",
				}}, baseline | functionalKey},
				{"Level", &datamodel.Spec{Enum: []string{"L5", "L4", "L4a", "L3b", "L3", "L2", "L1", "L0"}}, baseline | functionalKey},
				{"MaximumDecodingCapability", &unsigned, baseline},
			}, nil},
		}},
		{"MPEG4Part10", baseline, []param{
			{"AudioStandards", &audioStandards, baseline},
		}, []*object{
			{"ProfileLevel", table | baseline, []param{
				{"Profile", &avcProfiles, baseline | functionalKey},
				{"Level", &avcLevels, baseline | functionalKey},
				{"MaximumDecodingCapability", &unsigned, baseline},
			}, nil},
		}},
		{"SMPTEVC1", baseline, []param{
			{"AudioStandards", &audioStandards, baseline},
		}, []*object{
			{"ProfileLevel", table | baseline, []param{
				{"Profile", &datamodel.Spec{Enum: []string{"SP", "MP", "AP"}}, baseline | functionalKey},
				{"Level", &datamodel.Spec{Enum: []string{"LL", "ML", "HL", "L0", "L1", "L2", "L3", "L4"}}, baseline | functionalKey},
				{"MaximumDecodingCapability", &unsigned, baseline},
			}, nil},
		}},
	}},
	{"AudioOutput", baseline, []param{
		{"AudioFormats", &audioFormats, baseline},
	}, nil},
	{"VideoOutput", baseline, []param{
		{"CompositeVideoStandards", &compositeStandards, baseline},
		{"VideoFormats", &videoFormats, baseline},
		{"Macrovision", &text32, baseline},
		{"HDCP", &text32, baseline},
		{"DisplayFormats", &aspectRatios, 0},
	}, nil},
	{"HDMI", digitalOutput, []param{
		{"SupportedResolutions", &resolutions, digitalOutput},
		{"CECSupport", &boolean, digitalOutput},
		{"HDMI3D", &boolean, digitalOutput},
	}, nil},
	{"CA", baseline, []param{
		{"CASystems", &text1024, baseline},
	}, nil},
	{"DRM", baseline, []param{
		{"DRMSystems", &text1024, baseline},
	}, nil},
	&monitoringCapabilities,
}}

var monitoringCapabilities = object{"ServiceMonitoring", baseline, []param{
	{"ServiceTypes", &serviceTypes, 0},
	{"MaxActiveMainStreams", &limit, baseline},
	{"MinSampleInterval", &limit, baseline},
	{"MaxReportSamples", &limit, baseline},
	{"HighLevelMetricNames", &text1024, baseline},
}, nil}
