package notify_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/internal/featuretest"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/agent/usp/notify"
	"github.com/stbagent/stbagent/agent/usp/request"
	"github.com/stbagent/stbagent/agent/usp/role"
	"github.com/stbagent/stbagent/internal/usp/mtp"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

const (
	acme    = "self::acme"
	lab     = "self::lab"
	acmeRow = role.ControllerTable + "1."
	kept    = "Persistent=true"
	retried = "NotifRetry=true"

	// brokerLimit is the longest value that can be sent.
	brokerLimit = 4096
)

// sent is a Notify as a controller got it.
type sent struct {
	to, msgID string
	at        time.Time
	*wire.Notify
}

// rig is a box with Device.Test. and two controllers, which answer no Notify by themselves.
type rig struct {
	*featuretest.Rig
	service     *notify.Service
	controllers []role.Controller
	// level is a reading, and readings counts how often it was taken.
	level, readings atomic.Int32
	// ports is the number of rows on the box. Below zero they cannot be listed.
	ports               atomic.Int32
	sendFails, flashOff atomic.Bool

	mu    sync.Mutex
	flash []byte
	sent  []sent
}

// onBox runs test on a box whose controllers are connected and have taken it on.
func onBox(t *testing.T, test func(r *rig)) {
	synctest.Test(t, func(t *testing.T) { test(onBoarded(t, "SN1")) })
}

func newRig(t *testing.T, serial string) *rig {
	r := &rig{Rig: featuretest.New(t, serial, nil)}
	r.PollInterval = 10 * time.Second
	r.VendorEvents = []string{"X 00AB12 CardRemoved"}
	r.controllers = []role.Controller{{ID: acme, Path: acmeRow}, {ID: lab, Path: role.ControllerTable + "2."}}
	r.ports.Store(2)
	r.start(notify.Boot{})
	t.Cleanup(func() { r.service.Close() })
	return r
}

func onBoarded(t *testing.T, serial string) *rig {
	r := newRig(t, serial)
	r.connect()
	r.answer(r.take()...)
	return r
}

func (r *rig) Replace(content []byte) error {
	if r.flashOff.Load() {
		return errors.New("read-only file system")
	}
	r.FlashWrites.Add(1)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.flash = slices.Clone(content)
	return nil
}

