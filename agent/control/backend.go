// Package control is the agent's Unix socket, through which the command line
// and the box's own software talk to it. docs/box-software.md defines the protocol.
package control

import (
	"context"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/external"
	"github.com/stbagent/stbagent/agent/status"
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

// Status is what the request of that name returns.
type Status = status.Status
