package diagnostics

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"syscall"
	"time"

	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/internal/httpclient"
)

// longestRun bounds a test, whatever its inputs and its server.
const longestRun = 10 * time.Minute

type kind uint8

const (
	ping kind = iota
	traceRoute
	nsLookup
	download
	upload
	kinds
)

func (k kind) String() string {
	return [...]string{"ping", "trace route", "name look-up", "download", "upload"}[k]
}

// target names the one input that has no default.
func (k kind) target() string {
	return [...]string{"Host", "Host", "HostName", "DownloadURL", "UploadURL"}[k]
}

// state is a value of DiagnosticsState in Device:2.
type state string

const (
	stateNone      state = "None"
	stateRequested state = "Requested"
	stateCanceled  state = "Canceled"
	stateComplete  state = "Complete"

	errorCannotResolve      state = "Error_CannotResolveHostName"
	errorNoRoute            state = "Error_NoRouteToHost"
	errorMaxHopCount        state = "Error_MaxHopCountExceeded"
	errorDNSServer          state = "Error_DNSServerNotResolved"
	errorInitConnection     state = "Error_InitConnectionFailed"
	errorNoResponse         state = "Error_NoResponse"
	errorLogin              state = "Error_LoginFailed"
	errorTransfer           state = "Error_TransferFailed"
	errorNoTransferComplete state = "Error_NoTransferComplete"
	errorIncorrectSize      state = "Error_IncorrectSize"
	errorTimeout            state = "Error_Timeout"
	errorInternal           state = "Error_Internal"
	errorOther              state = "Error_Other"
)

// in returns the nearest state that root has for a test of kind k.
func (s state) in(root objects.Root, k kind) state {
	if root == objects.Device2 {
		return s
	}
	if k != download && k != upload {
		if s == errorNoRoute {
			return errorOther
		}
		return s
	}
	switch {
	case s == stateComplete:
		return "Completed"
	case s == errorCannotResolve, s == errorNoRoute, s == errorInternal, s == errorOther:
		return errorInitConnection
	case s == errorTimeout && k == upload:
		return errorNoTransferComplete
	}
	return s
}

// result has the fields of every kind of test.
type result struct {
	state state
	// cause explains an error state in the log.
	cause    error
	source   netip.Addr
	echoes   echoes
	route    route
	answers  []answer
	transfer transfer
}

// job is one run of a test.
type job struct {
	*Service
	inputs inputs
	socket socketOptions
	result
}

func (s *Service) run(ctx context.Context, k kind, in inputs) result {
	ctx, cancel := context.WithTimeout(ctx, longestRun)
	defer cancel()
	j := &job{Service: s, inputs: in, result: result{state: stateComplete}}
	j.socket = socketOptions{dscp: int(dscp.In(in)), priority: int(ethernetPriority.In(in))}
	known := true
	if reference := interfaceReference.In(in); reference != "" {
		j.socket.device, known = s.linuxName(reference)
	}
	switch {
	case !known:
		j.fail(errorOther, fmt.Errorf("the interface %s is gone", interfaceReference.In(in)))
	case k == ping:
		j.ping(ctx)
	case k == traceRoute:
		j.traceRoute(ctx)
	case k == nsLookup:
		j.lookUp(ctx)
	default:
		j.measure(ctx, k)
	}
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		s.host.Log.Info("diagnostic canceled", "test", k)
	case j.cause != nil:
		s.host.Log.Warn("diagnostic failed", "test", k, "state", j.state, "error", j.cause)
	default:
		s.host.Log.Info("diagnostic complete", "test", k)
	}
	return j.result
}

func (j *job) fail(s state, cause error) { j.state, j.cause = s, cause }

// stateOf names the failures that several tests share, or else returns otherwise.
func stateOf(err error, otherwise state) state {
	switch {
	case errors.Is(err, httpclient.ErrUnresolved):
		return errorCannotResolve
	case errors.Is(err, httpclient.ErrRefused):
		return errorOther
	case errors.Is(err, syscall.ENETUNREACH), errors.Is(err, syscall.EHOSTUNREACH):
		return errorNoRoute
	case errors.Is(err, errNoICMP):
		return errorInternal
	}
	return otherwise
}

// family is "4", "6" or empty, as it ends the name of a network.
func (j *job) family() string {
	switch protocolVersion.In(j.inputs) {
	case "IPv4":
		return "4"
	case "IPv6":
		return "6"
	}
	return ""
}

// milliseconds rounds up, since zero stands for no response.
func milliseconds(d time.Duration) uint32 {
	return uint32((d + time.Millisecond - 1) / time.Millisecond)
}
