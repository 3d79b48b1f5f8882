// Package client is the part of an XMPP client (RFC 6120) that logs in and answers requests.
package client

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// Timeout bounds the login, each write, and the wait for an answer to a keep-alive.
	Timeout = 30 * time.Second
	// closeTimeout bounds the attempt to end the stream in good order.
	closeTimeout = 200 * time.Millisecond
)

var errSilent = fmt.Errorf("the server has not answered for %v", Timeout)

// Condition names an error (RFC 6120 8.3.3).
type Condition string

// The answers to a request.
const (
	Success            Condition = ""
	BadRequest         Condition = "bad-request"
	NotAuthorized      Condition = "not-authorized"
	ServiceUnavailable Condition = "service-unavailable"
)

// Stats counts stanzas, and those of them that have the type "error".
type Stats struct {
	Received, ReceivedErrors, Sent, SentErrors atomic.Uint32
}

// Request is an iq stanza that needs an answer.
type Request struct {
	// From is the sender, as the server vouches for it.
	From JID
	// IsGet is false for the type "set".
	IsGet   bool
	Payload Element
}

// Session is a secured and authenticated stream. Its methods may be called at
// the same time, but Serve only once.
type Session struct {
	// JID is the address that the server has bound.
	JID JID

	socket net.Conn
	// conn is socket, or the TLS connection over it.
	conn   net.Conn
	pace   pacedReader
	frames framer
	header []byte
	stats  *Stats

	closing sync.Once
	closed  chan struct{}

	mu sync.Mutex
	// awaitsAnswer says that nothing has come since a keep-alive.
	awaitsAnswer bool
}

// use makes conn the stream's transport, and drops what is left unread of the last one.
func (s *Session) use(conn net.Conn) {
	s.conn = conn
	s.pace = pacedReader{source: conn, closed: s.closed}
	s.frames = framer{source: bufio.NewReaderSize(&s.pace, 1024)}
}

// read returns the next element, or the zero Element for one that is dropped.
func (s *Session) read() (Element, error) {
	frame, err := s.frames.element()
	if err == nil {
		err = s.pace.charge(elementCost)
	}
	if err != nil {
		return Element{}, explainTimeout(err)
	}
	// The server's parser may accept names that Go's does not, so this too ends no stream.
	element, _ := parse(s.header, frame)
	if element.Is(nsStream, "error") {
		return Element{}, fmt.Errorf("%w: %s", errClosed, element.condition())
	}
	if element.isStanza() {
		s.stats.Received.Add(1)
		if element.Type == "error" {
			s.stats.ReceivedErrors.Add(1)
		}
	}
	return element, nil
}

func explainTimeout(err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return errSilent
	}
	return err
}

func (s *Session) write(text string) error {
	_ = s.conn.SetWriteDeadline(time.Now().Add(Timeout)) // It fails only if writing will too.
	_, err := io.WriteString(s.conn, text)
	return explainTimeout(err)
}

func (s *Session) writeStanza(text string) error {
	err := s.write(text)
	if err == nil {
		s.stats.Sent.Add(1)
	}
	return err
}

// Serve answers pings itself, and other requests as answer says by calling reply
// once. It returns why the stream has ended.
func (s *Session) Serve(answer func(request Request, reply func(Condition))) error {
	for {
		stanza, err := s.read()
		if err != nil {
			return err
		}
		s.heard()
		if !stanza.Is(nsClient, "iq") || stanza.Type != "get" && stanza.Type != "set" {
			continue
		}
		reply := func(condition Condition) { err = s.reply(stanza, condition) }
		switch {
		case len(stanza.Children) != 1: // RFC 6120 8.2.3
			reply(BadRequest)
		case stanza.Children[0].Is(nsPing, "ping"):
			reply(Success)
		default:
			answer(Request{From: s.sender(stanza), IsGet: stanza.Type == "get", Payload: stanza.Children[0]}, reply)
		}
		if err != nil {
			return err
		}
	}
}

// sender follows RFC 6120 8.1.2.1: a stanza without one is from the box's own account.
func (s *Session) sender(stanza Element) JID {
	if stanza.From == "" {
		return s.JID.Bare()
	}
	return JID(stanza.From)
}

// reply never repeats the request, which may hold a password.
func (s *Session) reply(request Element, condition Condition) error {
	address := "id='" + escape(request.ID) + "'"
	if request.From != "" {
		address += " to='" + escape(request.From) + "'"
	}
	attributes := "type='cancel'"
	switch condition {
	case Success:
		return s.writeStanza("<iq type='result' " + address + "/>")
	case BadRequest:
		attributes = "type='modify'"
	case ServiceUnavailable:
		attributes += " code='503'" // TR-069 K.2.1.3
	}
	s.stats.SentErrors.Add(1)
	return s.writeStanza(fmt.Sprintf("<iq type='error' %s><error %s><%s xmlns='%s'/></error></iq>", address, attributes, condition, nsStanzaError))
}

// KeepAlive sends the space of RFC 6120 4.6.1. That alone would not show that a
// NAT has forgotten the connection, so a ping goes with it, which even a server
// without XEP-0199 must answer. If nothing comes within Timeout, Serve returns.
func (s *Session) KeepAlive() error {
	s.mu.Lock()
	if !s.awaitsAnswer {
		s.awaitsAnswer = true
		_ = s.conn.SetReadDeadline(time.Now().Add(Timeout)) // It fails only if reading will too.
	}
	s.mu.Unlock()
	return s.writeStanza(" <iq type='get' id='ping' to='" + escape(s.JID.Domain()) + "'><ping xmlns='" + nsPing + "'/></iq>")
}

func (s *Session) heard() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.awaitsAnswer = false
	_ = s.conn.SetReadDeadline(time.Time{}) // It fails only if reading will too.
}

// Close tells the server that the box is leaving, if that is quick.
func (s *Session) Close() {
	defer time.AfterFunc(closeTimeout, s.abort).Stop()
	_ = s.write("</stream:stream>") // The server also notices a closed socket.
	s.abort()
}

func (s *Session) abort() {
	s.closing.Do(func() {
		close(s.closed)
		s.socket.Close()
	})
}
