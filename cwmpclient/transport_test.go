package cwmpclient

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/digest"
	"github.com/stbagent/stbagent/internal/testkit/reference"
)

const (
	basicChallenge  = `WWW-Authenticate: Basic realm="r"`
	digestChallenge = `WWW-Authenticate: Digest realm="r", qop="auth", nonce="n"`
)

var user = Options{Username: "box", Password: "s3cret"}

// schemes gives each POST's connection and authentication scheme.
func (o outcome) schemes() string {
	var all []string
	for _, p := range o.posts {
		scheme, _, _ := strings.Cut(p.Header.Get("Authorization"), " ")
		all = append(all, fmt.Sprint(p.connection, scheme))
	}
	return strings.Join(all, " ")
}

func TestHeaders(t *testing.T) {
	box := cpe{events: []soap.Event{{Code: "X 00AB12 " + strings.Repeat("e", 9000)}}}
	o := play(t, Options{URL: "http://[2001:db8::1]:7547/a"}, &box, accept, say(&soap.Reboot{}), end)
	o.want(t, "Inform - RebootResponse", 0, "")
	for _, p := range o.posts {
		want := fmt.Sprintf("POST /a HTTP/1.1\r\nHost: [2001:db8::1]:7547\r\nContent-Length: %d\r\n", len(p.body))
		if len(p.body) > 0 {
			want += "Content-Type: text/xml; charset=\"utf-8\"\r\nSOAPAction: \r\n"
		}
		if p.raw != want+"\r\n"+string(p.body) {
			t.Errorf("sent %.300q, want %q", p.raw, want)
		}
	}
	if box.peer.String() != "2001:db8::1" {
		t.Errorf("peer %v", box.peer)
	}
}

func TestAuthentication(t *testing.T) {
	basic, challenge := status(401, basicChallenge), raw(httpText(401, strings.Repeat("x", 9000), digestChallenge))
	stale := status(401, digestChallenge+", stale=true")
	for name, c := range map[string]struct {
		steps   []step
		schemes string
		text    string
	}{
		"never unasked in clear": {[]step{accept, end}, "1 1", ""},
		"Basic":                  {[]step{basic, accept, end}, "1 1Basic 1Basic", ""},
		"Digest, same socket":    {[]step{challenge, accept, end}, "1 1Digest 1Digest", ""},
		"both":                   {[]step{status(401, basicChallenge, digestChallenge), accept, end}, "1 1Digest 1Digest", ""},
		"asked to close":         {[]step{status(401, digestChallenge, "Connection: close"), accept, end}, "1 2Digest 2Digest", ""},
		"again in mid-session":   {[]step{basic, accept, challenge, end}, "1 1Basic 1Basic 1Digest", ""},
		"stale":                  {[]step{challenge, stale, accept, end}, "1 1Digest 1Digest 1Digest", ""},
		"stale for ever":         {[]step{stale}, "1 1Digest 1Digest 1Digest", "stale"},
		"wrong password":         {[]step{challenge}, "1 1Digest", `refused the password of user "box"`},
		"unusable scheme":        {[]step{status(401, "WWW-Authenticate: Negotiate")}, "1", "Negotiate"},
		"Digest elsewhere":       {[]step{basic, status(307, "Location: http://other.test/"), challenge, accept, end}, "1 1Basic 1 1Digest 1Digest", ""},
		"Basic on another port":  {[]step{status(307, "Location: http://acs.test:8080/"), basic, accept, end}, "1 1 1Basic 1Basic", ""},
		"Basic elsewhere":        {[]step{basic, status(307, "Location: http://other.test/"), basic}, "1 1Basic 1", "clear text"},
	} {
		t.Run(name, func(t *testing.T) {
			options := user
			options.AllowCleartextBasic = true
			o, kind := play(t, options, &cpe{}, c.steps...), KindAuth
			if c.text == "" {
				kind = 0
			}
			if o.want(t, "", kind, c.text); o.schemes() != c.schemes {
				t.Errorf("sent %s, want %s", o.schemes(), c.schemes)
			}
		})
	}
	play(t, Options{}, &cpe{}, basic).want(t, "Inform", KindAuth, "none is set")
}

