package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"unicode"
)

// maxJIDLength is far more than the data model lets the box ask for.
const maxJIDLength = 1024

var (
	errNoTLS    = errors.New("the server does not offer STARTTLS")
	errConflict = errors.New("the resource is in use")
)

// Account is who the box logs in as. With an empty Resource the server chooses one.
type Account struct {
	Username, Password, Domain, Resource string
}

// Open logs in over socket, which it closes if it fails. config must check the
// certificate against the account's domain. Nothing of the account but its domain
// is sent before that. ctx bounds only the login.
func Open(ctx context.Context, socket net.Conn, config *tls.Config, account Account, stats *Stats) (*Session, error) {
	s := &Session{socket: socket, stats: stats, closed: make(chan struct{})}
	s.use(socket)
	ctx, cancel := context.WithTimeoutCause(ctx, Timeout, fmt.Errorf("the login took over %v", Timeout))
	defer cancel()
	stopWatching := context.AfterFunc(ctx, s.abort)
	err := s.logIn(config, account)
	if !stopWatching() {
		err = context.Cause(ctx)
	}
	if err != nil {
		s.abort()
		return nil, err
	}
	return s, nil
}

func (s *Session) logIn(config *tls.Config, account Account) error {
	features, err := s.openStream(account.Domain)
	if err != nil {
		return err
	}
	if err := s.startTLS(features, config); err != nil {
		return err
	}
	if features, err = s.openStream(account.Domain); err != nil {
		return err
	}
	if err := s.authenticate(features, account); err != nil {
		return err
	}
	if features, err = s.openStream(account.Domain); err != nil {
		return err
	}
	err = s.bind(account.Resource)
	if errors.Is(err, errConflict) {
		// The server may still hold the box's last connection (RFC 6120 7.7.2.2).
		err = s.bind("")
	}
	if err != nil {
		return err
	}
	return s.establish(features)
}

// openStream exchanges headers, and returns the server's features (RFC 6120 4.3).
func (s *Session) openStream(domain string) (features Element, err error) {
	err = s.write("<?xml version='1.0'?><stream:stream to='" + escape(domain) + "' version='1.0' xmlns='" + nsClient + "' xmlns:stream='" + nsStream + "'>")
	if err != nil {
		return Element{}, err
	}
	if s.header, err = s.frames.header(); err != nil {
		return Element{}, err
	}
	features, err = s.read()
	if err == nil && !features.Is(nsStream, "features") {
		err = errNotXMPP
	}
	return features, err
}

func (s *Session) exchange(text string) (Element, error) {
	if err := s.write(text); err != nil {
		return Element{}, err
	}
	return s.read()
}

// startTLS does not ask whether the server requires TLS, since a connection
// request is valid only over it (TR-069 K.2.1.3).
func (s *Session) startTLS(features Element, config *tls.Config) error {
	if _, offered := features.Child(nsTLS, "starttls"); !offered {
		return errNoTLS
	}
	answer, err := s.exchange("<starttls xmlns='" + nsTLS + "'/>")
	if err != nil {
		return err
	}
	if !answer.Is(nsTLS, "proceed") {
		return errNoTLS
	}
	secured := tls.Client(s.socket, config)
	s.use(secured)
	return secured.Handshake()
}

// set makes a request of the server, and returns its result.
func (s *Session) set(id, payload string) (Element, error) {
	if err := s.writeStanza("<iq type='set' id='" + id + "'>" + payload + "</iq>"); err != nil {
		return Element{}, err
	}
	for {
		answer, err := s.read()
		if err != nil {
			return Element{}, err
		}
		if !answer.Is(nsClient, "iq") || answer.ID != id {
			continue
		}
		problem, _ := answer.Child(nsClient, "error")
		switch {
		case answer.Type == "result":
			return answer, nil
		case problem.condition() == "conflict":
			return Element{}, errConflict
		}
		return Element{}, fmt.Errorf("the server refused the %s request: %s", id, problem.condition())
	}
}

// bind follows RFC 6120 7.
func (s *Session) bind(resource string) error {
	if resource != "" {
		resource = "<resource>" + escape(resource) + "</resource>"
	}
	result, err := s.set("bind", "<bind xmlns='"+nsBind+"'>"+resource+"</bind>")
	if err != nil {
		return err
	}
	bound, _ := result.Child(nsBind, "bind")
	jid, _ := bound.Child(nsBind, "jid")
	s.JID = JID(strings.TrimSpace(jid.Text))
	if s.JID.Resource() == "" || len(s.JID) > maxJIDLength || strings.ContainsFunc(string(s.JID), unicode.IsControl) {
		return errors.New("the server bound no usable address")
	}
	return nil
}

// establish opens the session that older servers need before they deliver anything (RFC 3921 3).
func (s *Session) establish(features Element) error {
	session, offered := features.Child(nsSession, "session")
	if _, optional := session.Child(nsSession, "optional"); !offered || optional {
		return nil
	}
	_, err := s.set("session", "<session xmlns='"+nsSession+"'/>")
	return err
}
