// Package control is the agent's Unix socket, through which the command line
// and the box's own software talk to it. docs/control.md defines the protocol.
package control

import (
	"context"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/external"
)

// Backend is the running agent. Its methods are called concurrently. Only Set
// and Reset may wait for a session, since a session can be waiting for the
// client that calls the others.
type Backend interface {
	// Model serves get, and Feed serves publish, withdraw and claim.
	Model() *datamodel.Model
	Feed() *external.Feed

	Status() Status
	// Set writes as the subscriber, and notifies the ACS where it has asked.
	Set(ctx context.Context, requests []datamodel.Request) error
	// Published says that the feed has changed or withdrawn these parameters.
	// It may be called many times a second.
	Published(paths []string)
	// Watch calls notify, until stop, with what the ACS has set. A row that was
	// added or deleted is a Change with the row's path. notify does not block,
	// and removes the secrets itself.
	Watch(notify func([]datamodel.Change)) (stop func())

	// Inform asks for a session and returns without waiting for it.
	Inform() error
	// RaiseEvent checks a vendor event and queues it.
	RaiseEvent(code string) error
	// Reset forgets all that the ACS has set.
	Reset(ctx context.Context) error
	Standby() error
	Wake() error
	// SetBusy says whether anyone is watching. It is called on changes only.
	SetBusy(busy bool)
	// DHCP passes on the payload of an option from the box's DHCP client.
	DHCP(option int, payload []byte) error
}

// Status is the agent at a glance. Times are on the box's clock, like Now.
type Status struct {
	Version string    `json:"version"`
	Serial  string    `json:"serial"`
	Now     time.Time `json:"now"`

	// Connected says that the last session with the present ACS succeeded.
	Connected bool `json:"connected"`
	// Reason says why not.
	Reason    string    `json:"reason,omitempty"`
	ACSURL    string    `json:"acs_url,omitempty"`
	ACSSource URLSource `json:"acs_source,omitempty"`
	Address   string    `json:"address,omitempty"`

	InSession     bool         `json:"in_session"`
	LastSession   *LastSession `json:"last_session"`
	NextSession   *NextSession `json:"next_session"`
	RetryCount    int          `json:"retry_count"`
	PendingEvents []string     `json:"pending_events"`
	Transfers     []Transfer   `json:"transfers"`

	ConnectionRequest ConnectionRequest `json:"connection_request"`

	Standby bool `json:"standby"`
	Busy    bool `json:"busy"`
	// StateError is why the state cannot be saved, or empty if it can.
	StateError string `json:"state_error,omitempty"`
}

// URLSource says who chose the ACS URL.
type URLSource string

// The sources.
const (
	FromFile URLSource = "file"
	FromACS  URLSource = "acs"
	FromDHCP URLSource = "dhcp"
)

// LastSession is the latest session that has ended.
type LastSession struct {
	Time   time.Time `json:"time"`
	Events []string  `json:"events"`
	// Error is empty if the session succeeded.
	Error string `json:"error,omitempty"`
}

// NextSession is the earliest session that is due.
type NextSession struct {
	Time   time.Time `json:"time"`
	Reason string    `json:"reason"`
}

// Transfer is a download or upload that has not been reported to the ACS yet.
type Transfer struct {
	CommandKey string `json:"command_key"`
	FileType   string `json:"file_type"`
	Upload     bool   `json:"upload"`
	State      string `json:"state"`
}

// ConnectionRequest says how the ACS can call the box.
type ConnectionRequest struct {
	URL       string `json:"url,omitempty"`
	Listening bool   `json:"listening"`
	// Reason says why the port is closed.
	Reason string `json:"reason,omitempty"`
}
