package cwmpclient

import (
	"crypto/tls"
	"errors"
	"fmt"
	"sync"
	"testing"
)

// resumingACS notes which of its handshakes were resumed.
type resumingACS struct {
	t       *testing.T
	server  *tls.Config
	options Options

	mu      sync.Mutex
	resumed []bool
}

func newResumingACS(t *testing.T, version uint16) *resumingACS {
	server, client := newTLSConfigs(t)
	a := &resumingACS{t: t, server: server, options: user}
	a.options.TLS = client
	a.options.Resumption = new(Resumption)
	server.MaxVersion = version
	server.VerifyConnection = func(state tls.ConnectionState) error {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.resumed = append(a.resumed, state.DidResume)
		return nil
	}
	return a
}

func (a *resumingACS) session(steps ...step) outcome {
	listener := loopback(a.t)
	a.options.URL = "https://" + listener.Addr().String()
	return playOn(a.t.Context(), a.options, &cpe{}, steps, tls.NewListener(listener, a.server))
}

func (a *resumingACS) completeSessions(count int) {
	a.t.Helper()
	for range count {
		a.session(accept, end).want(a.t, "Inform -", 0, "")
	}
}

func (a *resumingACS) wantResumed(want string) {
	a.t.Helper()
	a.mu.Lock()
	defer a.mu.Unlock()
	if got := fmt.Sprint(a.resumed); got != want {
		a.t.Errorf("resumed %s, want %s", got, want)
	}
}

func TestLaterSessionsResumeAndAreStillVerified(t *testing.T) {
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		a := newResumingACS(t, version)
		a.completeSessions(3)
		a.wantResumed("[false true true]")

		trusting := a.options.TLS
		a.options.TLS = func(host string) *tls.Config {
			config := trusting(host)
			config.VerifyConnection = func(tls.ConnectionState) error { return errors.New("expired meanwhile") }
			return config
		}
		a.session(accept, end).want(t, "", KindTLS, "expired meanwhile")
	}
}

func TestServerThatFailsOnATicketCostsNoSession(t *testing.T) {
	a := newResumingACS(t, tls.VersionTLS13)
	var tickets int
	a.server.UnwrapSession = func([]byte, tls.ConnectionState) (*tls.SessionState, error) {
		a.mu.Lock()
		defer a.mu.Unlock()
		tickets++
		return nil, errors.New("session ID context uninitialized")
	}
	a.completeSessions(4)
	a.wantResumed("[false false false false]")
	if tickets != 1 {
		t.Errorf("offered %d tickets, want 1", tickets)
	}
}

func TestATicketCannotFailTwoSessionsInARow(t *testing.T) {
	const ended, paused = "[false true false false false]", "[false true false false true]"
	for code, want := range map[int]string{403: ended, 500: paused, 503: paused} {
		a := newResumingACS(t, tls.VersionTLS13)
		a.completeSessions(1)
		if refused := a.session(status(code)); refused.err == nil {
			t.Fatal("the session succeeded")
		}
		a.completeSessions(3)
		a.wantResumed(want)
	}
}

func TestNoResumptionWithRenegotiation(t *testing.T) {
	a := newResumingACS(t, tls.VersionTLS12)
	trusting := a.options.TLS
	a.options.TLS = func(host string) *tls.Config {
		config := trusting(host)
		config.Renegotiation = tls.RenegotiateFreelyAsClient
		return config
	}
	a.completeSessions(2)
	a.wantResumed("[false false]")
}
