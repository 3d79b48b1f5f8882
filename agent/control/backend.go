// Package control is the agent's Unix socket, through which the command line
// and the box's own software talk to it. docs/box-software.md defines the protocol.
package control

import (
	"context"

	"github.com/stbagent/stbagent/agent/autonomous"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/external"
	"github.com/stbagent/stbagent/agent/status"
)

// Backend is the running agent. Its methods are called concurrently. Only SetAs
// and Reset may wait for a session, since a session can be waiting for the
// client that calls the others.
type Backend interface {
	// Model serves get and watch, and External serves publish, withdraw and claim.
	Model() *datamodel.Model
	External() *external.Values

	Status() Status
	// SetAs writes between sessions, and puts the values into effect.
	SetAs(ctx context.Context, caller datamodel.Caller, requests []datamodel.Request) error

	// Inform asks for a session and returns without waiting for it.
	Inform() error
	// Ready says that the box's software is up.
	Ready()
	// RaiseEvent checks a vendor event and queues it.
	RaiseEvent(code string) error
	// ReportTransfer queues the report of a transfer that the box has made by itself.
	ReportTransfer(t autonomous.Transfer) error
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
