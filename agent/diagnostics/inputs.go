package diagnostics

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/internal/httpclient"
)

// paramState is the parameter whose write starts or cancels a test.
const paramState = "DiagnosticsState"

// The agent's own limits, where the data model sets none.
const (
	maxPings       = 1000
	maxLookups     = 100
	maxTimeoutMsec = 60_000
)

// inputs has what was written to a test, by parameter name. It is never changed
// once it is shared.
type inputs = datamodel.Arguments

// The inputs that are the same in every test that has them.
var (
	interfaceReference = datamodel.TextSetting("Interface", datamodel.Spec{MaxLength: 256}, "")
	protocolVersion    = datamodel.ChoiceSetting("ProtocolVersion", "Any", "IPv4", "IPv6")
	numberOfTries      = datamodel.NumberSetting("NumberOfTries", datamodel.Between(1, 3), 3)
	dscp               = datamodel.NumberSetting("DSCP", datamodel.Between(0, 63), 0)
	ethernetPriority   = datamodel.NumberSetting("EthernetPriority", datamodel.Between(0, 7), 0)
	maxHopCount        = datamodel.NumberSetting("MaxHopCount", datamodel.Between(1, 64), 30)
	dnsServer          = datamodel.TextSetting("DNSServer", datamodel.Spec{MaxLength: 256}, "")
	testFileLength     = datamodel.NumberSetting("TestFileLength", datamodel.Spec{Type: datamodel.UnsignedLong}, 0)
)

func (k kind) repetitions() datamodel.Setting[int64] {
	most := uint64(maxPings)
	if k == nsLookup {
		most = maxLookups
	}
	return datamodel.NumberSetting("NumberOfRepetitions", limited(k, most), 3)
}

func (k kind) timeout() datamodel.Setting[time.Duration] {
	return datamodel.DurationSetting("Timeout", limited(k, maxTimeoutMsec), time.Millisecond, 5*time.Second)
}

func (k kind) blockSize() datamodel.Setting[int64] {
	factory := int64(56)
	if k == traceRoute {
		factory = 38
	}
	return datamodel.NumberSetting("DataBlockSize", datamodel.Between(1, math.MaxUint16), factory)
}

// limited keeps the data model's range, and adds a lower limit of the agent's.
func limited(k kind, most uint64) datamodel.Spec {
	spec := datamodel.Spec{Type: datamodel.UnsignedInt}
	if k != nsLookup {
		spec = datamodel.Between(1, math.MaxUint32)
	}
	spec.Check = func(value string) error {
		if n, _ := strconv.ParseUint(value, 10, 64); n < 1 || n > most {
			return fmt.Errorf("this box takes a number from 1 to %d", most)
		}
		return nil
	}
	return spec
}

// inputsOf lists a test's inputs as the root in use has them.
func (s *Service) inputsOf(k kind) []datamodel.Definition {
	device1 := s.host.Root == objects.Device1
	target := datamodel.Definition{Path: k.target(), Spec: datamodel.Spec{MaxLength: 256}, Mandatory: true}
	if k == download || k == upload {
		target.Check = checkURL
		if !device1 {
			target.MaxLength = 2048
		}
	}
	link := interfaceReference
	link.Check = s.checkInterface
	length := testFileLength
	if device1 {
		length.Type = datamodel.UnsignedInt
	}
	// Device:1 lacks the newer inputs.
	var all, newer []datamodel.Definition
	switch k {
	case ping:
		all = datamodel.Definitions(target, k.repetitions(), k.timeout(), k.blockSize(), dscp)
		newer = datamodel.Definitions(link, protocolVersion)
	case traceRoute:
		all = datamodel.Definitions(target, k.timeout(), k.blockSize(), maxHopCount, dscp)
		newer = datamodel.Definitions(numberOfTries, link, protocolVersion)
	case nsLookup:
		all = datamodel.Definitions(target, link, dnsServer, k.timeout(), k.repetitions())
	case download:
		all = datamodel.Definitions(target, link, dscp, ethernetPriority)
		newer = datamodel.Definitions(protocolVersion)
	default:
		all = datamodel.Definitions(target, length, link, dscp, ethernetPriority)
		newer = datamodel.Definitions(protocolVersion)
	}
	if device1 {
		return all
	}
	return append(all, newer...)
}

func (s *Service) checkState(value string) error {
	if state(value) == stateRequested || state(value) == stateCanceled && s.host.Root == objects.Device2 {
		return nil
	}
	return errors.New("only Requested, and in Device:2 Canceled, can be written")
}

func (s *Service) checkInterface(reference string) error {
	if reference == "" {
		return nil
	}
	if _, ok := s.linuxName(reference); !ok {
		return errors.New("no such interface")
	}
	return nil
}

func checkURL(url string) (err error) {
	if url != "" {
		_, err = httpclient.ParseURL(url)
	}
	return err
}
