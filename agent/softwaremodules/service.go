// Package softwaremodules installs, updates and uninstalls deployment units through the
// vendor's program, and shows them in Device.SoftwareModules. It knows no management protocol.
//
// The transfer queue fetches each file, checks its signature and runs the program, at most once.
package softwaremodules

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stbagent/stbagent/agent/deployment"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/agent/transfer"
)

const (
	// FileType is what the signature of a deployment unit names.
	FileType = "Software Module"
	// removal is the type of the transfer queue's jobs that uninstall.
	removal = "Software Module Removal"
	// requester is stored with those jobs.
	requester = "software_modules"

	// maxOrders is for each requester, so that none can shut another out.
	maxOrders = 8
	// maxOperations is twice what TR-069 A.4.1.10 demands.
	maxOperations = 32

	// An operation has an hour, and an order a day (TR-069 A.4.1.10).
	programTime = 15 * time.Minute
	fetchTime   = time.Hour - programTime
	lastStart   = 23 * time.Hour
	// viewerWait is how long after its order an operation may wait for the viewer. It leaves time to start within fetchTime.
	viewerWait = 30 * time.Minute
)

// saved is this package's section of the state.
type saved struct {
	Orders    map[string]order `json:"orders,omitempty"`
	Inventory inventory        `json:"inventory,omitzero"`
}

// order moves each of its operations through Steps to Results.
type order struct {
	ID         string          `json:"id"`
	Sequence   uint64          `json:"sequence"`
	Requester  string          `json:"requester,omitempty"`
	CommandKey string          `json:"command_key"`
	Age        state.Stopwatch `json:"age"`

	// Operations have not begun, and Steps are what is left of the one that has.
	Operations []deployment.Operation `json:"operations,omitempty"`
	Steps      []step                 `json:"steps,omitempty"`
	Results    []deployment.Result    `json:"results,omitempty"`
}

func (o order) hasEnded() bool { return len(o.Operations) == 0 && len(o.Steps) == 0 }

// service is a feature.Feature and a deployment.Manager. It has a goroutine only between the steps of an order.
type service struct {
	host  *feature.Host
	saved *state.Section[saved]

	// mu is held while the inventory is brought up to date, and while an order moves on.
	mu sync.Mutex
	// listError is the failure of the last list.
	listError error

	// listValidUntil is an uptime.
	listValidUntil atomic.Int64

	worker worker
}

// New is a feature.Constructor. Without software_modules.command, the tables are empty and orders are refused.
func New(host *feature.Host) (feature.Feature, error) {
	s := &service{host: host, saved: state.SectionOf[saved](host.Store, "software_modules")}
	s.worker.work = s.advance
	host.Transfers.AddRequester(requester, s.worker.wake)
	if !s.isConfigured() {
		return s, nil
	}
	handler := transfer.Handler{Requester: requester, Timeout: programTime}
	if !host.Modules.ChecksSignature() {
		handler.Signing = transfer.SignatureIgnored
	}
	for fileType, verb := range map[string]string{FileType: "install", removal: "uninstall"} {
		handler.Command = s.command(verb)
		if !host.Transfers.AddHandler(fileType, handler) {
			return nil, fmt.Errorf("downloads: the file type %q belongs to software_modules", fileType)
		}
	}
	return s, nil
}

func (s *service) isConfigured() bool { return len(s.host.Modules.Command) > 0 }

func (s *service) Handle(ctx context.Context, event feature.Event) {
	switch event {
	case feature.ApplySettings:
		s.worker.start(ctx)
		if _, found := s.current(); found || len(s.queuedSteps()) > 0 {
			s.worker.wake()
		}
	case feature.FactoryReset:
		s.listValidUntil.Store(0)
	}
}

func (s *service) Close() { s.worker.close() }

func (s *service) Submit(requester, commandKey string, operations []deployment.Operation) error {
	switch {
	case !s.isConfigured():
		return errNoProgram()
	case len(operations) == 0:
		return deployment.Errorf(deployment.InvalidArguments, "an order needs an operation")
	case len(operations) > maxOperations:
		return deployment.Errorf(deployment.TooMany, "an order holds at most %d operations", maxOperations)
	}
	added := order{
		ID: rand.Text(), Requester: requester, CommandKey: commandKey, Operations: operations,
		Age: state.StartStopwatch(s.host.Box.BootID(), s.host.Box),
	}
	err := s.saved.Commit(func(stored *saved) error {
		own := 0
		for _, other := range stored.Orders {
			added.Sequence = max(added.Sequence, other.Sequence+1)
			if other.Requester == requester {
				own++
			}
		}
		if own >= maxOrders {
			// TooMany is only for an order that has too many operations (TR-069 VI.5.1.1).
			return deployment.Errorf(deployment.Denied, "%d orders are under way or not yet reported", maxOrders)
		}
		if stored.Orders == nil {
			stored.Orders = map[string]order{}
		}
		stored.Orders[added.ID] = added
		return nil
	})
	if err == nil {
		s.worker.wake()
	}
	return err
}

func errNoProgram() deployment.Error {
	return deployment.Errorf(deployment.Denied, "this box cannot manage software modules: software_modules.command is not set")
}

func (s *service) Reports(requester string) (reports []deployment.Report) {
	for _, o := range s.orders() {
		if o.hasEnded() && o.Requester == requester {
			reports = append(reports, deployment.Report{ID: o.ID, CommandKey: o.CommandKey, Results: o.Results})
		}
	}
	return reports
}

func (s *service) Acknowledge(report deployment.Report) {
	s.save(func(stored *saved) { delete(stored.Orders, report.ID) })
}

func (s *service) CommandKeys(requester string) (keys []string) {
	for _, o := range s.orders() {
		if o.Requester == requester {
			keys = append(keys, o.CommandKey)
		}
	}
	return keys
}

func (s *service) Units(ctx context.Context) (units []deployment.Unit) {
	for _, u := range s.read(ctx).units {
		units = append(units, deployment.Unit{Number: u.Number, UUID: u.uuid(), Version: u.Version})
	}
	return units
}

func (s *service) orders() []order {
	return slices.SortedFunc(maps.Values(s.saved.Get().Orders), func(a, b order) int { return cmp.Compare(a.Sequence, b.Sequence) })
}

// current returns the oldest order that has not ended.
func (s *service) current() (_ order, found bool) {
	for _, o := range s.orders() {
		if !o.hasEnded() {
			return o, true
		}
	}
	return order{}, false
}

func (s *service) save(change func(*saved)) {
	if err := s.saved.SaveBestEffort(change); err != nil {
		s.host.Log.Warn("the state of the software modules cannot be saved", "error", err)
	}
}
