package diagnostics

import (
	"errors"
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
func (p *parameters) Declare(device *datamodel.Object) {
	if p.root == objects.Device1 {
		device.Object("LAN", func(lan *datamodel.Object) {
			p.declareTest(lan, "IPPingDiagnostics", ping)
			p.declareTest(lan, "TraceRouteDiagnostics", traceRoute)
		})
		device.Object("Capabilities", func(capabilities *datamodel.Object) {
			capabilities.Object("PerformanceDiagnostic", declareTransports)
		})
		p.declareTransfers(device)
		return
	}
	device.Object("IP", func(ip *datamodel.Object) {
		ip.Object("Diagnostics", func(o *datamodel.Object) {
			for _, name := range [...]string{"Ping", "TraceRoute", "DownloadDiagnostics", "UploadDiagnostics"} {
				o.Bool("IPv4"+name+"Supported", true)
				o.Bool("IPv6"+name+"Supported", true)
			}
			if o.IsFor(datamodel.USP) {
				declareTransports(o)
			}
			p.declareTest(o, "IPPing", ping)
			p.declareTest(o, "TraceRoute", traceRoute)
			p.declareTransfers(o)
		})
	})
	device.Object("DNS", func(dns *datamodel.Object) {
		dns.Object("Diagnostics", func(o *datamodel.Object) { p.declareTest(o, "NSLookupDiagnostics", nsLookup) })
	})
}

func declareTransports(o *datamodel.Object) {
	o.String("DownloadTransports", transports)
	o.String("UploadTransports", transports)
}

func (p *parameters) declareTransfers(parent *datamodel.Object) {
	p.declareTest(parent, "DownloadDiagnostics", download)
	p.declareTest(parent, "UploadDiagnostics", upload)
}

// declareTest declares a test as an object for CWMP, and as a command of the same name for USP.
func (p *parameters) declareTest(parent *datamodel.Object, name string, k kind) {
	if p.root == objects.Device2 {
		p.declareCommand(parent, name, k)
	}
	if parent.IsFor(datamodel.CWMP) {
		parent.Object(name, func(o *datamodel.Object) {
			r := p.declareInputs(o, k)
			if p.root == objects.Device2 && (k == download || k == upload) {
				o.String(strings.TrimSuffix(name, "Diagnostics")+"Transports", transports)
			}
			p.declareResult(o, k, r)
		})
	}
}

func (p *parameters) declareResult(o *datamodel.Object, k kind, r result) {
	switch k {
	case ping:
		p.declarePing(o, r.ping)
	case traceRoute:
		p.declareTraceRoute(o, r)
	case nsLookup:
		declareLookup(o, r.lookup)
	case download:
		p.declareDownload(o, r.transfer)
	case upload:
		p.declareUpload(o, r.transfer)
	}
}

// declareInputs declares a test's state and inputs, and returns the result that goes with them.
func (p *parameters) declareInputs(o *datamodel.Object, k kind) result {
	t := p.current(k)
	inputs, device2 := k.inputs()
	state := t.result.state
	if p.root == objects.Device2 {
		inputs = append(inputs, device2...)
	} else {
		state = device1State(state, k)
	}
	writer := p.writer(k, inputs[0].Name())
	o.Live(stateName, datamodel.Spec{Check: p.checkState}, string(state), writer)
	for _, input := range inputs {
		o.Live(input.Name(), p.specOf(input), input.Text(t.inputs), writer)
	}
	return t.result
}

// specOf fits an input to this box and its root data model.
func (p *parameters) specOf(input datamodel.Definition) datamodel.Spec {
	spec := input.Spec
	if input.Path == interfaceReference.Path {
		spec.Check = func(reference string) error {
			_, err := p.service.deviceOf(reference)
			return err
		}
	}
	if p.root == objects.Device1 {
		spec.MaxLength = min(spec.MaxLength, 256)
		if spec.Type == datamodel.UnsignedLong {
			spec.Type = datamodel.UnsignedInt
		}
	}
	return spec
}

func (p *parameters) checkState(value string) error {
	if Status(value) == stateRequested || Status(value) == stateCanceled && p.root == objects.Device2 {
		return nil
	}
	return errors.New("only Requested, and in Device:2 Canceled, can be written")
}

// device1State returns the nearest state that Device:1 has for a test of kind k.
func device1State(s Status, k kind) Status {
	if k != download && k != upload {
		if s == ErrorNoRoute {
			return ErrorOther
		}
		return s
	}
	switch {
	case s == Complete:
		return "Completed"
	case s == ErrorCannotResolve, s == ErrorNoRoute, s == ErrorInternal, s == ErrorOther:
		return ErrorInitConnection
	case s == ErrorTimeout && k == upload:
		return ErrorNoTransferComplete
	}
	return s
}

func (p *parameters) declareSource(o *datamodel.Object, source netip.Addr) {
	if p.root == objects.Device2 {
		o.String("IPAddressUsed", addressText(source))
	}
}

// milliseconds rounds up, since zero stands for no response.
func milliseconds(d time.Duration) uint32 {
	return uint32((d + time.Millisecond - 1) / time.Millisecond)
}

func answerType(a Answer) string {
	switch {
	case a.Status != AnswerSuccess:
		return "None"
	case a.Authoritative:
		return "Authoritative"
	}
	return "NonAuthoritative"
}

func addressText(address netip.Addr) string {
	if !address.IsValid() {
		return ""
	}
	return address.Unmap().WithZone("").String()
}

func (p *parameters) declarePing(o *datamodel.Object, e PingResult) {
	p.declareSource(o, e.Source)
	o.Uint("SuccessCount", e.Successes)
	o.Uint("FailureCount", e.Failures)
	responseTime := func(name string, value time.Duration) {
		o.Uint(name, uint32(value.Round(time.Millisecond).Milliseconds()))
		if p.root == objects.Device2 {
			o.Uint(name+"Detailed", uint32(value.Microseconds()))
		}
	}
	responseTime("AverageResponseTime", e.Total/time.Duration(max(1, e.Successes)))
	responseTime("MinimumResponseTime", e.Minimum)
	responseTime("MaximumResponseTime", e.Maximum)
}

func (p *parameters) declareTraceRoute(o *datamodel.Object, r result) {
	p.declareSource(o, r.route.Source)
	hops := r.route.Hops
	o.Uint("ResponseTime", milliseconds(r.route.ResponseTime))
	if p.root == objects.Device2 {
		o.Uint("RouteHopsNumberOfEntries", uint32(len(hops)))
	} else {
		if r.state != Complete {
			hops = nil // TR-106 wants no hops without a route.
		}
		o.Uint("NumberOfRouteHops", uint32(len(hops)))
	}
	o.Table("RouteHops", func(table datamodel.Table) {
		datamodel.Each(table, hops, func(table datamodel.Table, i int, h Hop) {
			table.Row(uint32(i+1), func(row *datamodel.Object) { p.declareHop(row, h) })
		})
	})
}

func (p *parameters) declareHop(o *datamodel.Object, h Hop) {
	host, address := addressText(h.Address), ""
	if h.Name != "" {
		host, address = h.Name, host
	}
	if p.root == objects.Device1 {
		o.String("HopHost", host)
		return
	}
	times := make([]string, len(h.Times))
	for i, took := range h.Times {
		times[i] = strconv.Itoa(int(milliseconds(took)))
	}
	o.String("Host", host)
	o.String("HostAddress", address)
	o.Uint("ErrorCode", uint32(h.ICMPCode))
	o.String("RTTimes", strings.Join(times, ","))
}

func declareLookup(o *datamodel.Object, r LookupResult) {
	o.Uint("SuccessCount", r.Successes)
	list := func() ([]Answer, error) { return r.Answers, nil }
	datamodel.Rows(o, "Result", list, func(table datamodel.Table, i int, a Answer) {
		table.Row(uint32(i+1), func(row *datamodel.Object) {
			row.String("Status", string(a.Status))
			row.String("AnswerType", answerType(a))
			row.String("HostNameReturned", a.Name)
			row.String("IPAddresses", strings.Join(a.Addresses, ","))
			row.String("DNSServerIP", addressText(a.Server))
			row.Uint("ResponseTime", milliseconds(a.ResponseTime))
		})
	})
}

func (p *parameters) declareDownload(o *datamodel.Object, t TransferResult) {
	p.declareTransfer(o, t)
	p.declareBytes(o, "TestBytesReceived", t.Test.Received)
	p.declareBytes(o, "TotalBytesReceived", t.Total.Received)
}

func (p *parameters) declareUpload(o *datamodel.Object, t TransferResult) {
	p.declareTransfer(o, t)
	if p.root == objects.Device2 {
		o.Uint64("TestBytesSent", t.Test.Sent)
	}
	p.declareBytes(o, "TotalBytesSent", t.Total.Sent)
}

func (p *parameters) declareTransfer(o *datamodel.Object, t TransferResult) {
	p.declareSource(o, t.Source)
	declareInstant(o, "TCPOpenRequestTime", t.TCPOpenRequest)
	declareInstant(o, "TCPOpenResponseTime", t.TCPOpenResponse)
	declareInstant(o, "ROMTime", t.ROM)
	declareInstant(o, "BOMTime", t.BOM)
	declareInstant(o, "EOMTime", t.EOM)
}

// declareInstant keeps trailing zeros, since TR-143 demands microseconds.
func declareInstant(o *datamodel.Object, name string, instant time.Time) {
	if instant.IsZero() {
		o.Time(name, instant)
	} else {
		o.Value(name, datamodel.Spec{Type: datamodel.DateTime}, instant.UTC().Format("2006-01-02T15:04:05.000000Z"))
	}
}

func (p *parameters) declareBytes(o *datamodel.Object, name string, count uint64) {
	if p.root == objects.Device1 {
		o.Uint(name, uint32(min(count, math.MaxUint32)))
	} else {
		o.Uint64(name, count)
	}
}
