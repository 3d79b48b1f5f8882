package soak

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/lab/acstest"
)

// trouble is what goes wrong in one session. The zero value is nothing.
type trouble struct {
	name string
	// perThousand is its share of the sessions.
	perThousand int
	scripted    acstest.Failure
	// answer takes the place of one of the ACS's responses.
	answer http.HandlerFunc
	// unreachable refuses the connection, and fullFlash every write of the state.
	unreachable, fullFlash bool
}

func troubles() []trouble {
	text := func(body string, encoding string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", encoding)
			_, _ = io.WriteString(w, body) // The agent may hang up.
		}
	}
	return []trouble{
		{name: "unreachable", perThousand: 20, unreachable: true},
		{name: "full flash", perThousand: 20, fullFlash: true},
		{name: "overloaded", perThousand: 20, scripted: acstest.Failure{Status: http.StatusServiceUnavailable}},
		{name: "wrong password", perThousand: 20, scripted: acstest.Failure{Status: http.StatusUnauthorized}},
		{name: "Inform refused", perThousand: 20, scripted: acstest.Failure{InformFault: soap.ACSInternalError}},
		{name: "closed at the end", perThousand: 20, scripted: acstest.Failure{DropAtEnd: true}},
		{name: "reset", perThousand: 20, answer: resetInBody},
		{name: "broken XML", perThousand: 20, answer: text("<Envelope><Body></Envelope>", "identity")},
		{name: "broken gzip", perThousand: 20, answer: text("not gzip at all", "gzip")},
		{name: "redirect loop", perThousand: 5, answer: http.RedirectHandler(loopPath, http.StatusTemporaryRedirect).ServeHTTP},
		{name: "oversized", perThousand: 2, answer: text(strings.Repeat(" ", soap.CPELimits().Bytes+1), "identity")},
		{name: "stall", perThousand: 1, answer: func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice a hang-up.
			<-r.Context().Done()
		}},
	}
}

func resetInBody(w http.ResponseWriter, _ *http.Request) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	fmt.Fprint(conn, "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n<")
	if plain, ok := conn.(*net.TCPConn); ok {
		_ = plain.SetLinger(0) // Without it the end is merely early.
	}
}
