// Package role says who a USP controller is to the data model, and what it may do.
package role

import (
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// The tables whose rows each belong to one controller.
const (
	ControllerTable   = "Device.LocalAgent.Controller."
	SubscriptionTable = "Device.LocalAgent.Subscription."
	requestTable      = "Device.LocalAgent.Request."
)

// The tables whose rows each belong to the controllers of one connection.
const (
	MTPTable    = "Device.LocalAgent.MTP."
	ClientTable = "Device.MQTT.Client."
)

// Controller is a configured controller as a datamodel.Caller. It is comparable.
type Controller struct {
	// ID is its endpoint ID.
	ID string
	// Path is its row, such as "Device.LocalAgent.Controller.1.".
	Path string
	// Connection is the number of its rows in MTPTable and ClientTable.
	Connection uint32
	// Role is nil for full access.
	Role *Role
	// Subscriptions may be nil if the model has none. It must be comparable, as a pointer is.
	Subscriptions Subscriptions
}

// Subscriptions knows whose each subscription is.
type Subscriptions interface {
	// Recipient takes a row such as "Device.LocalAgent.Subscription.1.", and returns its
	// controller's Path, or "" if there is no such row. It is called during walks and
	// transactions of the model, so it must start neither.
	Recipient(row string) string
}

// String names the controller in the log.
func (c Controller) String() string { return "usp:" + c.ID }

// Reference is Path as the value of a parameter such as Recipient, which has no final dot.
func (c Controller) Reference() string { return strings.TrimSuffix(c.Path, ".") }

// Permit applies the controller's role. Whatever that is, a controller may not change the rows of another.
func (c Controller) Permit(action datamodel.Action, path string) *datamodel.Error {
	if action != datamodel.Read && c.isAnothers(path) {
		return denied(path, "this belongs to another controller")
	}
	if c.Role.Allows(action, path) {
		return nil
	}
	return denied(path, "the controller's role does not allow this")
}

func (c Controller) isAnothers(path string) bool {
	if row, ok := rowOf(ControllerTable, path); ok {
		return row != c.Path
	}
	for _, table := range []string{MTPTable, ClientTable} {
		if row, ok := rowOf(table, path); ok {
			return row != datamodel.RowPath(table, c.Connection)
		}
	}
	if row, ok := rowOf(SubscriptionTable, path); ok && c.Subscriptions != nil {
		recipient := c.Subscriptions.Recipient(row)
		return recipient != "" && recipient != c.Path
	}
	return false
}

// rowOf returns the row of table that path lies in.
func rowOf(table, path string) (row string, ok bool) {
	below, inTable := strings.CutPrefix(path, table)
	number, _, inRow := strings.Cut(below, ".")
	if !inTable || !inRow {
		return "", false
	}
	return path[:len(table)+len(number)+1], true
}

func denied(path, why string) *datamodel.Error {
	return &datamodel.Error{Path: path, Reason: datamodel.Denied, Detail: why}
}
