// Package status describes a running agent, as `stbagent status` shows it.
package status

import "time"

// Status is the agent at a glance. Times are on the box's clock, like Now.
type Status struct {
	Version string    `json:"version"`
	Serial  string    `json:"serial"`
	Now     time.Time `json:"now"`

	// NoACS says that only USP controllers manage the box. The fields about sessions are then empty.
	NoACS bool `json:"no_acs,omitempty"`
	// Connected says that the last session with the present ACS succeeded or,
	// with NoACS, that a controller is connected.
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
	Controllers       []Controller      `json:"controllers,omitempty"`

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
	// Others are the further ways that the ACS has turned on.
	Others []RequestMethod `json:"others,omitempty"`
}

// RequestMethod is a way for connection requests to arrive through a server, such as XMPP.
type RequestMethod struct {
	Name      string `json:"name"`
	Connected bool   `json:"connected"`
	// Address is where the ACS sends its requests.
	Address string `json:"address,omitempty"`
	// Reason says why the box is not connected.
	Reason string `json:"reason,omitempty"`
}

// Controller is the connection to a USP controller.
type Controller struct {
	// ID is its endpoint ID, and Server the URL of its WebSocket or of the broker.
	ID        string `json:"id,omitempty"`
	Server    string `json:"server,omitempty"`
	Connected bool   `json:"connected"`
	// Reason says why the box is not connected.
	Reason string `json:"reason,omitempty"`
}
