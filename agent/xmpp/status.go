package xmpp

import (
	"time"

	"github.com/stbagent/stbagent/agent/status"
	"github.com/stbagent/stbagent/agent/xmpp/internal/client"
	"github.com/stbagent/stbagent/internal/datetime"
)

// rowStatus is a connection's Status.
type rowStatus string

const (
	disabled rowStatus = "Disabled"
	// dormant is enabled, but not in use for connection requests.
	dormant              rowStatus = "Dormant"
	connecting           rowStatus = "Connecting"
	connected            rowStatus = "Enabled"
	serverNotPresent     rowStatus = "ServerNotPresent"
	misconfigured        rowStatus = "Error_Misconfigured"
	authenticationFailed rowStatus = "Error_AuthenticationFailure"
	failed               rowStatus = "Error"
)

// rowState is what a connection's read-only parameters show.
type rowState struct {
	status rowStatus
	since  time.Time
	stats  *client.Stats
	// cause is the latest failure or loss of the connection, or nil.
	cause error
}

// binding is the stored section. With it, the first Inform after a boot names the
// box's address without waiting for the server.
type binding struct {
	// Connection is a row's path, and Proposed the address that the box asked for.
	Connection string `json:"connection,omitempty"`
	Proposed   string `json:"proposed,omitempty"`
	JabberID   string `json:"jabber_id,omitempty"`
}

func (s *service) stateOf(row string) rowState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stateLocked(row)
}

func (s *service) stateLocked(row string) rowState {
	if known, found := s.rows[row]; found {
		return known
	}
	return rowState{status: disabled, stats: new(client.Stats)}
}

// setStatus reports whether the status is new.
func (s *service) setStatus(row string, next rowStatus, cause error) (changed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.stateLocked(row)
	changed = now.status != next
	if changed {
		now.status = next
		now.since = datetime.Now(s.host.Box)
	}
	now.cause = cause
	s.rows[row] = now
	return changed
}

// describe is the line of `stbagent status`. It is nil while no row is in use.
func (s *service) describe() *status.RequestMethod {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, row := range s.rows {
		if row.status == disabled || row.status == dormant {
			continue
		}
		method := &status.RequestMethod{Name: methodName, Connected: row.status == connected, Address: s.saved.Get().JabberID}
		switch {
		case row.cause != nil:
			method.Reason = row.cause.Error()
		case row.status == connecting:
			method.Reason = "no attempt has ended yet"
		}
		return method
	}
	return nil
}

// setBinding writes to flash, and tells the ACS, only if the binding is new.
func (s *service) setBinding(next binding) {
	if *s.saved.Get() == next {
		return
	}
	if err := s.saved.SaveBestEffort(func(saved *binding) { *saved = next }); err != nil {
		s.host.Log.Warn("the XMPP address is not saved yet", "error", err)
	}
	s.host.ConnectionRequests.AddressChanged()
}

// ifCurrent runs note, unless the link has been replaced.
func (l *link) ifCurrent(note func()) {
	l.lifecycle.Lock()
	defer l.lifecycle.Unlock()
	if l.current == l {
		note()
	}
	l.host.WorkEnded()
}

func (l *link) noteConnected(c *connection) {
	l.ifCurrent(func() {
		l.setStatus(l.target.row, connected, nil)
		l.setBinding(binding{Connection: l.target.row, Proposed: l.target.proposedJID(), JabberID: string(c.JID)})
		l.host.Log.Info("XMPP connected", "server", c.server, "jid", string(c.JID))
	})
}

// noteLost keeps the Jabber ID, as TR-181 requires.
func (l *link) noteLost(cause error) {
	l.ifCurrent(func() {
		l.setStatus(l.target.row, connecting, cause)
		l.host.Log.Warn("XMPP connection lost", "error", cause)
	})
}

// noteFailure warns only of the first in a run of like failures.
func (l *link) noteFailure(failure error) {
	l.ifCurrent(func() {
		log := l.host.Log.Debug
		if l.setStatus(l.target.row, statusAfter(failure), failure) {
			log = l.host.Log.Warn
		}
		log("cannot connect to the XMPP server", "error", failure)
	})
}
