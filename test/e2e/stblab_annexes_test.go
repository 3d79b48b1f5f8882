package e2e

import "testing"

func TestStblabSetsLightweightLevelsOverCompressedSessions(t *testing.T) {
	const code = "Device.DeviceInfo.ModelName"
	acs := startBenchACS(t)
	b := newBox(t, acs.url, "connection_request: {listen: '127.0.0.1:0', password: factory}")
	b.start()
	b.awaitLog(`msg=session events="0 BOOTSTRAP`, 1)

	acs.expect("done", "set", server+"HTTPCompression=GZIP")
	acs.expect("done", "notify", code, "--level", "4")
	acs.expect("notify=passive+passive-udp ", "attributes", code)
	acs.expect("done", "set", server+"HTTPCompression=Deflate")
	acs.expect("done", "notify", code, "--level", "active-udp")
	acs.expect("notify=active-udp ", "attributes", code)
}