func TestBasicOverHTTPIsRefused(t *testing.T) {
	basic := status(401, basicChallenge)
	for name, c := range map[string]struct {
		steps   []step
		schemes string
	}{
		"at once":                   {[]step{basic}, "1"},
		"in mid-session":            {[]step{accept, basic}, "1 1"},
		"after Digest":              {[]step{status(401, digestChallenge), accept, basic}, "1 1Digest 1Digest"},
		"beside an unusable Digest": {[]step{status(401, digestChallenge+", algorithm=SHA-512-256", basicChallenge)}, "1"},
		"on another path":           {[]step{status(307, "Location: /b"), basic}, "1 1"},
		"on another port":           {[]step{status(307, "Location: http://acs.test:8080/"), basic}, "1 1"},
		"on another host":           {[]step{status(307, "Location: http://other.test/"), basic}, "1 1"},
	} {
		t.Run(name, func(t *testing.T) {
			o := play(t, user, &cpe{}, c.steps...)
			o.want(t, "", KindAuth, "acs.allow_cleartext_basic")
			if o.schemes() != c.schemes {
				t.Errorf("sent %s, want %s", o.schemes(), c.schemes)
			}
		})
	}
	play(t, user, &cpe{}, status(401, basicChallenge, digestChallenge), accept, end).want(t, "Inform Inform -", 0, "")
}

func TestDigestIsRightAcrossRedirectsAndReconnects(t *testing.T) {
	server := digest.NewServer(digest.ServerConfig{Realm: "r", Algorithm: digest.SHA256, Uptime: func() time.Duration { return 0 }})
	o := play(t, user, &cpe{}, status(401, "WWW-Authenticate: "+server.Challenge(nil)), status(302, "Location: b?y=2"), thenClose(accept), end)
	o.want(t, "Inform Inform Inform -", 0, "")
	var cnonces []string
	for _, p := range o.posts[1:] {
		header := p.Header.Get("Authorization")
		if _, err := server.Verify(header, p.Method, p.RequestURI, func(string) (string, bool) { return user.Password, true }); err != nil {
			t.Errorf("%s: %v", header, err)
		}
		cnonces = append(cnonces, regexp.MustCompile(`cnonce="[^"]+"`).FindString(header))
	}
	if cnonces[1] == cnonces[2] {
		t.Errorf("a new connection kept %s", cnonces[1])
	}
}

func TestRedirectsAndCookies(t *testing.T) {
	const date = "Date: Sat, 02 Jan 1999 00:00:00 GMT"
	o := play(t, user, &cpe{},
		status(401, digestChallenge, `Set-Cookie: a="x y"; Path=/odd; Domain=else.test`, "Set-Cookie: gone=1", "Set-Cookie: old=1"),
		raw(httpText(301, "<ignored", "Location: /b", date, "Set-Cookie: b={1,2}; Expires=Sun, 03 Jan 1999 00:00:00 GMT")),
		status(302, "Location: http://other.test/c", "Set-Cookie: gone=; Max-Age=0"),
		status(307, "Location: d e?f g", date, "Set-Cookie: old=; Expires=Thu, 01 Jan 1970 00:00:01 GMT"),
		status(307, "Location: /e"), status(308, "Location: /f"),
		say(&soap.InformResponse{}, "Set-Cookie: a=2"), status(302, "Location: /g"), end)
	o.want(t, strings.Repeat("Inform ", 7)+"- -", 0, "")
	for i, want := range map[int]string{
		0: "acs.test/cwmp?x=1 ", 2: `acs.test/b a="x y"; gone=1; old=1; b={1,2}`, 4: `other.test/d%20e?f%20g a="x y"; b={1,2}`,
		7: "other.test/f b={1,2}; a=2", 8: "other.test/g b={1,2}; a=2",
	} {
		p := o.posts[i]
		if got := p.Host + p.RequestURI + " " + p.Header.Get("Cookie"); got != want || p.Method != http.MethodPost || i < 7 && !bytes.Equal(p.body, o.posts[0].body) {
			t.Errorf("POST %d: %s, want %s", i, got, want)
		}
	}
	play(t, Options{}, &cpe{}, status(302, "Location: /")).want(t, "", KindHTTP, "more than 10")
	play(t, Options{}, &cpe{}, status(302)).want(t, "Inform", KindHTTP, "Location")
	play(t, Options{}, &cpe{}, status(302, "Location: file:///a")).want(t, "Inform", KindHTTP, "must begin with")
}

