package notify

import (
	"cmp"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/agent/usp/role"
	"github.com/stbagent/stbagent/internal/datetime"
)

const (
	localAgentPath   = "Device.LocalAgent."
	maxSubscriptions = 200
)

// The values that a row gets when it is made.
const (
	recipientName    = "Recipient"
	creationDateName = "CreationDate"
	// These two are stored with the row, and are no parameters.
	controllerIDName = "ControllerID"
	ageName          = "Age"
)

// notifType is a value of NotifType.
type notifType string

const (
	valueChange       notifType = "ValueChange"
	objectCreation    notifType = "ObjectCreation"
	objectDeletion    notifType = "ObjectDeletion"
	operationComplete notifType = "OperationComplete"
	event             notifType = "Event"
)

// columns are the settings of a Subscription row.
type columns struct {
	enable, persistent, retry   datamodel.Setting[bool]
	id, kind, references        datamodel.Setting[string]
	timeToLive, notifExpiration datamodel.Setting[time.Duration]
}

func newColumns() columns {
	seconds := datamodel.Spec{Type: datamodel.UnsignedInt}
	return columns{
		enable: datamodel.BoolSetting("Enable", false),
		id:     datamodel.TextSetting("ID", datamodel.Spec{MaxLength: 64}, ""),
		kind: datamodel.ChoiceSetting("NotifType",
			string(valueChange), string(objectCreation), string(objectDeletion), string(operationComplete), string(event)),
		references:      datamodel.TextSetting("ReferenceList", datamodel.Spec{}, ""),
		persistent:      datamodel.BoolSetting("Persistent", false),
		timeToLive:      datamodel.DurationSetting("TimeToLive", seconds, time.Second, 0),
		retry:           datamodel.BoolSetting("NotifRetry", false),
		notifExpiration: datamodel.DurationSetting("NotifExpiration", seconds, time.Second, 0),
	}
}

// ownIDPrefix begins the IDs that the box makes up and no others, which keeps them unique.
const ownIDPrefix = "cpe-"

func ownID(number uint32) string { return ownIDPrefix + strconv.FormatUint(uint64(number), 10) }

func checkID(id string, number uint32) error {
	switch {
	case id == "":
		return errors.New("expected at least one character")
	case strings.HasPrefix(id, ownIDPrefix) && id != ownID(number):
		return errors.New("only the box assigns IDs that begin with " + ownIDPrefix)
	}
	return nil
}

// Declare adds the Subscription table and the agent's own events to the data model.
func (s *Service) Declare(device *datamodel.Object) {
	declareBoot(device)
	s.declareVendorEvents(device)
	device.Object("LocalAgent", func(o *datamodel.Object) {
		o.Event("Periodic", datamodel.Event{})
		o.Int("SupportedNumberOfSubscriptions", maxSubscriptions)
		o.StoredTable("Subscription", datamodel.TableSpec{MaxRows: maxSubscriptions, Fill: s.fillRow}, s.declareRow)
	})
}

func (s *Service) declareRow(row *datamodel.Object, number uint32) {
	c := newColumns()
	c.id.Check = func(id string) error { return checkID(id, number) }
	c.references.WriteOnce = c.references.In(row) != ""
	row.Alias()
	row.Key(recipientName, c.id.Path)
	row.Settings(nil, c.enable)
	recipient, _ := row.Stored(recipientName)
	row.Reference(recipientName, recipient)
	row.Settings(nil, c.id)
	created, _ := row.Stored(creationDateName)
	row.Value(creationDateName, datamodel.Spec{Type: datamodel.DateTime}, cmp.Or(created, datamodel.UnknownTime))
	row.Settings(&s.writer, c.kind, c.references)
	row.Settings(nil, c.persistent, c.timeToLive, c.retry, c.notifExpiration)
}

// fillRow gives a new row to the controller that adds it.
func (s *Service) fillRow(by datamodel.Caller, number uint32) (map[string]string, error) {
	controller, ok := by.(role.Controller)
	if !ok {
		return nil, &datamodel.Error{Path: role.SubscriptionTable, Reason: datamodel.Denied, Detail: "only a USP controller can subscribe"}
	}
	age, err := json.Marshal(state.StartStopwatch(s.Host.BootID, s.Host.Box))
	return map[string]string{
		recipientName:        controller.Reference(),
		controllerIDName:     controller.ID,
		creationDateName:     datetime.Format(s.Host.Box.Now().Truncate(time.Second)),
		ageName:              string(age),
		newColumns().id.Path: ownID(number),
	}, err
}

// Recipient makes the Service a role.Subscriptions.
func (s *Service) Recipient(row string) string {
	if reference, ok := s.Model.Stored(row + recipientName); ok {
		return reference + "."
	}
	return ""
}

func (s *Service) rows() []datamodel.Snapshot {
	return s.Model.Snapshot(localAgentPath).Rows("Subscription.")
}
