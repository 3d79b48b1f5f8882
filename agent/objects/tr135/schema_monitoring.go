package tr135

import "github.com/stbagent/stbagent/agent/datamodel"

var sampleState = datamodel.Spec{Enum: []string{"Disabled", "Enabled", "Trigger"}}

var serviceMonitoring = object{"ServiceMonitoring", basicMon | videoMon | audioMon, []param{
	{"SampleEnable", &boolean, basicMon | mustWrite},
	{"SampleState", &sampleState, basicMon},
	{"SampleInterval", &positive, basicMon | mustWrite},
	{"ReportSamples", &positive, basicMon | mustWrite},
	{"FetchSamples", &unsigned, writable},
	{"TimeReference", &dateTime, basicMon | mustWrite},
	{"ForceSample", &boolean, writable | trigger},
	{"ReportStartTime", &dateTime, basicMon},
	{"ReportEndTime", &dateTime, basicMon},
}, []*object{
	&mainStream,
}}

var mainStream = object{"MainStream", table | basicMon | videoMon | audioMon, []param{
	{"Enable", &boolean, basicMon | mustWrite},
	{"Status", &status, basicMon},
	{"ServiceType", &serviceType, basicMon | mustWrite | key},
	{"AVStream", &reference, basicMon},
	{"Gmin", &unsigned, basicMon | mustWrite},
	{"SevereLossMinDistance", &unsigned, basicMon | mustWrite},
}, []*object{
	&totals,
	&sampled,
	&playback,
}}

// playback has what the agent needs for the samples that TR-135 has no total for.
var playback = object{"Playback", vendor, []param{
	{"ChannelChanges", &gauge, 0},
	{"VideoSystemResponse", &gauge, 0},
	{"LossDistance", &gauge, 0},
	{"LossPeriod", &gauge, 0},
	{"TSPacketsDrained", &gauge, 0},
}, nil}

var totals = object{"Total", basicMon | videoMon | audioMon, []param{
	{"TotalSeconds", &unsigned, basicMon},
	{"Reset", &boolean, basicMon | mustWrite | trigger},
	{"ResetTime", &gauge, basicMon},
}, []*object{
	{"DejitteringStats", basicMon, []param{
		{"TotalSeconds", &unsigned, basicMon},
		{"EmptyBufferTime", &unsigned, 0},
		{"Overruns", &gauge, basicMon},
		{"Underruns", &gauge, basicMon},
	}, nil},
	{"TCPStats", basicMon, []param{
		{"TotalSeconds", &unsigned, basicMon},
		{"PacketsReceived", &gauge, basicMon},
		{"PacketsRetransmitted", &gauge, basicMon},
		{"BytesReceived", &gauge, basicMon},
	}, nil},
	{"RTPStats", basicMon, []param{
		{"TotalSeconds", &unsigned, basicMon},
		{"PacketsExpected", &gauge, 0},
		{"PacketsDiscarded", &unsigned, 0},
		{"PacketsOutOfSequence", &unsigned, 0},
		{"PacketsReceived", &gauge, basicMon},
		{"PacketsLost", &unsigned, basicMon},
		{"PacketsLostBeforeEC", &unsigned, 0},
		{"LossEvents", &unsigned, basicMon},
		{"SevereLossIndexCount", &unsigned, basicMon},
	}, nil},
	{"MPEG2TSStats", basicMon, []param{
		{"TotalSeconds", &unsigned, basicMon},
		{"TSPacketsReceived", &gauge, basicMon},
		{"TSSyncByteErrorCount", &unsigned, 0},
		{"TSSyncLossCount", &unsigned, 0},
		{"PacketDiscontinuityCounter", &unsigned, basicMon},
	}, nil},
	{"VideoDecoderStats", basicMon | videoMon, []param{
		{"TotalSeconds", &unsigned, basicMon},
		{"FrameRate", &unsigned, videoMon},
		{"DecodedFrames", &gauge, videoMon},
		{"LostFrames", &unsigned, videoMon},
		{"ConcealedFrames", &unsigned, videoMon},
		{"IDecodedFrames", &gauge, videoMon},
		{"ILostFrames", &unsigned, basicMon},
		{"IConcealedFrames", &unsigned, videoMon},
	}, nil},
	{"AudioDecoderStats", audioMon, []param{
		{"TotalSeconds", &unsigned, 0},
		{"DecodedFrames", &gauge, audioMon},
		{"DecodingErrors", &unsigned, audioMon},
	}, nil},
	{"VideoResponseStats", basicMon, []param{
		{"TotalSeconds", &unsigned, 0},
		{"ChannelChangeFailures", &unsigned, 0},
		{"MinimumVideoSystemResponse", &unsigned, basicMon},
		{"MaximumVideoSystemResponse", &unsigned, basicMon},
	}, nil},
}}

