package cwmpclient

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

func (t *transport) traceRequest(request *http.Request, body payload) {
	if t.options.Trace == nil {
		return
	}
	text := t.redact(body.whole)
	if body.pieces != nil {
		text = fmt.Sprintf("[%d bytes not shown]", body.size)
	}
	t.trace("sent", "POST "+soap.RedactURL(request.URL.String()), request.Header, text)
}

func (t *transport) traceResponse(response *response) {
	if t.options.Trace != nil { // the session's error quotes a body that is no envelope
		t.trace("received", response.statusLine(), response.header, t.redact(response.body))
	}
}

func (t *transport) redact(body []byte) string {
	if len(body) == 0 {
		return ""
	}
	return soap.Redact(body, t.options.IsSecret)
}

func (t *transport) trace(direction, firstLine string, header http.Header, body string) {
	shown := header.Clone()
	for name, values := range shown {
		for i, value := range values {
			switch name {
			case "Authorization":
				scheme, _, _ := strings.Cut(value, " ")
				values[i] = scheme + " " + soap.Hidden
			case "Cookie", "Set-Cookie", "Set-Cookie2", "Authentication-Info": // the last holds a hash of the password
				values[i] = soap.Hidden
			case "Location":
				values[i] = soap.Hidden
				if target, err := t.current.Parse(value); err == nil {
					values[i] = soap.RedactURL(target.String())
				}
			}
		}
	}
	var text strings.Builder
	text.WriteString(firstLine + "\n")
	_ = shown.Write(&text) // a Builder cannot fail
	t.options.Trace(direction, strings.ReplaceAll(text.String(), "\r", "")+"\n"+body)
}
