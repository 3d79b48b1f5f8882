package diagnostics

import (
	"math"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
)

// transports is what the download and upload tests speak. It stands for HTTPS too.
const transports = "HTTP"

// Declare is the datamodel.Part for every diagnostic of the root in use.
func (s *Service) Declare(device *datamodel.Object) {
	if s.host.Root == objects.Device1 {
		device.Object("LAN", func(lan *datamodel.Object) {
			lan.Object("IPPingDiagnostics", s.declarePing)
			lan.Object("TraceRouteDiagnostics", s.declareTraceRoute)
		})
		device.Object("Capabilities", func(capabilities *datamodel.Object) {
			capabilities.Object("PerformanceDiagnostic", func(o *datamodel.Object) {
				o.String("DownloadTransports", transports)
				o.String("UploadTransports", transports)
			})
		})
		s.declareTransfers(device)
		return
	}
	device.Object("IP", func(ip *datamodel.Object) {
		ip.Object("Diagnostics", func(o *datamodel.Object) {
			for _, name := range [...]string{"Ping", "TraceRoute", "DownloadDiagnostics", "UploadDiagnostics"} {
				o.Bool("IPv4"+name+"Supported", true)
				o.Bool("IPv6"+name+"Supported", true)
			}
			o.Object("IPPing", s.declarePing)
			o.Object("TraceRoute", s.declareTraceRoute)
			s.declareTransfers(o)
		})
	})
	device.Object("DNS", func(dns *datamodel.Object) {
		dns.Object("Diagnostics", func(o *datamodel.Object) { o.Object("NSLookupDiagnostics", s.declareLookup) })
	})
}

// declareInputs declares a test's state and inputs, and returns the results that go with them.
func (s *Service) declareInputs(o *datamodel.Object, k kind) result {
	t, writer := s.current(k), s.writer(k)
	o.Live(paramState, datamodel.Spec{Check: s.checkState}, string(t.result.state.in(s.host.Root, k)), writer)
	for _, input := range s.inputsOf(k) {
		o.Live(input.Name(), input.Spec, input.Text(t.inputs), writer)
	}
	if s.host.Root == objects.Device2 && k != nsLookup {
		o.String("IPAddressUsed", addressText(t.result.source))
	}
	return t.result
}

func addressText(address netip.Addr) string {
	if !address.IsValid() {
		return ""
	}
	return address.Unmap().WithZone("").String()
}

func (s *Service) declarePing(o *datamodel.Object) {
	e := s.declareInputs(o, ping).echoes
	o.Uint("SuccessCount", e.successes)
	o.Uint("FailureCount", e.failures)
	responseTime := func(name string, value time.Duration) {
		o.Uint(name, uint32(value.Round(time.Millisecond).Milliseconds()))
		if s.host.Root == objects.Device2 {
			o.Uint(name+"Detailed", uint32(value.Microseconds()))
		}
	}
	responseTime("AverageResponseTime", e.total/time.Duration(max(1, e.successes)))
	responseTime("MinimumResponseTime", e.fastest)
	responseTime("MaximumResponseTime", e.slowest)
}

func (s *Service) declareTraceRoute(o *datamodel.Object) {
	r := s.declareInputs(o, traceRoute)
	hops := r.route.hops
	o.Uint("ResponseTime", milliseconds(r.route.responseTime))
	if s.host.Root == objects.Device2 {
		o.Uint("RouteHopsNumberOfEntries", uint32(len(hops)))
	} else {
		if r.state != stateComplete {
			hops = nil // TR-106 wants no hops without a route.
		}
		o.Uint("NumberOfRouteHops", uint32(len(hops)))
	}
	o.Table("RouteHops", func(table datamodel.Table) {
		datamodel.Each(table, hops, func(table datamodel.Table, i int, h hop) {
			table.Row(uint32(i+1), func(row *datamodel.Object) { s.declareHop(row, h) })
		})
	})
}

func (s *Service) declareHop(o *datamodel.Object, h hop) {
	host, address := addressText(h.address), ""
	if h.name != "" {
		host, address = h.name, host
	}
	if s.host.Root == objects.Device1 {
		o.String("HopHost", host)
		return
	}
	times := make([]string, len(h.times))
	for i, took := range h.times {
		times[i] = strconv.Itoa(int(milliseconds(took)))
	}
	o.String("Host", host)
	o.String("HostAddress", address)
	o.Uint("ErrorCode", uint32(h.code))
	o.String("RTTimes", strings.Join(times, ","))
}

func (s *Service) declareLookup(o *datamodel.Object) {
	answers := s.declareInputs(o, nsLookup).answers
	o.Uint("SuccessCount", successes(answers))
	list := func() ([]answer, error) { return answers, nil }
	datamodel.Rows(o, "Result", list, func(table datamodel.Table, i int, a answer) {
		table.Row(uint32(i+1), func(row *datamodel.Object) {
			row.String("Status", string(a.status))
			row.String("AnswerType", a.answerType())
			row.String("HostNameReturned", a.name)
			row.String("IPAddresses", strings.Join(a.addresses, ","))
			row.String("DNSServerIP", addressText(a.server))
			row.Uint("ResponseTime", milliseconds(a.took))
		})
	})
}

func (s *Service) declareTransfers(parent *datamodel.Object) {
	parent.Object("DownloadDiagnostics", func(o *datamodel.Object) {
		t := s.declareTransfer(o, download, "DownloadTransports")
		s.declareBytes(o, "TestBytesReceived", t.test.received)
		s.declareBytes(o, "TotalBytesReceived", t.total.received)
	})
	parent.Object("UploadDiagnostics", func(o *datamodel.Object) {
		t := s.declareTransfer(o, upload, "UploadTransports")
		if s.host.Root == objects.Device2 {
			o.Uint64("TestBytesSent", t.test.sent)
		}
		s.declareBytes(o, "TotalBytesSent", t.total.sent)
	})
}

func (s *Service) declareTransfer(o *datamodel.Object, k kind, transportsName string) transfer {
	t := s.declareInputs(o, k).transfer
	if s.host.Root == objects.Device2 {
		o.String(transportsName, transports)
	}
	declareInstant(o, "TCPOpenRequestTime", t.dialed)
	declareInstant(o, "TCPOpenResponseTime", t.connected)
	declareInstant(o, "ROMTime", t.requested)
	declareInstant(o, "BOMTime", t.began)
	declareInstant(o, "EOMTime", t.ended)
	return t
}

// declareInstant keeps trailing zeros, since TR-143 demands microseconds.
func declareInstant(o *datamodel.Object, name string, instant time.Time) {
	if instant.IsZero() {
		o.Time(name, instant)
	} else {
		o.Value(name, datamodel.Spec{Type: datamodel.DateTime}, instant.UTC().Format("2006-01-02T15:04:05.000000Z"))
	}
}

func (s *Service) declareBytes(o *datamodel.Object, name string, count uint64) {
	if s.host.Root == objects.Device1 {
		o.Uint(name, uint32(min(count, math.MaxUint32)))
	} else {
		o.Uint64(name, count)
	}
}
