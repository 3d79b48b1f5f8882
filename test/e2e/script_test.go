package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// script is an ACS that may send anything. It accepts the Inform, answers each
// further POST with its next step, and then ends the session.
type script struct {
	url string

	mu       sync.Mutex
	steps    []http.HandlerFunc
	lastPost string
}

func startScript(t testing.TB, steps ...http.HandlerFunc) *script {
	s := &script{steps: steps}
	s.url = serveOnLoopback(t, s)
	return s
}

func serveOnLoopback(t testing.TB, handler http.Handler) (url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func (s *script) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // A POST that breaks off shows in the agent's log.
	s.next(string(body))(w, r)
}

func (s *script) next(post string) (step http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if strings.Contains(post, "<cwmp:Inform>") {
		return send(&soap.InformResponse{})
	}
	if post != "" {
		s.lastPost = post
	}
	if len(s.steps) == 0 {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) }
	}
	step, s.steps = s.steps[0], s.steps[1:]
	return step
}

// lastReply is the agent's latest envelope other than an Inform.
func (s *script) lastReply() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lastPost
}

func encode(message soap.Message) string {
	return string(soap.Encode(soap.Envelope{Version: soap.V12, Body: message}))
}

func send(message soap.Message) http.HandlerFunc { return sendText(encode(message)) }

// sendText takes header names and values in turn.
func sendText(body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Add(headers[i], headers[i+1])
		}
		_, _ = io.WriteString(w, body) // The agent hangs up on what is past its limits.
	}
}

func getValues(paths ...string) *soap.GetParameterValues {
	return &soap.GetParameterValues{ParameterNames: paths}
}

// valuesIn returns nothing unless reply is a GetParameterValuesResponse.
func valuesIn(reply soap.Message) map[string]string {
	values := map[string]string{}
	if response, ok := reply.(*soap.GetParameterValuesResponse); ok {
		for _, parameter := range response.ParameterList {
			values[parameter.Name] = parameter.Value
		}
	}
	return values
}

// faultIn is zero unless reply is a fault.
func faultIn(reply soap.Message) soap.FaultCode {
	if fault, ok := reply.(*soap.Fault); ok {
		return fault.Code
	}
	return 0
}
