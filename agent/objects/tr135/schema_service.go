package tr135

import "github.com/stbagent/stbagent/agent/datamodel"

var stbService = object{"STBService", profiles, []param{
	{"Enable", &boolean, baseline | mustWrite},
}, []*object{
	&capabilities,
	&components,
	&streams,
	&players,
	&serviceMonitoring,
}}

var streams = object{"AVStreams", baseline | ca | drm | pvr | iptv, []param{
	{"ActiveAVStreams", &unsigned, baseline},
}, []*object{
	{"AVStream", table | baseline | ca | drm | pvr | iptv, []param{
		{"Status", &datamodel.Spec{Enum: []string{"Disabled", "Enabled", "Error_PVRWriteFailure", "Error_PVRReadFailure", "Error"}}, baseline},
		{"Name", &text256, baseline | key},
		{"PVRState", &datamodel.Spec{Enum: []string{"Disabled", "Stopped", "Play", "Paused", "FastForward", "Rewind"}}, pvr},
		{"FrontEnd", &reference, baseline},
		{"Inbound", &reference, iptv},
		{"AudioDecoder", &reference, baseline},
		{"VideoDecoder", &reference, baseline},
		{"CA", &reference, ca},
		{"DRM", &reference, drm},
	}, nil},
}}

var players = object{"AVPlayers", baseline, []param{
	{"ActiveAVPlayers", &unsigned, baseline},
	{"PreferredAudioLanguage", &text64, baseline | mustWrite},
	{"PreferredSubtitlingLanguage", &text64, baseline | mustWrite},
}, []*object{
	{"AVPlayer", table | baseline, []param{
		{"Enable", &boolean, writable},
		{"Status", &status, baseline},
		{"Name", &text256, baseline | key},
		{"AudioLanguage", &text64, baseline},
		{"SubtitlingStatus", &status, baseline},
		{"SubtitlingLanguage", &text64, baseline},
		{"AudioOutputs", &references, baseline},
		{"VideoOutputs", &references, baseline},
		{"MainStream", &reference, baseline},
		{"PIPStreams", &references, baseline},
		// TR-135's PVRState says nothing of live television or of buffering.
		{"PlayState", &datamodel.Spec{Enum: []string{"Stopped", "Buffering", "Playing", "Paused", "FastForward", "Rewind", "Error"}}, vendor},
	}, nil},
}}
