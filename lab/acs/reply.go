package acs

import (
	"bytes"
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/lab/report"
)

// reply is an HTTP response that is sent outside the pool, so that no worker waits
// for a slow reader. The zero value ends a session.
type reply struct {
	envelope []byte
	cookie   string

	status              int
	problem, retryAfter string
}

func (r reply) send(w http.ResponseWriter) {
	header := w.Header()
	switch {
	case r.status != 0:
		if r.retryAfter != "" {
			header.Set("Retry-After", r.retryAfter)
		}
		http.Error(w, r.problem, r.status)
	case r.envelope == nil:
		w.WriteHeader(http.StatusNoContent)
	default:
		if r.cookie != "" {
			header.Set("Set-Cookie", cookieName+"="+r.cookie)
		}
		header.Set("Content-Type", soap.ContentType)
		header.Set("Content-Length", strconv.Itoa(len(r.envelope)))
		_, _ = w.Write(r.envelope) // a box that has gone will retry
	}
}

func namespaceOf(request soap.Envelope) soap.Version { return cmp.Or(request.Version, soap.V10) }

func answerTo(request soap.Envelope, body soap.Message) reply {
	return reply{envelope: soap.Encode(soap.Envelope{Version: namespaceOf(request), ID: request.ID, Body: body})}
}

func faultReply(request soap.Envelope, code soap.FaultCode, text string) reply {
	return answerTo(request, &soap.Fault{Code: code, String: text})
}

// readyResponses holds, for each pair of namespace and agreed version, an
// InformResponse cut in two where its ID goes.
type readyResponses [soap.V14 + 1][soap.V14 + 1]struct {
	once          sync.Once
	before, after []byte
}

func (r *readyResponses) encode(answer soap.Envelope) []byte {
	id := answer.ID
	if !isPlain(id) {
		return soap.Encode(answer)
	}
	ready := &r[answer.Version][answer.UseVersion]
	ready.once.Do(func() {
		answer.ID = "{id}"
		ready.before, ready.after, _ = bytes.Cut(soap.Encode(answer), []byte(answer.ID))
	})
	return slices.Concat(ready.before, []byte(id), ready.after)
}

func (s *Server) print(serial, text string) {
	if s.log != nil {
		s.log.Print(report.Printable(time.Now().Format("15:04:05.000") + "  " + serial + "  " + text))
	}
}
