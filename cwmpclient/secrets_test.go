package cwmpclient

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// echoesOf gives a password in the forms that servers print it in.
func echoesOf(password string) map[string]string {
	asJSON, _ := json.Marshal(password)
	each := func(format string) (text string) {
		for _, b := range []byte(password) {
			text += fmt.Sprintf(format, b)
		}
		return text
	}
	return map[string]string{
		"plain": password, "capitals": strings.ToUpper(password), "cut": password[:len(password)-2],
		"entities": html.EscapeString(password), "JSON": string(asJSON), "percent": url.QueryEscape(password),
		"base64":       base64.StdEncoding.EncodeToString([]byte(password)),
		"Basic":        base64.StdEncoding.EncodeToString([]byte("box:" + password)),
		"all entities": each("&#%d;"), "all percent": each("%%%02X"), "all JSON": each(`\u%04x`),
		"hex": each("%02x"), "bytes": each("%d "), "letters": each("%c, "),
	}
}

// placesFor gives the responses that end a session and have echo somewhere in them.
func placesFor(echo string) map[string]step {
	bareFault := `<Envelope xmlns="http://schemas.xmlsoap.org/soap/envelope/"><Body><Fault><faultstring>` +
		html.EscapeString(echo) + `</faultstring></Fault></Body></Envelope>`
	return map[string]step{
		"body":                raw(httpText(403, "wrong: "+echo)),
		"end of the excerpt":  raw(httpText(403, strings.Repeat("no ", 63)+echo)),
		"page":                raw(httpText(500, "<html><p>"+html.EscapeString(echo)+"</p></html>")),
		"page with 200":       raw(httpText(200, "<html><p>"+html.EscapeString(echo)+"</p></html>")),
		"fault":               say(soap.Faultf(soap.ACSRequestDenied, "%s", echo)),
		"fault with 500":      raw(httpText(500, xml(soap.Faultf(soap.ACSRequestDenied, "%s", echo)))),
		"bare fault":          raw(httpText(200, bareFault)),
		"bare fault with 500": raw(httpText(500, bareFault)),
		"status line":         thenClose(raw("HTTP/1.1 403 " + echo + "\r\n\r\n")),
		"broken status line":  raw("no" + echo + " \r\n\r\n"),
		"header":              status(403, "X-Debug: "+echo),
		"broken header":       status(403, "\x01 "+echo),
		"challenge":           status(401, "WWW-Authenticate: "+echo),
		"encoding":            raw(httpText(200, "x", "Content-Encoding: "+echo)),
	}
}

// printedBy plays a session, and returns all of it that could reach a log.
func printedBy(t *testing.T, options Options, box *cpe, steps ...step) string {
	t.Helper()
	var printed strings.Builder
	options.Trace = func(_, text string) { printed.WriteString(text) }
	o := play(t, options, box, steps...)
	if o.err != nil {
		fmt.Fprintln(&printed, o.err, o.err.Err)
	}
	fmt.Fprintln(&printed, o.Warning, box.replies)
	return printed.String()
}

// expectNoPartOf looks for any six characters in a row.
func expectNoPartOf(t *testing.T, echo, printed, where string) {
	t.Helper()
	for end := 6; end <= len(echo); end++ {
		if part := echo[end-6 : end]; strings.Contains(strings.ToLower(printed), strings.ToLower(part)) {
			t.Errorf("%s shows %q of %q", where, part, echo)
			return
		}
	}
}

func TestAnEchoedPasswordIsNotPrinted(t *testing.T) {
	// The last one's base64 is in lower case throughout.
	for _, password := range []string{`Tr0ub&dor<"3>/é`, "correct horse battery", "swordfish", "rhbrhb"} {
		options := Options{Username: "box", Password: password}
		for form, echo := range echoesOf(password) {
			for place, response := range placesFor(echo) {
				expectNoPartOf(t, echo, printedBy(t, options, &cpe{}, response), place+", "+form)
			}
		}
	}
}

func TestSecretsThatTheSessionCarriedAreNotPrinted(t *testing.T) {
	const secret = "swordfish"
	set := func(values ...soap.ParameterValue) step { return say(&soap.SetParameterValues{ParameterList: values}) }
	password := soap.ParameterValue{Name: "Device.ManagementServer.Password", Value: secret}
	for name, request := range map[string]step{
		"set":              set(password),
		"set among many":   set(soap.ParameterValue{Name: "Device.Note", Value: strings.Repeat("n ", 20_000)}, password),
		"Download":         say(&soap.Download{Password: secret}),
		"ScheduleDownload": say(&soap.ScheduleDownload{Password: secret, TimeWindowList: []soap.TimeWindow{{}}}),
		"Upload":           say(&soap.Upload{Password: secret}),
		"signed URL":       say(&soap.Download{URL: "http://other.test/?key=" + secret}),
		"redirect":         status(307, "Location: /b?"+secret),
		"unknown method":   raw(httpText(200, strings.ReplaceAll(xml(&soap.Upload{Password: secret}), "Upload", "X_Fetch"))),
	} {
		for place, response := range placesFor(secret) {
			expectNoPartOf(t, secret, printedBy(t, user, &cpe{}, accept, request, response), name+", "+place)
		}
	}

	options := Options{URL: "http://acs.test/cwmp?token=" + secret}
	for place, response := range placesFor(secret) {
		box := cpe{pending: []soap.Message{&soap.TransferComplete{}}}
		expectNoPartOf(t, secret, printedBy(t, options, &box, accept, response, end), "the URL's token, "+place)
	}
	expectNoPartOf(t, secret, printedBy(t, options, &cpe{}, status(302, "Location: /refused/"+secret), status(404)), "a redirect's path")
}

func TestErrorsStillExplainTheFailure(t *testing.T) {
	for body, want := range map[string]string{
		"CPE already in session":                                   "CPE already in session",
		"Error 1045: can't reach the database (time-out)":          "Error 1045: can't reach the database time-out",
		"<html><title>502 Bad Gateway</title><hr>nginx</html>":     "502 Bad Gateway nginx",
		`{"error": "Device not provisioned"}`:                      "error Device not provisioned",
		"NullPointerException for password s3cret Ym94 of the box": "NullPointerException for password [hidden] of the box",
	} {
		play(t, user, &cpe{}, raw(httpText(500, body))).want(t, "Inform", KindHTTP, `Server Error: "`+want+`"`)
	}
	play(t, user, &cpe{}, placesFor("VersionMismatch")["bare fault"]).want(t, "Inform", KindProtocol, `in it: "VersionMismatch"`)
}
