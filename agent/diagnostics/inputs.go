package diagnostics

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/internal/httpclient"
)

// The agent's own limits, where the data model sets none.
const (
	maxPings       = 1000
	maxLookups     = 100
	maxTimeoutMsec = 60_000
)

// The tests' inputs, as Device:2 defines them.
var (
	interfaceReference = datamodel.TextSetting("Interface", datamodel.Spec{MaxLength: 256}, "")
	protocolVersion    = datamodel.ChoiceSetting("ProtocolVersion", "Any", string(IPv4), string(IPv6))
	dscp               = datamodel.NumberSetting("DSCP", datamodel.Between(0, 63), 0)
	ethernetPriority   = datamodel.NumberSetting("EthernetPriority", datamodel.Between(0, 7), 0)

	echoHost        = target("Host", datamodel.Spec{MaxLength: 256})
	echoTimeout     = datamodel.DurationSetting("Timeout", limited(datamodel.Between(1, math.MaxUint32), maxTimeoutMsec), time.Millisecond, 5*time.Second)
	pingRepetitions = datamodel.NumberSetting("NumberOfRepetitions", limited(datamodel.Between(1, math.MaxUint32), maxPings), 3)
	pingBlockSize   = datamodel.NumberSetting("DataBlockSize", datamodel.Between(1, math.MaxUint16), 56)
	traceBlockSize  = datamodel.NumberSetting("DataBlockSize", datamodel.Between(1, math.MaxUint16), 38)
	traceTries      = datamodel.NumberSetting("NumberOfTries", datamodel.Between(1, 3), 3)
	maxHopCount     = datamodel.NumberSetting("MaxHopCount", datamodel.Between(1, 64), 30)

	hostName          = target("HostName", datamodel.Spec{MaxLength: 256})
	dnsServer         = datamodel.TextSetting("DNSServer", datamodel.Spec{MaxLength: 256}, "")
	lookupTimeout     = datamodel.DurationSetting("Timeout", limited(datamodel.Spec{Type: datamodel.UnsignedInt}, maxTimeoutMsec), time.Millisecond, 5*time.Second)
	lookupRepetitions = datamodel.NumberSetting("NumberOfRepetitions", limited(datamodel.Spec{Type: datamodel.UnsignedInt}, maxLookups), 3)

	downloadURL    = target("DownloadURL", datamodel.Spec{MaxLength: 2048, Check: httpclient.CheckOptionalURL})
	uploadURL      = target("UploadURL", datamodel.Spec{MaxLength: 2048, Check: httpclient.CheckOptionalURL})
	testFileLength = datamodel.NumberSetting("TestFileLength", datamodel.Spec{Type: datamodel.UnsignedLong}, 0)
)

// target defines the one input of a test that has no default.
func target(name string, spec datamodel.Spec) datamodel.Setting[string] {
	setting := datamodel.TextSetting(name, spec, "")
	setting.Mandatory = true
	return setting
}

// limited keeps the data model's range, and adds a tighter limit of the agent's.
func limited(spec datamodel.Spec, most uint64) datamodel.Spec {
	spec.Check = func(value string) error {
		if n, _ := strconv.ParseUint(value, 10, 64); n < 1 || n > most {
			return fmt.Errorf("this box takes a number from 1 to %d", most)
		}
		return nil
	}
	return spec
}

// kind is one of the five tests.
type kind uint8

const (
	ping kind = iota
	traceRoute
	nsLookup
	download
	upload
	kinds
)

// inputs lists the target first. Device:1 lacks those in device2.
func (k kind) inputs() (common, device2 []datamodel.Definition) {
	switch k {
	case ping:
		return datamodel.Definitions(echoHost, pingRepetitions, echoTimeout, pingBlockSize, dscp),
			datamodel.Definitions(interfaceReference, protocolVersion)
	case traceRoute:
		return datamodel.Definitions(echoHost, echoTimeout, traceBlockSize, maxHopCount, dscp),
			datamodel.Definitions(traceTries, interfaceReference, protocolVersion)
	case nsLookup:
		return datamodel.Definitions(hostName, interfaceReference, dnsServer, lookupTimeout, lookupRepetitions), nil
	case download:
		return datamodel.Definitions(downloadURL, interfaceReference, dscp, ethernetPriority),
			datamodel.Definitions(protocolVersion)
	default:
		return datamodel.Definitions(uploadURL, testFileLength, interfaceReference, dscp, ethernetPriority),
			datamodel.Definitions(protocolVersion)
	}
}

// result is filled in for one kind of test.
type result struct {
	state    Status
	ping     PingResult
	route    TraceRouteResult
	lookup   LookupResult
	transfer TransferResult
}

// run turns inputs into a request, and runs it.
func (k kind) run(ctx context.Context, s *Service, in datamodel.Source) result {
	options := Options{
		Interface: interfaceReference.In(in), ProtocolVersion: ProtocolVersion(protocolVersion.In(in)),
		DSCP: uint8(dscp.In(in)), EthernetPriority: uint8(ethernetPriority.In(in)),
	}
	echo := EchoRequest{Options: options, Host: echoHost.In(in), Timeout: echoTimeout.In(in)}
	r := result{state: Complete}
	var err error
	switch k {
	case ping:
		echo.DataBlockSize = uint16(pingBlockSize.In(in))
		r.ping, err = s.Ping(ctx, PingRequest{EchoRequest: echo, Repetitions: int(pingRepetitions.In(in))})
	case traceRoute:
		echo.DataBlockSize = uint16(traceBlockSize.In(in))
		r.route, err = s.TraceRoute(ctx, TraceRouteRequest{EchoRequest: echo, Tries: int(traceTries.In(in)), MaxHopCount: int(maxHopCount.In(in))})
	case nsLookup:
		r.lookup, err = s.LookUp(ctx, LookupRequest{
			Options: options, HostName: hostName.In(in), DNSServer: dnsServer.In(in),
			Repetitions: int(lookupRepetitions.In(in)), Timeout: lookupTimeout.In(in),
		})
	case download:
		r.transfer, err = s.Download(ctx, TransferRequest{Options: options, URL: downloadURL.In(in)})
	case upload:
		r.transfer, err = s.Upload(ctx, TransferRequest{Options: options, URL: uploadURL.In(in), Length: testFileLength.In(in)})
	}
	if err != nil {
		r.state = classify(err, ErrorOther).Status
	}
	return r
}