var sampled = object{"Sample", basicMon | videoMon | audioMon, []param{
	{"SampleSeconds", &samples, basicMon},
	{"SignificantChanges", &samples, basicMon},
	{"PVRTimeShift", &booleans, basicMon},
}, []*object{
	{"DejitteringStats", basicMon | videoMon, []param{
		{"SampleSeconds", &samples, basicMon | videoMon},
		{"Overruns", &samples, basicMon},
		{"Underruns", &samples, basicMon},
		{"EmptyBufferTime", &samples, videoMon},
	}, nil},
	{"TCPStats", basicMon, []param{
		{"SampleSeconds", &samples, basicMon},
		{"PacketsReceived", &samples, basicMon},
		{"PacketsRetransmitted", &samples, basicMon},
		{"BytesReceived", &samples, basicMon},
	}, nil},
	{"RTPStats", basicMon, []param{
		{"SampleSeconds", &samples, basicMon},
		{"PacketsExpected", &samples, basicMon},
		{"PacketsDiscarded", &samples, 0},
		{"PacketsOutOfSequence", &samples, 0},
		{"PacketsReceived", &samples, basicMon},
		{"PacketsLost", &samples, basicMon},
		{"PacketsLostBeforeEC", &samples, basicMon},
		{"LossEvents", &samples, basicMon},
		{"SevereLossIndexCount", &samples, basicMon},
		{"MinimumLossDistance", &samples, basicMon},
		{"MaximumLossPeriod", &samples, basicMon},
	}, nil},
	{"MPEG2TSStats", basicMon, []param{
		{"SampleSeconds", &samples, basicMon},
		{"TSPacketsReceived", &samples, basicMon},
		{"TSPacketsDrained", &samples, basicMon},
		{"TSSyncByteErrorCount", &samples, 0},
		{"TSSyncLossCount", &samples, 0},
		{"PacketDiscontinuityCounter", &samples, basicMon},
	}, nil},
	{"VideoDecoderStats", basicMon | videoMon, []param{
		{"SampleSeconds", &samples, basicMon | videoMon},
		{"FrameRate", &samples, videoMon},
		{"DecodedFrames", &samples, videoMon},
		{"LostFrames", &samples, videoMon},
		{"ConcealedFrames", &samples, videoMon},
		{"IDecodedFrames", &samples, videoMon},
		{"ILostFrames", &samples, basicMon},
		{"IConcealedFrames", &samples, videoMon},
	}, nil},
	{"AudioDecoderStats", audioMon, []param{
		{"SampleSeconds", &samples, audioMon},
		{"DecodedFrames", &samples, audioMon},
		{"DecodingErrors", &samples, audioMon},
	}, nil},
	{"VideoResponseStats", basicMon, []param{
		{"SampleSeconds", &samples, basicMon},
		{"AverageVideoSystemResponse", &samples, basicMon},
		{"MinimumVideoSystemResponse", &samples, basicMon},
		{"MaximumVideoSystemResponse", &samples, basicMon},
		{"ChannelChangeFailures", &samples, 0},
	}, nil},
	{"HighLevelMetricStats", table | videoMon, []param{
		{"MetricName", &text256, videoMon | functionalKey},
		{"Metric1Threshold", &sixteenBits, videoMon | mustWrite},
		{"SampleSeconds", &samples, videoMon},
		{"Metric1", &metrics, videoMon},
		{"Metric", &liveMetric, vendor},
	}, nil},
}}
