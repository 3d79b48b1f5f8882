package sim

const (
	videoCapabilities = "Capabilities.VideoDecoder."
	monitored         = "ServiceMonitoring.MainStream.1."
	codecAudio        = "AudioStandards=MPEG1-Part3-Layer2,MPEG4-AAC-LC,DOLBY-AC3,DOLBY-DD+"
	wholeTime         = "TotalSeconds=#3600;"
	ipFrontEnd        = "Components.FrontEnd.3.IP."
)

// playerObjects is a box that shows one HD channel. Rows have one digit. A value
// stands as it is unless it begins with one of these:
//
//	@PATH  a reference to a row of the service
//	#N     a counter that rises by N an hour
//	%N     a measurement up to a tenth above N, which changes each minute
//
// A final ! marks a rate of faults, which is up to eight times as high in some homes.
var playerObjects = [...]struct{ path, values string }{
	{"Capabilities.", "MaxActiveAVStreams=2;MaxActiveAVPlayers=1"},
	{"Capabilities.FrontEnd.IP.", "MaxActiveIPStreams=2;MaxActiveInboundIPStreams=2;StreamingControlProtocols=RTSP,IGMPv2,IGMPv3;" +
		"StreamingTransportProtocols=UDP,RTP,HTTP;StreamingTransportControlProtocols=RTCP;DownloadTransportProtocols=HTTP,HTTPS;" +
		"MultiplexTypes=MPEG2-TS;MaxDejitteringBufferSize=4194304"},
	{"Capabilities.PVR.", "MaxIOStreams=2;MaxRecordingStreams=1;MaxPlaybackStreams=1;MaxTimeDelay=5400"},
	{"Capabilities.AudioDecoder.", codecAudio},
	{videoCapabilities, "VideoStandards=MPEG2-Part2,MPEG4-Part2,MPEG4-Part10,SMPTE-VC-1"},
	{videoCapabilities + "MPEG2Part2.", codecAudio},
	{videoCapabilities + "MPEG2Part2.ProfileLevel.1.", "Profile=MP;Level=HL;MaximumDecodingCapability=80000"},
	{videoCapabilities + "MPEG4Part2.", codecAudio},
	{videoCapabilities + "MPEG4Part2.ProfileLevel.1.", "Profile=ADVANCED SIMPLE;Level=L5;MaximumDecodingCapability=8000"},
	{videoCapabilities + "MPEG4Part10.", codecAudio},
	{videoCapabilities + "MPEG4Part10.ProfileLevel.1.", "Profile=MAIN,HIGH;Level=4,4.1,4.2;MaximumDecodingCapability=50000"},
	{videoCapabilities + "SMPTEVC1.", codecAudio},
	{videoCapabilities + "SMPTEVC1.ProfileLevel.1.", "Profile=AP;Level=L3;MaximumDecodingCapability=45000"},
	{"Capabilities.AudioOutput.", "AudioFormats=HDMI,DIGITAL-OPTICAL-SP/DIF"},
	{"Capabilities.VideoOutput.", "CompositeVideoStandards=PAL-B,PAL-G;VideoFormats=HDMI,CVBS;Macrovision=;HDCP=1.4;DisplayFormats=16:9,4:3"},
	{"Capabilities.HDMI.", "SupportedResolutions=720x576p/50Hz,1280x720p/50Hz,1920x1080i/50Hz,1920x1080p/50Hz,1920x1080p/60Hz;" +
		"CECSupport=true;HDMI3D=false"},
	{"Capabilities.CA.", "CASystems=Simulated CA"},
	{"Capabilities.DRM.", "DRMSystems=Simulated DRM"},
	{"Capabilities.ServiceMonitoring.", "ServiceTypes=IPTV,DTT,SAT;HighLevelMetricNames=Simulated quality"},

	{"Components.FrontEnd.3.", "Status=Enabled;Name=Simulated IP front end"},
	{ipFrontEnd, "ActiveInboundIPStreams=1"},
	{ipFrontEnd + "IGMP.ClientGroup.1.", "GroupAddress=" + channelGroup + ";UpTime=#3600"},
	{ipFrontEnd + "Dejittering.", "BufferSize=400;BufferInitialLevel=200"},
	{ipFrontEnd + "Inbound.1.", "Status=Enabled;Name=Simulated stream;StreamingControlProtocol=IGMPv3;StreamingTransportProtocol=RTP;" +
		"StreamingTransportControlProtocol=RTCP;MultiplexType=MPEG2-TS;DownloadTransportProtocol=;SourceAddress=198.51.100.1;SourcePort=5000;" +
		"DestinationAddress=" + channelGroup + ";DestinationPort=5000;URI=rtp://" + channelGroup + ":5000"},
	{ipFrontEnd + "ServiceConnect.", "URI="},
	{"Components.PVR.Storage.1.", "Name=Simulated disk;Reference="},
	{"Components.AudioDecoder.1.", "Status=Enabled;Name=Simulated audio decoder;AudioStandard=DOLBY-DD+"},
	{"Components.VideoDecoder.1.", "Status=Enabled;Name=Simulated video decoder;MPEG2Part2=;MPEG4Part2=;SMPTEVC1=;ContentAspectRatio=16:9;" +
		"MPEG4Part10=@" + videoCapabilities + "MPEG4Part10.ProfileLevel.1"},
	{"Components.AudioOutput.1.", "Enable=true;Status=Enabled;Name=Simulated audio output;AudioFormat=HDMI;AudioLevel=60"},
	{"Components.SPDIF.1.", "Status=Enabled;Name=Simulated S/PDIF output;ForcePCM=false;Passthrough=true;AudioDelay=40"},
	{"Components.VideoOutput.1.", "Enable=true;Status=Enabled;Name=Simulated video output;CompositeVideoStandard=;VideoFormat=HDMI;" +
		"AspectRatioBehaviour=None;DisplayFormat=16:9;HDCP=true"},
	{"Components.HDMI.1.", "Enable=true;ResolutionMode=Auto"},
	{"Components.HDMI.1.DisplayDevice.", "CECSupport=true"},
	{"Components.CA.1.", "Status=Enabled;Name=Simulated CA;SmartCardReader="},
	{"Components.DRM.1.", "Status=Enabled;Name=Simulated DRM;SmartCardReader="},

	{"AVStreams.", "ActiveAVStreams=1"},
	{"AVStreams.AVStream.1.", "Status=Enabled;Name=Simulated channel;PVRState=Disabled;FrontEnd=@Components.FrontEnd.3;Inbound=@" + ipFrontEnd + "Inbound.1;" +
		"AudioDecoder=@Components.AudioDecoder.1;VideoDecoder=@Components.VideoDecoder.1;CA=@Components.CA.1;DRM=@Components.DRM.1"},
	{"AVPlayers.", "ActiveAVPlayers=1;PreferredAudioLanguage=en;PreferredSubtitlingLanguage=en"},
	{"AVPlayers.AVPlayer.1.", "Enable=true;Status=Enabled;X_PlayState=Playing;Name=Simulated player;" +
		"AudioLanguage=en;SubtitlingStatus=Disabled;SubtitlingLanguage=;" +
		"AudioOutputs=@Components.AudioOutput.1;VideoOutputs=@Components.VideoOutput.1;MainStream=@AVStreams.AVStream.1;PIPStreams="},

	{monitored, "Enable=true;Status=Enabled;ServiceType=IPTV;AVStream=@AVStreams.AVStream.1;Gmin=16;SevereLossMinDistance=100"},
	{monitored + "Total.", wholeTime + "ResetTime=#3600"},
	{monitored + "Total.DejitteringStats.", wholeTime + "Overruns=#1!;Underruns=#2!;EmptyBufferTime=#160!"},
	{monitored + "Total.TCPStats.", wholeTime + "PacketsReceived=#7300;PacketsRetransmitted=#9!;BytesReceived=#4380000"},
	{monitored + "Total.RTPStats.", wholeTime + "PacketsExpected=#2736000;PacketsReceived=#2735900;PacketsLost=#100;" +
		"PacketsLostBeforeEC=#400!;PacketsDiscarded=#4!;PacketsOutOfSequence=#11!;LossEvents=#25;SevereLossIndexCount=#1!"},
	{monitored + "Total.MPEG2TSStats.", wholeTime + "TSPacketsReceived=#19151300;TSSyncByteErrorCount=0;TSSyncLossCount=0;" +
		"PacketDiscontinuityCounter=#25!"},
	{monitored + "Total.VideoDecoderStats.", wholeTime + "FrameRate=25;DecodedFrames=#89990;LostFrames=#10;ConcealedFrames=#14!;" +
		"IDecodedFrames=#3599;ILostFrames=#1;IConcealedFrames=#2!"},
	{monitored + "Total.AudioDecoderStats.", wholeTime + "DecodedFrames=#112500;DecodingErrors=#3!"},
	{monitored + "Total.VideoResponseStats.", wholeTime + "ChannelChangeFailures=0;MinimumVideoSystemResponse=600;MaximumVideoSystemResponse=1540"},
	{monitored + "X_Playback.", "ChannelChanges=#6;VideoSystemResponse=%900;LossDistance=%9000;LossPeriod=4;TSPacketsDrained=#19151300"},
	{monitored + "Sample.HighLevelMetricStats.1.", "MetricName=Simulated quality;Metric1Threshold=3500;X_Metric=%4200"},
}