func (r *rig) Send(_ context.Context, to role.Controller, msg *wire.Msg) error {
	if r.sendFails.Load() {
		return errors.New("broken pipe")
	}
	if change, isValue := msg.Body.(*wire.Notify).Notification.(*wire.ValueChange); isValue && len(change.Value) > brokerLimit {
		return mtp.ErrTooLarge
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sent = append(r.sent, sent{to.ID, msg.ID, time.Now(), msg.Body.(*wire.Notify)})
	return nil
}

func (r *rig) start(boot notify.Boot) {
	var err error
	if r.Store, err = state.New(r.flash, r); err != nil {
		r.T.Fatal(err)
	}
	r.BootID = r.Sim.BootID()
	r.Model = datamodel.New(r.Store)
	r.service = notify.New(notify.Deps{Host: new(r.Host), Model: r.Model.For(datamodel.USP), Sender: r})
	r.Model.Add(r.declare, r.service.Declare)
	r.service.Start(r.T.Context(), r.controllers, boot)
	synctest.Wait()
}

// kill stops the agent with no chance to write.
func (r *rig) kill() {
	synctest.Wait()
	wasOff := r.flashOff.Swap(true)
	r.service.Close()
	r.flashOff.Store(wasOff)
	r.take()
}

func (r *rig) restart() {
	r.kill()
	r.start(notify.Boot{})
	r.connect()
}

func (r *rig) powerCut(boot notify.Boot) {
	r.kill()
	r.Sim.Reboot()
	r.start(boot)
}

// connect returns when the controllers, which stay silent, have had what was waiting.
func (r *rig) connect() {
	for _, controller := range r.controllers {
		r.service.Connected(controller.ID)
	}
	time.Sleep(2 * time.Second)
	synctest.Wait()
}

func (r *rig) declare(device *datamodel.Object) {
	device.Object("LocalAgent", func(o *datamodel.Object) {
		o.Table("Controller", func(t datamodel.Table) {
			for i, id := range []string{acme, lab} {
				t.Row(uint32(i+1), func(row *datamodel.Object) { r.service.DeclareController(row, id) })
			}
		})
	})
	device.Object("Test", r.declareTest)
	if device.IsFor(datamodel.CWMP) {
		device.Setting("ForTheACS", datamodel.Spec{}, "", nil)
	}
}

func (r *rig) declareTest(o *datamodel.Object) {
	read := func() (int32, error) {
		r.readings.Add(1)
		return r.level.Load(), nil
	}
	datamodel.Group(o, read, func(level int32) {
		o.Int("Level", level)
		o.Value("Gauge", datamodel.Spec{Type: datamodel.Int, Notify: datamodel.NotifyNeverActive}, strconv.Itoa(int(level)))
	})
	o.Setting("Name", datamodel.Spec{}, "", nil)
	o.Setting("Password", datamodel.Spec{Secret: true}, "", nil)
	o.Setting("Best", datamodel.Spec{Reference: true}, "", nil)
	o.Command("Measure", datamodel.Command{Async: true})
	o.Event("Done", datamodel.Event{})
	o.StoredTable("Item", datamodel.TableSpec{MaxRows: 2000}, func(row *datamodel.Object, _ uint32) {
		row.Alias()
		row.Settings(nil, datamodel.BoolSetting("Enable", false), datamodel.TextSetting("Name", datamodel.Spec{}, ""))
		row.StoredTable("Tag", datamodel.TableSpec{MaxRows: 5}, func(row *datamodel.Object, _ uint32) { row.Alias() })
	})
	list := func() ([]int, error) {
		if count := r.ports.Load(); count >= 0 {
			return make([]int, count), nil
		}
		return nil, errors.New("no answer")
	}
	datamodel.Rows(o, "Port", list, func(t datamodel.Table, i, _ int) {
		t.Row(uint32(i+1), func(row *datamodel.Object) {
			row.Key("Name")
			row.String("Name", "eth"+strconv.Itoa(i))
		})
	})
}

func (r *rig) as(id string) *datamodel.Model {
	i := slices.IndexFunc(r.controllers, func(c role.Controller) bool { return c.ID == id })
	return r.Model.For(datamodel.USP).As(r.controllers[i])
}

func (r *rig) tryAdd(by, table string, assignments ...string) (row string, refusal *wire.Error) {
	object := wire.ObjectSettings{Path: table}
	for _, assignment := range assignments {
		name, value, _ := strings.Cut(assignment, "=")
		object.Settings = append(object.Settings, wire.Setting{Param: name, Value: value, Required: true})
	}
	response, refusal := request.Add(r.T.Context(), r.as(by), &wire.Add{Objects: []wire.ObjectSettings{object}})
	if refusal != nil {
		return "", refusal
	}
	return response.Results[0].Path, nil
}

func (r *rig) add(by, table string, assignments ...string) (row string) {
	r.T.Helper()
	row, refusal := r.tryAdd(by, table, assignments...)
	if refusal != nil {
		r.T.Fatalf("%+v", *refusal)
	}
	return row
}

func (r *rig) subscribe(id, kind, references string, more ...string) (row string) {
	r.T.Helper()
	return r.add(acme, role.SubscriptionTable, append(more, "Enable=true", "ID="+id, "NotifType="+kind, "ReferenceList="+references)...)
}

func (r *rig) trySet(model *datamodel.Model, assignments ...string) error {
	var requests []datamodel.Request
	for _, assignment := range assignments {
		path, value, _ := strings.Cut(assignment, "=")
		requests = append(requests, datamodel.Request{Change: datamodel.Change{Path: path, Value: value}})
	}
	_, err := model.Set(r.T.Context(), requests)
	return err
}

// set writes as the ACS, and lets the agent act on it.
func (r *rig) set(assignments ...string) {
	r.T.Helper()
	if err := r.trySet(r.Model.As(datamodel.ACS), assignments...); err != nil {
		r.T.Fatal(err)
	}
	synctest.Wait()
}

func (r *rig) delete(row string) {
	r.T.Helper()
	if err := r.as(acme).DeleteRow(r.T.Context(), row); err != nil {
		r.T.Fatal(err)
	}
	synctest.Wait()
}

// get returns the values, separated by spaces.
func (r *rig) get(paths ...string) string {
	r.T.Helper()
	synctest.Wait()
	var values []string
	if err := r.Model.Get(r.T.Context(), paths, func(p *datamodel.Param) { values = append(values, p.Value) }); err != nil {
		r.T.Fatal(err)
	}
	return strings.Join(values, " ")
}

// publish changes the level as the box's software does.
func (r *rig) publish(level int32) {
	r.level.Store(level)
	r.Model.Announce([]string{"Device.Test.Level"})
	synctest.Wait()
}

func (r *rig) complete(key string) {
	r.service.OperationComplete(&wire.OperationComplete{ObjectPath: "Device.Test.", CommandName: "Measure()", CommandKey: key})
}

// take returns what has been sent since the last call.
func (r *rig) take() (taken []sent) {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	taken, r.sent = r.sent, nil
	return taken
}

func (r *rig) answer(notifies ...sent) {
	for _, each := range notifies {
		r.service.Answered(each.to, each.msgID)
	}
	synctest.Wait()
}

func (r *rig) expect(want ...string) []sent {
	r.T.Helper()
	taken := r.take()
	var got []string
	for _, each := range taken {
		got = append(got, each.String())
	}
	if !slices.Equal(got, want) {
		r.T.Fatalf("notifications:\n got %q\nwant %q", got, want)
	}
	return taken
}

// writesDuring counts the flash writes.
func (r *rig) writesDuring(work func()) int {
	synctest.Wait()
	before := r.FlashWrites.Load()
	work()
	synctest.Wait()
	return int(r.FlashWrites.Load() - before)
}

func (s sent) String() string {
	var text string
	switch what := s.Notification.(type) {
	case *wire.ValueChange:
		text = what.Path + "=" + what.Value
	case *wire.ObjectCreation:
		text = "+" + what.Path + describe(what.UniqueKeys)
	case *wire.ObjectDeletion:
		text = "-" + what.Path
	case *wire.OperationComplete:
		text = what.ObjectPath + what.CommandName + " " + what.CommandKey
	case *wire.Event:
		text = what.ObjectPath + what.Name + describe(what.Params)
	case *wire.OnBoardRequest:
		return fmt.Sprintf("%s: on board %s/%s/%s", s.to, what.OUI, what.ProductClass, what.SerialNumber)
	}
	return s.SubscriptionID + ": " + strings.ReplaceAll(text, "Device.Test.", "")
}

func describe(params wire.Params) (text string) {
	for _, p := range params {
		text += " " + p.Name + "=" + p.Value
	}
	return text
}
