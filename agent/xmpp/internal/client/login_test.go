package client

import (
	"crypto/tls"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"

	"mellium.im/sasl"

	"github.com/stbagent/stbagent/internal/testkit/xmpptest"
)

const (
	inSASL  = " xmlns='" + nsSASL + "'"
	proceed = "<proceed xmlns='" + nsTLS + "'/>"
	success = "<success" + inSASL + "/>"
	bound   = "<iq type='result' id='bind'><bind xmlns='" + nsBind + "'><jid>box@example.net/given</jid></bind></iq>"
)

func features(content string) string {
	return xmpptest.Header + "<stream:features>" + content + "</stream:features>"
}

func mechanisms(names ...string) string {
	return features("<mechanisms" + inSASL + "><mechanism>" + strings.Join(names, "</mechanism><mechanism>") + "</mechanism></mechanisms>")
}

// logInTo answers each of the client's writes with the next line. In a line,
// {text} is sent as Base64, with NONCE in it standing for the client's.
func logInTo(t *testing.T, script []string) (heard string, err error) {
	certificate := xmpptest.NewCertificate(t, "example.net")
	identity, _ := tls.X509KeyPair(certificate.Public, certificate.Key)
	near, far := net.Pipe()
	go func() {
		defer far.Close()
		conn, buffer, nonce := far, make([]byte, 4096), ""
		for _, line := range script {
			n, _ := conn.Read(buffer)
			heard += string(buffer[:n])
			if auth := regexp.MustCompile(`>(.*)</auth>`).FindSubmatch(buffer[:n]); auth != nil {
				first, _ := base64.StdEncoding.DecodeString(string(auth[1]))
				_, nonce, _ = strings.Cut(string(first), ",r=")
			}
			_, _ = io.WriteString(conn, regexp.MustCompile(`\{.*\}`).ReplaceAllStringFunc(line, func(text string) string {
				return base64.StdEncoding.EncodeToString([]byte(strings.ReplaceAll(strings.Trim(text, "{}"), "NONCE", nonce)))
			}))
			if strings.HasPrefix(line, proceed) {
				conn = tls.Server(far, &tls.Config{Certificates: []tls.Certificate{identity}, SessionTicketsDisabled: true})
			}
		}
		rest, _ := io.ReadAll(conn)
		heard += string(rest)
	}()
	account := Account{Username: "box", Password: "s3cret", Domain: "example.net", Resource: "a<b"}
	session, err := Open(t.Context(), near, certificate.Trust("example.net"), account, new(Stats))
	if err == nil {
		session.Close()
	}
	synctest.Wait()
	return heard, err
}

func TestLogins(t *testing.T) {
	offerTLS := features("<starttls xmlns='" + nsTLS + "'/>")
	secured := func(rest ...string) []string { return append([]string{offerTLS, proceed}, rest...) }
	plain := func(rest ...string) []string { return append(secured(mechanisms("PLAIN"), success), rest...) }
	scram := func(rest ...string) []string { return append(secured(mechanisms("PLAIN", "SCRAM-SHA-1")), rest...) }
	challenge := func(text string) string { return "<challenge" + inSASL + ">{" + text + "}</challenge>" }
	const serverFirst = "r=NONCEx,s=c2FsdA==,i=4096"
	for name, test := range map[string]struct {
		script []string
		// problem is part of the error. The client must have sent said, and not unsaid.
		problem, said, unsaid string
	}{
		"plain":             {script: plain(features(""), bound), said: "<resource>a&lt;b</resource></bind></iq></stream:stream>"},
		"no STARTTLS":       {script: []string{mechanisms("PLAIN")}, problem: "STARTTLS", unsaid: "auth"},
		"STARTTLS refused":  {script: []string{offerTLS, "<failure xmlns='" + nsTLS + "'/>"}, problem: "STARTTLS", unsaid: "auth"},
		"text before TLS":   {script: []string{offerTLS, proceed + mechanisms("PLAIN"), mechanisms("X")}, problem: "offers none", unsaid: "auth"},
		"a web server":      {script: []string{"HTTP/1.1 400 Bad Request\r\n"}, problem: "not an XMPP stream"},
		"silence":           {script: []string{xmpptest.Header}, problem: "took over 30s"},
		"an unknown domain": {script: []string{xmpptest.Header + "<stream:error><text>s3cret</text><host-unknown/></stream:error>"}, problem: "host-unknown"},
		"the best offer":    {script: secured(mechanisms("SCRAM-SHA-1", "SCRAM-SHA-256-PLUS", "SCRAM-SHA-256")), problem: "30s", said: "'SCRAM-SHA-256'"},
		"success too early": {script: scram("<success" + inSASL + ">{" + serverFirst + "}</success>"), problem: "not proved"},
		"no proof":          {script: scram(challenge(serverFirst), success), problem: "not proved"},
		"a wrong proof":     {script: scram(challenge(serverFirst), "<success"+inSASL+">{v=AAAA}</success>"), problem: "not proved"},
		"endless hashing":   {script: scram(challenge("r=NONCEx,s=c2FsdA==,i=2000000000")), problem: "iteration count"},
		"a short field":     {script: scram(challenge(serverFirst + ",")), problem: "not proved"},
		"a resource in use": {
			script: plain(features(""), "<iq type='error' id='bind'><error><conflict/></error></iq>", bound), said: nsBind + "'></bind>",
		},
		"no address":          {script: plain(features(""), "<iq type='result' id='bind'/>"), problem: "no usable address"},
		"an old server":       {script: plain(features("<session xmlns='"+nsSession+"'/>"), bound, "<iq type='result' id='session'/>"), said: nsSession},
		"an optional session": {script: plain(features("<session xmlns='"+nsSession+"'><optional/></session>"), bound), unsaid: nsSession},
	} {
		synctest.Test(t, func(t *testing.T) {
			heard, err := logInTo(t, test.script)
			if (err == nil) != (test.problem == "") || err != nil && (!strings.Contains(err.Error(), test.problem) || strings.Contains(err.Error(), "s3cret")) {
				t.Errorf("%s: got %v, want %q", name, err, test.problem)
			}
			if !strings.Contains(heard, test.said) || test.unsaid != "" && strings.Contains(heard, test.unsaid) {
				t.Errorf("%s: the client sent %s", name, heard)
			}
		})
	}
}

// FuzzSCRAM looks for a challenge from which the library does not return.
func FuzzSCRAM(f *testing.F) {
	f.Add(",s=c2FsdA==,i=1")
	f.Add(",i=1,x")
	f.Fuzz(func(t *testing.T, rest string) {
		negotiator := sasl.NewClient(sasl.ScramSha1)
		_, _, startErr := negotiator.Step(nil)
		more, _, err := step(negotiator, base64.StdEncoding.EncodeToString([]byte("r="+string(negotiator.Nonce())+rest)))
		if errors.Join(startErr, err) == nil && !more {
			t.Error("the login ended without the server's proof")
		}
	})
}
