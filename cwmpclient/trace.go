package cwmpclient

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/redact"
)

func (t *transport) traceRequest(request *http.Request, body payload) {
	if t.options.Trace == nil {
		return
	}
	header := request.Header.Clone()
	if scheme, _, authorized := strings.Cut(header.Get("Authorization"), " "); authorized {
		header.Set("Authorization", scheme+" "+redact.Hidden)
	}
	if header.Get("Cookie") != "" {
		header.Set("Cookie", redact.Hidden)
	}
	var text string
	switch {
	case body.pieces != nil:
		text = notShown(body.size)
	case body.size > 0:
		text = soap.Redact(body.whole, t.options.IsSecret)
	}
	t.trace("sent", "POST "+t.showURL(request.URL), header, text)
}

func (t *transport) traceResponse(response *response) {
	if t.options.Trace == nil {
		return
	}
	header := http.Header{}
	for name, values := range response.header {
		for _, value := range values {
			header.Add(name, t.showHeader(name, value))
		}
	}
	t.trace("received", response.statusLine(), header, t.showBody(response))
}

// showHeader gives the value of a response's header, in which the ACS may echo anything.
func (t *transport) showHeader(name, value string) string {
	switch name {
	case "Set-Cookie", "Set-Cookie2", "Authentication-Info": // the last holds a hash of the password
		return redact.Hidden
	case "Location":
		target, err := t.current.Parse(value)
		if err != nil {
			return redact.Hidden
		}
		return t.showURL(target)
	case "Content-Length", "Content-Type", "Date", "Retry-After":
		if !t.secrets.resemble(value) {
			return value
		}
	}
	return t.secrets.excerpt(value)
}

// showURL also hides a path that the ACS has chosen and that resembles a secret.
func (t *transport) showURL(target *url.URL) string {
	if target.Path != t.configured.Path && t.secrets.resemble(target.Path) {
		return target.Scheme + "://" + target.Host + "/" + redact.Hidden
	}
	return redact.URL(target.String())
}

// showBody gives only a CWMP message as XML, since only there is it known where
// the secrets are. The session's error has an excerpt of any other body that ends it.
func (t *transport) showBody(response *response) string {
	if len(response.body) == 0 {
		return ""
	}
	if len(response.body) > soap.MaxRedacted {
		return notShown(int64(len(response.body)))
	}
	envelope, err := soap.Decode(response.body, soap.CPELimits())
	if fault, isFault := envelope.Body.(*soap.Fault); isFault {
		return strconv.Quote(t.secrets.cleanFault(fault).Error())
	}
	_, badArguments := errors.AsType[*soap.ArgumentError](err)
	if response.status >= http.StatusMultipleChoices || err != nil && !badArguments {
		return notShown(int64(len(response.body)))
	}
	return soap.Redact(response.body, t.options.IsSecret)
}

func notShown(size int64) string { return fmt.Sprintf("[%d bytes not shown]", size) }

func (t *transport) trace(direction, firstLine string, header http.Header, body string) {
	var text strings.Builder
	text.WriteString(firstLine + "\n")
	_ = header.Write(&text) // a Builder cannot fail
	t.options.Trace(direction, strings.ReplaceAll(text.String(), "\r", "")+"\n"+body)
}
