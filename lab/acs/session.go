package acs

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

const (
	cookieName     = "session"
	sessionTimeout = time.Minute
)

// session is what follows an InformResponse. A box has one at a time.
type session struct {
	server  *Server
	box     *box
	version soap.Version
	origin  url.URL // of this ACS, as the box reached it
	cookie  string

	mu      sync.Mutex
	expiry  *time.Timer
	ended   bool
	first   *task // goes before the box's queue
	running *task // waits for the box's response
	sent    int
}

func (s *Server) sessionOf(r *http.Request) *session {
	cookie, err := r.Cookie(cookieName)
	if err != nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sessions[cookie.Value]
}

func (n *session) begin() {
	n.cookie = rand.Text()
	n.mu.Lock()
	n.expiry = time.AfterFunc(sessionTimeout, n.abandon)
	n.server.mu.Lock()
	previous := n.box.session
	n.box.session = n
	n.server.sessions[n.cookie] = n
	n.server.mu.Unlock()
	n.mu.Unlock()
	if previous != nil {
		previous.abandon()
	}
}

func (n *session) abandon() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.end()
}

func (n *session) end() {
	n.ended = true
	n.expiry.Stop()
	n.finish(errors.New("the session broke off before the box answered"))
	n.server.mu.Lock()
	defer n.server.mu.Unlock()
	delete(n.server.sessions, n.cookie)
	if n.box.session == n {
		n.box.session = nil
	}
}

func (n *session) finish(err error) {
	if n.running != nil {
		n.running.done <- err
		n.running = nil
	}
}

// exchange answers one POST of the session.
func (n *session) exchange(body []byte) reply {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.ended {
		return reply{status: http.StatusBadRequest, problem: "the session has ended"}
	}
	n.expiry.Reset(sessionTimeout)
	if len(body) == 0 {
		n.finish(errors.New("the box sent an empty POST instead of an answer"))
		return n.nextTask()
	}
	request, err := soap.Decode(body, soap.ACSLimits())
	switch {
	case errors.As(err, new(*soap.ArgumentError)) && soap.IsRequest(request.Body):
		return faultReply(request, soap.ACSInvalidArguments, err.Error())
	case err != nil:
		return n.reject(err)
	case soap.IsRequest(request.Body):
		return n.answer(request)
	case n.running == nil:
		return n.reject(fmt.Errorf("%s answers nothing", request.Body.Method()))
	}
	if fault, failed := request.Body.(*soap.Fault); failed {
		if n.running.refused != nil {
			n.running.refused()
		}
		n.finish(describeFault(fault))
		return n.nextTask()
	}
	if asked := n.running.request.Method(); request.Body.Method() != asked+"Response" {
		return n.reject(fmt.Errorf("%s does not answer %s", request.Body.Method(), asked))
	}
	n.running.response = request.Body
	n.running.request = n.running.then(request.Body)
	if n.running.request != nil {
		return n.ask()
	}
	n.finish(nil)
	return n.nextTask()
}

func (n *session) reject(err error) reply {
	n.finish(fmt.Errorf("bad answer from the box: %w", err))
	n.end()
	return reply{status: http.StatusBadRequest, problem: err.Error()}
}

// answer handles the box's own requests.
func (n *session) answer(request soap.Envelope) reply {
	switch message := request.Body.(type) {
	case *soap.GetRPCMethods:
		methods := []string{"Inform", "GetRPCMethods", "TransferComplete", "AutonomousTransferComplete", "DUStateChangeComplete"}
		return answerTo(request, &soap.GetRPCMethodsResponse{MethodList: methods})
	case *soap.TransferComplete:
		n.server.transferEnded(n.box, message)
		return answerTo(request, &soap.TransferCompleteResponse{})
	case *soap.AutonomousTransferComplete:
		n.server.autonomousTransferEnded(n.box, message)
		return answerTo(request, &soap.AutonomousTransferCompleteResponse{})
	case *soap.DUStateChangeComplete:
		n.server.modulesChanged(n.box, message)
		return answerTo(request, &soap.DUStateChangeCompleteResponse{})
	case *soap.Inform:
		return n.reject(errors.New("a session has only one Inform"))
	}
	return faultReply(request, soap.ACSMethodNotSupported, "Method not supported")
}

func (n *session) nextTask() reply {
	n.running = n.first
	n.first = nil
	if n.running == nil {
		n.running = n.server.takeTask(n.box)
	}
	if n.running == nil {
		n.end()
		return reply{}
	}
	n.running.request = n.running.start(n.origin)
	return n.ask()
}

func (n *session) ask() reply {
	n.sent++
	return reply{envelope: soap.Encode(soap.Envelope{Version: n.version, ID: "acs-" + strconv.Itoa(n.sent), Body: n.running.request})}
}

func describeFault(fault *soap.Fault) error {
	parts := []string{fmt.Sprintf("the box answered with fault %d: %s", fault.Code, fault.String)}
	for _, parameter := range fault.Parameters {
		parts = append(parts, fmt.Sprintf("%s: %d %s", parameter.Name, parameter.Code, parameter.String))
	}
	return errors.New(strings.Join(parts, "; "))
}
