package xmpptest

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stbagent/stbagent/platform"
)

// Header opens a server's stream.
const Header = "<?xml version='1.0'?><stream:stream xmlns='jabber:client' xmlns:stream='http://etherx.jabber.org/streams' version='1.0'>"

// ConnectionRequest is the stanza of TR-069 K.2.3.1. An empty address is left out.
func ConnectionRequest(from, to, username, password string) string {
	if from != "" {
		from = " from='" + from + "'"
	}
	if to != "" {
		to = " to='" + to + "'"
	}
	return fmt.Sprintf("<iq type='get' id='cr'%s%s><connectionRequest xmlns='urn:broadband-forum-org:cwmp:xmppConnReq-1-0'>"+
		"<username>%s</username><password>%s</password></connectionRequest></iq>", from, to, username, password)
}

// Server takes any user who has its Password, with STARTTLS and PLAIN. Set its fields before Start.
type Server struct {
	Certificate Certificate
	Password    string
	// Logins gets each client that has bound a resource. Start makes it.
	Logins chan *Client
	// Accepted counts connections.
	Accepted atomic.Int32
	// Stall keeps new connections open without a word.
	Stall atomic.Bool
}

// Client is the server's end of one connection.
type Client struct {
	JID string
	// At is when it logged in.
	At time.Time
	// Stanzas gets what the client sends, except for pings, and is closed when it leaves.
	Stanzas chan Stanza
	// Pings counts those that came after a space. Mute leaves them unanswered.
	Pings atomic.Int32
	Mute  atomic.Bool

	stream
	socket net.Conn
}

// Start serves at address until stop is called or the test ends. stop cuts every connection.
func (s *Server) Start(t testing.TB, listen platform.ListenFunc, address string) (bound net.Addr, stop func()) {
	t.Helper()
	identity, err := tls.X509KeyPair(s.Certificate.Public, s.Certificate.Key)
	must(t, err)
	listener, err := listen(t.Context(), "tcp", address)
	must(t, err)
	if s.Logins == nil {
		s.Logins = make(chan *Client, 4096)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for {
			socket, err := listener.Accept()
			if err != nil {
				return
			}
			s.Accepted.Add(1)
			context.AfterFunc(ctx, func() { socket.Close() })
			if !s.Stall.Load() {
				running.Go(func() { s.serve(socket, identity) })
			}
		}
	})
	stop = func() {
		listener.Close()
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return listener.Addr(), stop
}

func (s *Server) serve(socket net.Conn, identity tls.Certificate) {
	defer socket.Close()
	const sasl = "xmlns='urn:ietf:params:xml:ns:xmpp-sasl'"
	c := &Client{stream: stream{conn: socket}, socket: socket, Stanzas: make(chan Stanza, 4096)}
	defer close(c.Stanzas)
	if _, request := c.offer("<starttls xmlns='urn:ietf:params:xml:ns:xmpp-tls'/>"); request.XMLName.Local != "starttls" {
		return
	}
	c.Send("<proceed xmlns='urn:ietf:params:xml:ns:xmpp-tls'/>")
	// An unbuffered connection has no room for a ticket.
	c.conn = tls.Server(socket, &tls.Config{Certificates: []tls.Certificate{identity}, SessionTicketsDisabled: true})

	_, auth := c.offer("<mechanisms " + sasl + "><mechanism>PLAIN</mechanism></mechanisms>")
	login, _ := base64.StdEncoding.DecodeString(auth.Inner)
	user, password, _ := strings.Cut(strings.TrimPrefix(string(login), "\x00"), "\x00")
	if password != s.Password {
		c.Send("<failure " + sasl + "><not-authorized/><text>" + password + " is wrong</text></failure>")
		return
	}
	c.Send("<success " + sasl + "/>")

	domain, bind := c.offer("<bind xmlns='urn:ietf:params:xml:ns:xmpp-bind'/>")
	c.JID = fmt.Sprintf("%s@%s/%s", user, domain, cmp.Or(bind.Resource, fmt.Sprint("chosen", s.Accepted.Load())))
	c.Send("<iq type='result' id='" + bind.ID + "'><bind xmlns='urn:ietf:params:xml:ns:xmpp-bind'><jid>" + c.JID + "</jid></bind></iq>")
	c.At = time.Now()
	s.Logins <- c
	for stanza := c.next(); stanza.XMLName.Local != ""; stanza = c.next() {
		if !strings.Contains(stanza.Inner, "urn:xmpp:ping") || !stanza.afterSpace {
			c.Stanzas <- stanza
			continue
		}
		c.Pings.Add(1)
		if !c.Mute.Load() {
			c.Send("<iq type='result' id='" + stanza.ID + "'/>")
		}
	}
}

// offer answers a new stream with features, and returns its addressee and its first child.
func (c *Client) offer(features string) (domain string, first Stanza) {
	c.decoder = xml.NewDecoder(c.conn)
	domain = c.readHeader()
	c.Send(Header + "<stream:features>" + features + "</stream:features>")
	return domain, c.next()
}

// Cut closes the connection without a word.
func (c *Client) Cut() { c.socket.Close() }
