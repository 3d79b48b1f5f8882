package acstest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/digest"
)

// ErrScripted marks a session that a Failure ended.
var ErrScripted = errors.New("failed as scripted")

const cookieName = "session"

// progress is a session that has not ended.
type progress struct {
	Session
	cookie   string
	failure  Failure
	done     bool         // the CPE has sent its empty POST
	awaiting soap.Message // the request that it must answer next
}

// answer is decided under the lock and written outside it: a write to a pipe
// blocks, and synctest's clock stands still while anyone waits for a mutex.
type answer struct {
	status int // 0 drops the connection
	body   []byte
}

// ServeHTTP implements http.Handler.
func (a *ACS) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	reply := a.decide(w.Header(), r, body)
	if reply.status == 0 {
		panic(http.ErrAbortHandler)
	}
	if reply.status == http.StatusOK {
		w.Header().Set("Content-Type", soap.ContentType)
	}
	w.WriteHeader(reply.status)
	_, _ = w.Write(reply.body) // a CPE that has gone shows in what it does not send
}

func (a *ACS) decide(header http.Header, r *http.Request, body []byte) answer {
	a.mu.Lock()
	defer a.mu.Unlock()
	username, ok := a.authenticate(header, r)
	if !ok {
		return answer{status: http.StatusUnauthorized}
	}
	var envelope soap.Envelope
	var err error
	if len(body) > 0 {
		envelope, err = soap.Decode(body, soap.ACSLimits())
	}
	if inform, ok := envelope.Body.(*soap.Inform); ok && err == nil {
		return a.begin(header, envelope, Session{
			Time: time.Now(), Path: r.URL.Path, Username: username, Inform: inform, Envelopes: [][]byte{body},
		})
	}
	var p *progress
	if cookie, err := r.Cookie(cookieName); err == nil {
		p = a.open[cookie.Value]
	}
	if p == nil {
		return answer{http.StatusBadRequest, fmt.Appendf(nil, "%v", cmp.Or(err, errors.New("no session is open")))}
	}
	if len(body) > 0 {
		p.Envelopes = append(p.Envelopes, body)
	}
	if err != nil {
		return a.reject(p, err)
	}
	return a.proceed(p, envelope)
}

func (a *ACS) authenticate(header http.Header, r *http.Request) (username string, ok bool) {
	if a.Password == "" {
		return "", true
	}
	if a.guard == nil {
		start := time.Now()
		a.guard = digest.NewServer(digest.ServerConfig{
			Realm: "acstest", Capacity: 1024, Uptime: func() time.Duration { return time.Since(start) },
		})
	}
	username, err := a.guard.Verify(r.Header.Get("Authorization"), r.Method, r.RequestURI, func(name string) (string, bool) {
		return a.Password, a.Username == "" || name == a.Username
	})
	if err != nil {
		header.Set("WWW-Authenticate", a.guard.Challenge(err))
	}
	return username, err == nil
}

func (a *ACS) begin(header http.Header, inform soap.Envelope, record Session) answer {
	for _, old := range a.open {
		if old.Inform.DeviceID == record.Inform.DeviceID {
			a.finish(old, errors.New("the CPE abandoned the session"))
		}
	}
	a.started++
	p := &progress{Session: record, cookie: strconv.Itoa(a.started)}
	if len(a.failures) > 0 {
		p.failure = a.failures[0]
		a.failures = a.failures[1:]
	}
	highest := cmp.Or(a.Version, soap.V14)
	p.Version = min(highest, inform.Version)
	reply := soap.Envelope{ID: inform.ID, Body: &soap.InformResponse{}}
	if highest == soap.V14 && slices.Contains(inform.SupportedVersions, soap.V14) {
		p.Version, reply.UseVersion = soap.V14, soap.V14
	}
	switch {
	case p.failure.Status != 0:
		if wait := p.failure.RetryAfter; wait > 0 {
			header.Set("Retry-After", strconv.Itoa(int(wait/time.Second)))
		}
		a.finish(p, ErrScripted)
		return answer{status: p.failure.Status}
	case p.failure.InformFault != 0:
		a.finish(p, ErrScripted)
		return p.send(soap.Envelope{ID: inform.ID, Body: soap.Faultf(p.failure.InformFault, "%v", ErrScripted)})
	}
	if a.open == nil {
		a.open = map[string]*progress{}
	}
	a.open[p.cookie] = p
	header.Set("Set-Cookie", cookieName+"="+p.cookie)
	return p.send(reply)
}

// proceed takes any POST after the Inform, and insists on the order of TR-069 3.7.1.
func (a *ACS) proceed(p *progress, envelope soap.Envelope) answer {
	message := envelope.Body
	_, isFault := message.(*soap.Fault)
	switch {
	case p.failure.DropAfterInform:
		a.finish(p, ErrScripted)
		return answer{}
	case p.awaiting != nil:
		if message == nil || envelope.ID != p.requestID() || !isFault && message.Method() != p.awaiting.Method()+"Response" {
			return a.reject(p, fmt.Errorf("%s was answered with %T and ID %q", p.awaiting.Method(), message, envelope.ID))
		}
		p.Replies, p.awaiting = append(p.Replies, message), nil
	case message == nil:
		p.done = true
	case p.done || !soap.IsRequest(message):
		return a.reject(p, fmt.Errorf("%s came out of turn", message.Method()))
	default:
		p.Requests = append(p.Requests, message)
		return p.send(soap.Envelope{ID: envelope.ID, Body: a.respond(p, message)})
	}
	switch {
	case len(a.queue) > 0:
		p.awaiting = a.queue[0]
		a.queue = a.queue[1:]
		return p.send(soap.Envelope{ID: p.requestID(), Body: p.awaiting})
	case p.failure.DropAtEnd:
		a.finish(p, ErrScripted)
		return answer{}
	}
	a.finish(p, nil)
	return answer{status: http.StatusNoContent}
}

func (p *progress) requestID() string { return "acs-" + strconv.Itoa(len(p.Replies)+1) }

func (a *ACS) respond(p *progress, request soap.Message) soap.Message {
	methods := []string{"Inform", "GetRPCMethods", "TransferComplete", "AutonomousTransferComplete", "DUStateChangeComplete"}
	methods = slices.DeleteFunc(methods, func(method string) bool { return slices.Contains(a.Lacks, method) })
	switch method := request.Method(); {
	case !slices.Contains(methods, method):
		return soap.Faultf(soap.ACSMethodNotSupported, "%s is not supported", method)
	case method == "GetRPCMethods":
		return &soap.GetRPCMethodsResponse{MethodList: methods}
	case p.failure.TransferCompleteFault != 0:
		return soap.Faultf(p.failure.TransferCompleteFault, "%v", ErrScripted)
	}
	return soap.New(request.Method() + "Response")
}

func (p *progress) send(envelope soap.Envelope) answer {
	envelope.Version = p.Version
	return answer{http.StatusOK, soap.Encode(envelope)}
}

func (a *ACS) reject(p *progress, err error) answer {
	a.finish(p, err)
	return answer{http.StatusBadRequest, []byte(err.Error())}
}

func (a *ACS) finish(p *progress, err error) {
	p.Err = err
	delete(a.open, p.cookie)
	a.finished = append(a.finished, p.Session)
	if a.changed != nil {
		close(a.changed)
		a.changed = nil
	}
}
