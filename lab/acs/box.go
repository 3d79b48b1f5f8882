package acs

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/stbagent/stbagent/internal/digest"
)

// maxBoxes bounds the memory that Informs can take.
const maxBoxes = 1_000_000

// Identity is unique to a box (TR-069 A.3.3.1).
type Identity struct {
	OUI          string `json:"oui"`
	ProductClass string `json:"product_class"`
	Serial       string `json:"serial"`
}

// Name is what to call a box whose serial is not unique.
func (i Identity) Name() string { return i.OUI + "-" + i.ProductClass + "-" + i.Serial }

// Details is what a box reported in its latest Inform.
type Details struct {
	Identity
	// Address is the host of RequestURL, or else the one that the box called from.
	Address         string `json:"address"`
	RequestURL      string `json:"connection_request_url"`
	SoftwareVersion string `json:"software_version"`
}

// Box is an entry in the list of boxes.
type Box struct {
	Details
	LastSeen time.Time `json:"last_seen,omitzero"`
}

// row is what the database holds of a box.
type row struct {
	Details
	login digest.Credentials // for connection requests
}

type box struct {
	row
	lastSeen time.Time
	session  *session
	tasks    []*task
	// refusedLogin is set if the box would not take connection request credentials.
	refusedLogin bool
	// transfers has a channel for each awaited TransferComplete, by command key.
	transfers map[string]chan ending
}

// update changes a box, under s.mu, and stores the events that change returns
// together with the row, unless the address cache shows that the row is unchanged.
func (s *Server) update(b *box, change func() []Event) error {
	return s.store.record(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		before := b.row
		events := change()
		if b.row == before && s.config.has(AddressCache) {
			s.store.add(nil, events)
			return
		}
		s.rowWrites.Add(1)
		s.store.add([]row{b.row}, events)
	})
}

// findOrAdd returns the box, which it adds if need be, or nil if there is no room.
func (s *Server) findOrAdd(id Identity) *box {
	s.mu.Lock()
	defer s.mu.Unlock()
	if b := s.boxes[id]; b != nil || len(s.boxes) >= maxBoxes {
		return b
	}
	b := &box{row: row{Details: Details{Identity: id}}}
	s.boxes[id] = b
	return b
}

// find looks a box up by its serial or its Name.
func (s *Server) find(name string) (*box, Identity, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var found *box
	for id, b := range s.boxes {
		if id.Serial != name && id.Name() != name {
			continue
		}
		if found != nil {
			return nil, id, fmt.Errorf("several boxes have the serial %q; give a full name such as %q", name, id.Name())
		}
		found = b
	}
	if found == nil {
		return nil, Identity{}, fmt.Errorf("no box %q has informed; 'stblab acs list' shows those that have", name)
	}
	return found, found.Identity, nil
}

// Boxes lists every box that has informed, by serial.
func (s *Server) Boxes() []Box {
	s.mu.Lock()
	list := make([]Box, 0, len(s.boxes))
	for _, b := range s.boxes {
		list = append(list, Box{b.Details, b.lastSeen})
	}
	s.mu.Unlock()
	slices.SortFunc(list, func(a, b Box) int {
		return cmp.Or(cmp.Compare(a.Serial, b.Serial), cmp.Compare(a.ProductClass, b.ProductClass), cmp.Compare(a.OUI, b.OUI))
	})
	return list
}

// Events returns the events that match, oldest first.
func (s *Server) Events(query EventQuery) ([]Event, error) {
	if query.Box == "" {
		return s.store.events(query, nil)
	}
	_, id, err := s.find(query.Box)
	if err != nil {
		return nil, err
	}
	return s.store.events(query, &id)
}
