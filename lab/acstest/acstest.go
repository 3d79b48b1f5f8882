// Package acstest is a scripted ACS for tests.
//
//	var acs acstest.ACS
//	url := acs.Start(t, network.Listen, "acs.test:80")
//	acs.Queue(&soap.Reboot{CommandKey: "k"})
//	// start the CPE
//	session := acs.Next(t) // session.Inform, session.Replies[0], ...
package acstest

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/digest"
	"github.com/stbagent/stbagent/internal/testkit/patience"
	"github.com/stbagent/stbagent/platform"
)

// ACS is an http.Handler that accepts every Inform. The zero value is ready.
// Set its fields before it serves; its methods are safe for concurrent use.
// Under synctest, create it inside the bubble.
type ACS struct {
	// Version is the highest that it speaks; 1.4 if zero.
	Version soap.Version

	// Password, if not empty, is demanded with Digest, from Username or, if that
	// is empty, from any user.
	Username, Password string

	// Lacks names the methods that it neither lists nor takes, such as AutonomousTransferComplete.
	Lacks []string

	// Timeout is how long Next waits. If zero, it is 30 days on virtual time
	// and 30 seconds on real time.
	Timeout time.Duration

	mu       sync.Mutex
	guard    *digest.Server // made at first use
	queue    []soap.Message
	failures []Failure
	started  int
	open     map[string]*progress // by cookie
	finished []Session
	taken    int           // sessions that Next has returned
	changed  chan struct{} // closed when a session finishes; nil unless Next waits
}

// Session is the record of one session.
type Session struct {
	Time     time.Time // when the Inform arrived
	Path     string    // of the Inform's URL
	Username string    // empty unless the ACS has a Password
	Version  soap.Version
	Inform   *soap.Inform

	Requests  []soap.Message // of the CPE, after the Inform
	Replies   []soap.Message // of the CPE to the queued requests, in order; responses or *soap.Fault
	Envelopes [][]byte       // all that the CPE sent, for reference.ValidateEnvelopes

	// Err is nil if the session ended properly. It is ErrScripted after a Failure
	// that ends the session, and otherwise says what the CPE did wrong.
	Err error
}

// Events returns the Inform's event codes.
func (s Session) Events() []string {
	var codes []string
	for _, event := range s.Inform.Event {
		codes = append(codes, event.Code)
	}
	return codes
}

// Value returns a parameter of the Inform, and whether it was there.
func (s Session) Value(name string) (string, bool) {
	for _, parameter := range s.Inform.ParameterList {
		if parameter.Name == name {
			return parameter.Value, true
		}
	}
	return "", false
}

// Failure says how one session goes wrong. The zero value is a normal session.
type Failure struct {
	// Status answers the Inform, with RetryAfter as that header if it is set.
	Status     int
	RetryAfter time.Duration

	// InformFault answers the Inform. After 8005 the CPE's repeat is a new session here.
	InformFault soap.FaultCode

	// TransferCompleteFault answers each TransferComplete or other report; the session goes on.
	TransferCompleteFault soap.FaultCode

	// DropAfterInform closes the connection on the POST after the InformResponse.
	DropAfterInform bool

	// DropAtEnd closes the connection in place of the last, empty response.
	DropAtEnd bool
}

// Queue adds requests. Each is sent once, in order, as soon as a CPE is ready for one.
func (a *ACS) Queue(requests ...soap.Message) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.queue = append(a.queue, requests...)
}

// Fail applies the failures to the next sessions, one to each.
func (a *ACS) Fail(failures ...Failure) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.failures = append(a.failures, failures...)
}

// Sessions returns all finished sessions, failed ones included.
func (a *ACS) Sessions() []Session {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.finished)
}

// Next is Wait that fails the test when Timeout runs out. The CPE may not have
// seen the session's end yet: on virtual time, follow with synctest.Wait.
func (a *ACS) Next(t testing.TB) Session {
	t.Helper()
	timeout := cmp.Or(a.Timeout, patience.Timeout())
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	session, err := a.Wait(ctx)
	if err != nil {
		t.Fatalf("no session finished within %v", timeout)
	}
	return session
}

// Wait returns the oldest finished session that it has not returned before,
// waiting for one if need be.
func (a *ACS) Wait(ctx context.Context) (Session, error) {
	for {
		a.mu.Lock()
		if a.taken < len(a.finished) {
			session := a.finished[a.taken]
			a.taken++
			a.mu.Unlock()
			return session, nil
		}
		if a.changed == nil {
			a.changed = make(chan struct{})
		}
		changed := a.changed
		a.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return Session{}, ctx.Err()
		}
	}
}

// Start serves plain HTTP until the test ends, and returns the URL. listen is a
// memnet.Network's, with an address such as "acs.test:80". For loopback, pass
// the ACS to httptest.NewServer instead.
func (a *ACS) Start(t testing.TB, listen platform.ListenFunc, address string) string {
	t.Helper()
	listener, err := listen(t.Context(), "tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	server := &http.Server{Handler: a}
	go server.Serve(listener) //nolint:errcheck // it ends with the test
	t.Cleanup(func() {
		server.Close()
		listener.Close() // in case Serve has not begun
	})
	return "http://" + address + "/cwmp"
}
