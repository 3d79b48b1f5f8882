package cwmpclient

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// maxRepeats is how often a request is sent again after fault 8005 (TR-069 3.7.1.6).
const maxRepeats = 3

// session keeps the order of messages (TR-069 3.7.1).
type session struct {
	options   *Options
	handler   Handler
	transport *transport
	secrets   secrets
	result    Result
	requests  int  // how many the CPE has sent, which gives each its ID
	exchanges int  // not counting repeats for authentication and redirects
	held      bool // the ACS's latest response had HoldRequests
}

// received is what the ACS answered to one POST. Body is nil if that was empty.
type received struct {
	soap.Envelope
	status  int
	invalid *soap.ArgumentError // only for a request
}

func (r *received) String() string {
	if r.Body == nil {
		return "an empty HTTP " + strconv.Itoa(r.status)
	}
	if fault, ok := r.Body.(*soap.Fault); ok {
		return strconv.Quote(fault.Error())
	}
	return r.Body.Method()
}

func (s *session) run(ctx context.Context) (err *Error) {
	s.transport, err = newTransport(s.options, &s.secrets)
	if err != nil {
		return err
	}
	defer s.transport.disconnect()
	if err := s.inform(ctx); err != nil {
		return err
	}
	for done := false; !done; {
		if !s.held {
			if request := s.handler.NextRequest(); request != nil {
				if err := s.request(ctx, request); err != nil {
					return err
				}
				continue
			}
			done = true // The next empty POST tells the ACS that the CPE has no more requests.
		}
		if err := s.serve(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) inform(ctx context.Context) *Error {
	start := time.Now()
	if err := s.transport.connect(ctx); err != nil {
		return err
	}
	inform, cause := s.handler.Inform(s.transport.connection.peer())
	if cause != nil {
		return failure(KindLocal, "preparing the Inform: %w", cause)
	}
	offered := s.options.Version
	reply, err := s.call(ctx, informEnvelope(*inform, offered, s.options.Timeout))
	if err != nil {
		return err
	}
	switch body := reply.Body.(type) {
	case *soap.InformResponse:
	case *soap.Fault:
		err = failure(KindFault, "the ACS answered Inform with %w", body)
		err.suggestsOldACS = body.Code == soap.ACSMethodNotSupported || body.Code == soap.ACSInvalidArguments
		return err
	default:
		return failure(KindProtocol, "the ACS answered Inform with %v", &reply)
	}
	if reply.UseVersion > offered {
		return failure(KindProtocol, "the ACS chose a CWMP version (%v) that was not offered", reply.UseVersion)
	}
	// Versions 1.3 and 1.4 use the namespace of 1.2 (TR-069 Table 6).
	s.result.Version = cmp.Or(reply.UseVersion, min(offered, soap.V12, cmp.Or(reply.Version, offered)))
	s.result.Informed = true
	s.result.InformLatency = time.Since(start)
	s.handler.Informed(s.result.Version)
	return nil
}

func informEnvelope(inform soap.Inform, offered soap.Version, timeout time.Duration) soap.Envelope {
	inform.Event = slices.DeleteFunc(slices.Clone(inform.Event), func(e soap.Event) bool { return !offered.HasEvent(e.Code) })
	envelope := soap.Envelope{Version: offered, Body: &inform}
	switch offered {
	case soap.V13: // only this header tells 1.3 from 1.2 (TR-069 Table 9)
		envelope.SessionTimeout = max(timeout, DefaultTimeout)
	case soap.V14:
		envelope.SupportedVersions = []soap.Version{soap.V10, soap.V11, soap.V12, soap.V13, soap.V14}
	}
	return envelope
}

// request sends one of the CPE's requests other than Inform.
func (s *session) request(ctx context.Context, request soap.Message) *Error {
	reply, err := s.call(ctx, soap.Envelope{Version: s.result.Version, Body: request})
	if err != nil {
		return err
	}
	_, isFault := reply.Body.(*soap.Fault)
	switch {
	case isFault, reply.Body != nil && reply.Body.Method() == request.Method()+"Response":
	case request.Method() == "TransferComplete" && acknowledgesTransfer(&reply):
		s.result.Warning = "the ACS answered TransferComplete with " + reply.String()
		reply.Body = &soap.TransferCompleteResponse{}
	default:
		return failure(KindProtocol, "the ACS answered %s with %v", request.Method(), &reply)
	}
	s.handler.Answered(request, reply.Body)
	return nil
}

// acknowledgesTransfer accepts two wrong answers that real servers give every
// time, so that the report would be repeated for ever. An empty 204 is not one
// of them: it is how FreeACS reports an internal error.
func acknowledgesTransfer(reply *received) bool {
	if reply.Body == nil {
		return reply.status == http.StatusOK
	}
	return reply.Body.Method() == "AutonomousTransferCompleteResponse"
}

// call sends a request, and the same bytes again while the ACS asks for that.
func (s *session) call(ctx context.Context, envelope soap.Envelope) (received, *Error) {
	s.requests++
	envelope.ID = strconv.Itoa(s.requests)
	data := newPayload(envelope)
	for repeats := 0; ; repeats++ {
		reply, err := s.exchange(ctx, data)
		if err != nil {
			return reply, err
		}
		if reply.ID != "" && reply.ID != envelope.ID {
			s.result.Warning = "the ACS answered " + envelope.Body.Method() + " with another ID"
		}
		fault, ok := reply.Body.(*soap.Fault)
		if !ok || fault.Code != soap.ACSRetryRequest {
			return reply, nil
		}
		if repeats == maxRepeats {
			return reply, failure(KindFault, "the ACS answered %s %d times with %w", envelope.Body.Method(), repeats+1, fault)
		}
	}
}

// serve sends an empty POST, then answers the ACS until it has no more requests.
func (s *session) serve(ctx context.Context) *Error {
	var data payload
	for {
		request, err := s.exchange(ctx, data)
		if err != nil || request.Body == nil {
			return err
		}
		if _, isFault := request.Body.(*soap.Fault); isFault {
			return failure(KindProtocol, "the ACS sent %v, which answers no request", &request)
		}
		if !soap.IsRequest(request.Body) {
			// Some servers say that they have no more requests with a second InformResponse.
			s.result.Warning = fmt.Sprintf("the ACS ended its requests with %.64s, which answers no request", request.Body.Method())
			return nil
		}
		s.secrets.addRequest(&request)
		s.result.RPCs++
		reply := s.answer(ctx, &request)
		if fault, refused := reply.(*soap.Fault); refused && s.options.Refused != nil {
			s.options.Refused(request.Body.Method(), fault)
		}
		data = newPayload(soap.Envelope{Version: s.result.Version, ID: request.ID, Body: reply})
	}
}

func (s *session) answer(ctx context.Context, request *received) soap.Message {
	version, method := s.result.Version, request.Body.Method()
	switch _, unknown := request.Body.(*soap.Unknown); {
	case unknown:
		return soap.Faultf(soap.MethodNotSupported, "%s is not supported", method)
	case !version.HasMethod(method):
		return soap.Faultf(soap.MethodNotSupported, "%s is not part of CWMP %v", method, version)
	case request.invalid != nil:
		return soap.Faultf(soap.InvalidArguments, "%s", request.invalid.Problem)
	}
	switch reply := s.handler.Serve(ctx, request.Body).(type) {
	case nil:
		return soap.Faultf(soap.InternalError, "%s gave no answer", method)
	case *soap.GetRPCMethodsResponse:
		tooNew := func(method string) bool { return !version.HasMethod(method) }
		return &soap.GetRPCMethodsResponse{MethodList: slices.DeleteFunc(slices.Clone(reply.MethodList), tooNew)}
	default:
		return reply
	}
}

// exchange posts an envelope, or nothing, and decodes the answer.
func (s *session) exchange(ctx context.Context, data payload) (received, *Error) {
	s.exchanges++
	if s.exchanges > s.options.MaxExchanges {
		return received{}, failure(KindLimit, "the session passed its limit of %d exchanges", s.options.MaxExchanges)
	}
	response, err := s.transport.post(ctx, data)
	if err != nil {
		return received{}, err
	}
	reply := received{status: response.status}
	if len(bytes.TrimSpace(response.body)) > 0 {
		var cause error
		reply.Envelope, cause = soap.Decode(response.body, soap.CPELimits())
		reply.invalid, _ = errors.AsType[*soap.ArgumentError](cause)
		if cause != nil && (reply.invalid == nil || !soap.IsRequest(reply.Body)) {
			return reply, s.unreadable(cause)
		}
	}
	if fault, ok := reply.Body.(*soap.Fault); ok {
		reply.Body = s.secrets.cleanFault(fault)
	}
	s.held = reply.HoldRequests
	return reply, nil
}

func (s *session) unreadable(cause error) *Error {
	if fault, ok := errors.AsType[*soap.BareFault](cause); ok {
		err := failure(KindProtocol, "reading the ACS's message: %s", s.secrets.explainBareFault(fault))
		err.suggestsOldACS = true
		return err
	}
	err := failure(KindProtocol, "reading the ACS's message: %w", cause)
	if errors.Is(cause, soap.ErrLimit) {
		err.Kind = KindLimit
	}
	return err
}
