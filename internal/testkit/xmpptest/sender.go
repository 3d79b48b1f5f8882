package xmpptest

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/xml"
	"net"
	"testing"
	"time"
)

// Sender is an ACS's connection to a real server.
type Sender struct {
	stream
	t testing.TB
}

// LogIn takes over socket until the test ends.
func LogIn(t testing.TB, socket net.Conn, certificate Certificate, domain, username, password string) *Sender {
	t.Helper()
	t.Cleanup(func() { socket.Close() })
	s := &Sender{stream: stream{conn: socket}, t: t}
	open := func() {
		s.decoder = xml.NewDecoder(s.conn)
		s.Send("<stream:stream to='" + domain + "' xmlns='jabber:client' xmlns:stream='http://etherx.jabber.org/streams' version='1.0'>")
		s.readHeader()
		s.next()
	}
	open()
	s.Exchange("<starttls xmlns='urn:ietf:params:xml:ns:xmpp-tls'/>")
	s.conn = tls.Client(socket, certificate.Trust(domain))
	open()
	login := base64.StdEncoding.EncodeToString([]byte("\x00" + username + "\x00" + password))
	s.Exchange("<auth xmlns='urn:ietf:params:xml:ns:xmpp-sasl' mechanism='PLAIN'>" + login + "</auth>")
	open()
	if bound := s.Exchange("<iq type='set' id='b'><bind xmlns='urn:ietf:params:xml:ns:xmpp-bind'/></iq>"); bound.Type != "result" {
		t.Fatalf("%s cannot log in: %+v", username, bound)
	}
	return s
}

// Exchange sends text, and returns the next stanza.
func (s *Sender) Exchange(text string) Stanza {
	s.t.Helper()
	must(s.t, s.conn.SetDeadline(time.Now().Add(time.Minute)))
	s.Send(text)
	return s.next()
}
