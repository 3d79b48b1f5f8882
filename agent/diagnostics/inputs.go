package diagnostics

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/internal/httpclient"
)

// The writable parameters, beside each kind's target.
const (
	paramState       = "DiagnosticsState"
	paramInterface   = "Interface"
	paramProtocol    = "ProtocolVersion"
	paramRepetitions = "NumberOfRepetitions"
	paramTries       = "NumberOfTries"
	paramTimeout     = "Timeout"
	paramBlockSize   = "DataBlockSize"
	paramDSCP        = "DSCP"
	paramPriority    = "EthernetPriority"
	paramMaxHops     = "MaxHopCount"
	paramDNSServer   = "DNSServer"
	paramFileLength  = "TestFileLength"
)

// The agent's own limits, where the data model sets none.
const (
	maxPings       = 1000
	maxLookups     = 100
	maxTimeoutMsec = 60_000
)

// inputs has what was written to a test, by parameter name. It is never changed
// once it is shared.
type inputs map[string]string

func leafName(path string) string { return path[strings.LastIndexByte(path, '.')+1:] }

func (in inputs) text(k kind, name string) string {
	if value, ok := in[name]; ok {
		return value
	}
	switch name {
	case paramProtocol:
		return "Any"
	case paramRepetitions, paramTries:
		return "3"
	case paramTimeout:
		return "5000"
	case paramBlockSize:
		if k == traceRoute {
			return "38"
		}
		return "56"
	case paramMaxHops:
		return "30"
	case paramDSCP, paramPriority, paramFileLength:
		return "0"
	}
	return ""
}

func (in inputs) number(k kind, name string) int64 {
	n, _ := strconv.ParseInt(in.text(k, name), 10, 64) // The model has checked it.
	return n
}

func (in inputs) timeout(k kind) time.Duration {
	return time.Duration(in.number(k, paramTimeout)) * time.Millisecond
}

func between(least, most int64) datamodel.Spec {
	return datamodel.Spec{Type: datamodel.UnsignedInt, Range: &datamodel.Range{Min: least, Max: most}}
}

// limited keeps the data model's range, and adds a lower limit of the agent's.
func limited(k kind, most uint64) datamodel.Spec {
	spec := datamodel.Spec{Type: datamodel.UnsignedInt}
	if k != nsLookup {
		spec = between(1, math.MaxUint32)
	}
	spec.Check = func(value string) error {
		if n, _ := strconv.ParseUint(value, 10, 64); n < 1 || n > most {
			return fmt.Errorf("this box takes a number from 1 to %d", most)
		}
		return nil
	}
	return spec
}

func (s *Service) spec(k kind, name string) datamodel.Spec {
	device1 := s.host.Root == objects.Device1
	text := datamodel.Spec{MaxLength: 256}
	switch name {
	case paramState:
		return datamodel.Spec{Check: func(value string) error {
			if state(value) == stateRequested || state(value) == stateCanceled && !device1 {
				return nil
			}
			return errors.New("only Requested, and in Device:2 Canceled, can be written")
		}}
	case paramInterface:
		text.Check = func(reference string) error {
			if reference == "" {
				return nil
			}
			if _, ok := s.linuxName(reference); !ok {
				return errors.New("no such interface")
			}
			return nil
		}
	case download.target(), upload.target():
		if !device1 {
			text.MaxLength = 2048
		}
		text.Check = func(url string) (err error) {
			if url != "" {
				_, err = httpclient.ParseURL(url)
			}
			return err
		}
	case paramProtocol:
		return datamodel.Spec{Enum: []string{"Any", "IPv4", "IPv6"}}
	case paramRepetitions:
		if k == nsLookup {
			return limited(k, maxLookups)
		}
		return limited(k, maxPings)
	case paramTimeout:
		return limited(k, maxTimeoutMsec)
	case paramTries:
		return between(1, 3)
	case paramBlockSize:
		return between(1, math.MaxUint16)
	case paramDSCP:
		return between(0, 63)
	case paramPriority:
		return between(0, 7)
	case paramMaxHops:
		return between(1, 64)
	case paramFileLength:
		if device1 {
			return datamodel.Spec{Type: datamodel.UnsignedInt}
		}
		return datamodel.Spec{Type: datamodel.UnsignedLong}
	}
	return text
}