func TestRetryAfter(t *testing.T) {
	for headers, want := range map[string]time.Duration{
		"Retry-After: 120":                           2 * time.Minute,
		"Retry-After: 999999999999999999999999":      24 * time.Hour,
		"Retry-After: -5":                            0,
		"Retry-After: Sat, 01 Jan 2000 00:01:00 GMT": time.Minute, // virtual time starts at that midnight
		"Retry-After: Sun, 01 Jan 2040 00:00:30 GMT\r\nDate: Sun, 01 Jan 2040 00:00:00 GMT": 30 * time.Second,
	} {
		o := play(t, Options{}, &cpe{}, status(429, headers))
		if o.want(t, "Inform", KindOverloaded, "429"); o.RetryAfter != want || o.err.Status != 429 {
			t.Errorf("%s: %v", headers, o.RetryAfter)
		}
	}
}

// recorded replays a response of GenieACS.
func recorded(t *testing.T, name string) step {
	stem := reference.Capture(t, name)
	head, err := os.ReadFile(stem + ".http")
	if err != nil {
		t.Fatal(err)
	}
	body, err := os.ReadFile(stem + ".xml")
	if err != nil {
		body, _ = os.ReadFile(stem + ".txt") // absent if there was no body
	}
	if bytes.Contains(head, []byte("chunked")) {
		body = []byte("0\r\n\r\n")
	}
	return raw(string(head) + string(body))
}

func TestRecordedGenieACSResponses(t *testing.T) {
	var steps []step
	for name := range strings.FieldsSeq(`401-DigestChallenge InformResponse TransferCompleteResponse GetRPCMethodsResponse Fault
		GetParameterNames GetParameterValues SetParameterValues GetParameterAttributes SetParameterAttributes
		SetParameterAttributes-AccessListOnly AddObject DeleteObject Download Reboot FactoryReset SessionEnd`) {
		steps = append(steps, recorded(t, name))
	}
	box := cpe{pending: []soap.Message{&soap.TransferComplete{}, &soap.GetRPCMethods{}, &soap.Unknown{Name: "AutonomousTransferComplete"}}}
	o := play(t, user, &box, steps...)
	o.want(t, "", 0, "")
	last := o.posts[len(o.posts)-1]
	if len(box.served) != 11 || box.replies[2].Method() != "Fault" || last.connection != 1 || last.ID != "1a2d5caf1250100" ||
		last.Header.Get("Cookie") != "session=ffc0170d06f9d910" {
		t.Errorf("served %d, ended with %s", len(box.served), last.raw)
	}

	for name, c := range map[string]struct {
		kind   Kind
		text   string
		result Result
	}{
		"400-AlreadyInSession":    {KindHTTP, `400 Bad Request: "CPE already in session"`, Result{}},
		"400-InvalidSession":      {KindHTTP, "Invalid session", Result{}},
		"400-UnrecognizedVersion": {KindHTTP, "Unrecognized CWMP version", Result{TryVersion10: true}},
		"401-BadCredentials":      {KindAuth, "refused the password", Result{}},
		"503-Overload":            {KindOverloaded, "503", Result{RetryAfter: time.Minute}},
	} {
		o := play(t, user, &cpe{}, steps[0], recorded(t, name))
		if o.want(t, "Inform Inform", c.kind, c.text); o.Result != c.result {
			t.Errorf("%s: %+v", name, o.Result)
		}
	}
}

func TestTraceHidesSecrets(t *testing.T) {
	var trace strings.Builder
	options := user
	options.URL = "http://box:s3cret@acs.test/cwmp"
	options.AllowCleartextBasic = true
	options.Trace = func(direction, text string) { trace.WriteString(direction + " " + text) }
	options.IsSecret = func(name string) bool { return name == "D.Key" }
	o := play(t, options, &cpe{}, status(401, basicChallenge, "Set-Cookie: a=s3cret"), status(302, "Location: /b?token=s3cret"),
		say(&soap.InformResponse{}, `Authentication-Info: rspauth="s3cret"`),
		say(&soap.SetParameterValues{ParameterList: []soap.ParameterValue{{Name: "D.Key", Value: "s3cret"}, {Name: "D.Open", Value: "visible"}}}),
		say(&soap.Download{Password: "s3cret"}), end)
	o.want(t, "", 0, "")
	encoded := strings.TrimPrefix(o.posts[1].Header.Get("Authorization"), "Basic ")
	for text, shown := range map[string]bool{"s3cret": false, encoded: false, "visible": true, "sent POST http://": true, "received HTTP 401": true} {
		if strings.Contains(trace.String(), text) != shown {
			t.Errorf("%q is shown: %v in\n%s", text, !shown, &trace)
		}
	}
}

func loopback(t testing.TB) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}
