package controller

import (
	"slices"
	"sync"
	"time"

	"github.com/stbagent/stbagent/internal/usp/wire"
)

// A journal forgets its oldest notifications beyond either limit. The bytes are those of their records.
const (
	journalEntries = 100_000
	journalBytes   = 64 << 20
)

// Notification is a Notify of any kind, in one shape.
type Notification struct {
	Time         time.Time `json:"time"`
	Box          string    `json:"box"`
	Subscription string    `json:"subscription"`
	// Kind is a subscription's NotifType, or OnBoardRequest.
	Kind string `json:"kind"`
	// Path is that of the parameter, row, event or command.
	Path string `json:"path"`
	// Values are the new value, the keys, or the arguments.
	Values     map[string]string `json:"values"`
	CommandKey string            `json:"command_key,omitzero"`
	// Failure is that of a command.
	Failure string `json:"failure,omitzero"`
}

// Notification returns the arrival's Notify, which it must have.
func (a Arrival) Notification() Notification {
	n := Notification{Time: a.Time, Box: a.Record.FromID, Subscription: a.Notify().SubscriptionID}
	var values wire.Params
	switch body := a.Notify().Notification.(type) {
	case *wire.Event:
		n.Kind = "Event"
		n.Path = body.ObjectPath + body.Name
		values = body.Params
	case *wire.ValueChange:
		n.Kind = "ValueChange"
		n.Path = body.Path
		values = wire.Params{{Name: "Value", Value: body.Value}}
	case *wire.ObjectCreation:
		n.Kind = "ObjectCreation"
		n.Path = body.Path
		values = body.UniqueKeys
	case *wire.ObjectDeletion:
		n.Kind = "ObjectDeletion"
		n.Path = body.Path
	case *wire.OperationComplete:
		n.Kind = "OperationComplete"
		n.Path = body.ObjectPath + body.CommandName
		n.CommandKey = body.CommandKey
		values = body.OutputArgs
		if body.Failure != nil {
			n.Failure = body.Failure.Err().Error()
		}
	case *wire.OnBoardRequest:
		n.Kind = "OnBoardRequest"
		values = wire.Params{
			{Name: "OUI", Value: body.OUI}, {Name: "ProductClass", Value: body.ProductClass},
			{Name: "SerialNumber", Value: body.SerialNumber}, {Name: "AgentSupportedProtocolVersions", Value: body.AgentVersions},
		}
	}
	n.Values = values.Map()
	return n
}

// Query chooses the newest notifications.
type Query struct {
	// Box is a name as for Do. If it is empty, all boxes count.
	Box   string
	Since time.Time
	Limit int
}

func (q Query) fitsBox(id string) bool { return q.Box == "" || q.Box == id || q.Box == serialOf(id) }

// journal keeps the newest notifications, oldest first.
type journal struct {
	mu      sync.Mutex
	entries []journalEntry
	bytes   int
}

// journalEntry holds a record as it came, which takes a fraction of its decoded size.
type journalEntry struct {
	time   time.Time
	box    string
	record []byte
}

func (j *journal) add(arrival Arrival) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, journalEntry{arrival.Time, arrival.Record.FromID, slices.Clone(arrival.Data)})
	j.bytes += len(arrival.Data)
	for len(j.entries) > journalEntries || j.bytes > journalBytes {
		j.bytes -= len(j.entries[0].record)
		j.entries[0] = journalEntry{}
		j.entries = j.entries[1:]
	}
}

// Notifications returns those that fit a query, oldest first.
func (c *Controller) Notifications(query Query) []Notification {
	c.journal.mu.Lock()
	defer c.journal.mu.Unlock()
	found := []Notification{}
	for _, entry := range slices.Backward(c.journal.entries) {
		if len(found) < query.Limit && !entry.time.Before(query.Since) && query.fitsBox(entry.box) {
			record, _ := wire.Decode(entry.record) // It was sound when it came.
			found = append(found, Arrival{Time: entry.time, Record: record}.Notification())
		}
	}
	slices.Reverse(found)
	return found
}
