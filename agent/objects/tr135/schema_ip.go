package tr135

import "github.com/stbagent/stbagent/agent/datamodel"

var ipCapabilities = object{"IP", iptv, []param{
	{"MaxActiveIPStreams", &limit, 0},
	{"MaxActiveInboundIPStreams", &limit, 0},
	{"StreamingControlProtocols", &controlProtocols, iptv},
	{"StreamingTransportProtocols", &transportProtocols, iptv},
	{"StreamingTransportControlProtocols", &transportControlProtocols, iptv},
	{"DownloadTransportProtocols", &downloadProtocols, iptv},
	{"MultiplexTypes", &multiplexTypes, iptv},
	{"MaxDejitteringBufferSize", &limit, iptv},
}, nil}

var ipFrontEnd = object{"IP", someRows | iptv, []param{
	{"ActiveInboundIPStreams", &unsigned, 0},
}, []*object{
	&igmp,
	{"Dejittering", iptv, []param{
		{"BufferSize", &unsigned, iptv | mustWrite},
		{"BufferInitialLevel", &unsigned, iptv | mustWrite},
	}, nil},
	{"Inbound", table | iptv, []param{
		{"Status", &status, 0},
		{"Name", &text256, key},
		{"StreamingControlProtocol", &controlProtocol, iptv},
		{"StreamingTransportProtocol", &transportProtocol, iptv},
		{"StreamingTransportControlProtocol", &transportControlProtocol, iptv},
		{"MultiplexType", &multiplexType, iptv},
		{"DownloadTransportProtocol", &downloadProtocol, iptv},
		{"SourceAddress", &ipAddress, iptv},
		{"SourcePort", &sixteenBits, iptv},
		{"DestinationAddress", &ipAddress, iptv},
		{"DestinationPort", &sixteenBits, iptv},
		{"URI", &text256, iptv},
	}, nil},
	{"ServiceConnect", iptv | command, []param{
		{"URI", &text256, iptv | mustWrite},
	}, nil},
}}

var igmp = object{"IGMP", iptv, []param{
	{"Enable", &boolean, writable},
	{"Status", &status, iptv},
	{"MaximumNumberOfConcurrentGroups", &unsigned, iptv},
	{"ClientVersion", &igmpVersion, iptv},
	{"ClientRobustness", &unsigned, writable},
	{"ClientUnsolicitedReportInterval", &reportInterval, iptv | mustWrite},
}, []*object{
	&clientGroup,
}}

var clientGroup = object{"ClientGroup", table, []param{
	{"GroupAddress", &ipAddress, key},
	{"UpTime", &gauge, 0},
	{"Interfaces", &text256, vendor},
	{"Version", &igmpVersion, vendor},
}, nil}

var (
	igmpVersion    = datamodel.Spec{Enum: []string{"v1", "v2", "v3"}}
	reportInterval = datamodel.Spec{Type: datamodel.UnsignedInt, Range: &datamodel.Range{Min: 1, Max: 25}}
	ipAddress      = datamodel.Spec{MaxLength: 45, Check: checkAddress}

	controlProtocol           = datamodel.Spec{Check: func(v string) error { return checkName(v, controlProtocolNames) }}
	controlProtocols          = datamodel.Spec{Check: func(v string) error { return checkNames(v, controlProtocolNames) }}
	transportProtocol         = datamodel.Spec{Check: func(v string) error { return checkName(v, transportProtocolNames) }}
	transportProtocols        = datamodel.Spec{Check: func(v string) error { return checkNames(v, transportProtocolNames) }}
	transportControlProtocol  = datamodel.Spec{Check: func(v string) error { return checkName(v, transportControlNames) }}
	transportControlProtocols = datamodel.Spec{Check: func(v string) error { return checkNames(v, transportControlNames) }}
	downloadProtocol          = datamodel.Spec{Check: func(v string) error { return checkName(v, downloadProtocolNames) }}
	downloadProtocols         = datamodel.Spec{Check: func(v string) error { return checkNames(v, downloadProtocolNames) }}
	multiplexType             = datamodel.Spec{Check: func(v string) error { return checkName(v, multiplexTypeNames) }}
	multiplexTypes            = datamodel.Spec{Check: func(v string) error { return checkNames(v, multiplexTypeNames) }}
)

const (
	controlProtocolNames   = "RTSP,IGMP,IGMPv2,IGMPv3,DSM-CC"
	transportProtocolNames = "UDP,TCP,SCTP,DCCP,RTP,HTTP"
	transportControlNames  = "RTCP,ARQ,AL-FEC"
	downloadProtocolNames  = "HTTP,HTTPS,FTP,FTPS,SFTP,TFTP"
	multiplexTypeNames     = "None,MPEG1-SYS,MPEG2-PS,VOB,MPEG2-TS"
)
