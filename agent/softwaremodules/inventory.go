package softwaremodules

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/deployment"
)

// listLifetime is how long the program's list serves the readers of the table.
const listLifetime = time.Minute

// unit is a row of DeploymentUnit.
type unit struct {
	listed
	Number uint32 `json:"number"`
	// GivenUUID is the one that an Install has named, if any.
	GivenUUID string `json:"uuid,omitempty"`
	// Source is that of the last Install or Update.
	Source deployment.Source `json:"source,omitzero"`
}

func (u unit) uuid() string { return cmp.Or(u.GivenUUID, u.ID) }

func (u unit) result(state deployment.State, failure deployment.Error) deployment.Result {
	return deployment.Result{
		UUID: u.uuid(), Path: datamodel.RowPath(unitTable, u.Number), Version: u.shownVersion(), State: state, Failure: failure,
	}
}

// inventory is the program's last list, with what only the agent knows of each unit.
type inventory struct {
	// Units are keyed by their numbers.
	Units map[string]unit `json:"units,omitempty"`
	// LastNumber is the highest ever given, so that none is reused (TR-069 A.2.2.1).
	LastNumber uint32 `json:"last_number,omitempty"`
}

// find lists the units that match, by number.
func (v *inventory) find(matches func(unit) bool) []unit {
	units := slices.SortedFunc(maps.Values(v.Units), func(a, b unit) int { return cmp.Compare(a.Number, b.Number) })
	return slices.DeleteFunc(units, func(u unit) bool { return !matches(u) })
}

func (v *inventory) all() []unit { return v.find(func(unit) bool { return true }) }

func (v *inventory) versionsOf(id string) []unit {
	return v.find(func(u unit) bool { return u.ID == id })
}

func (v *inventory) put(u unit) { v.Units[strconv.FormatUint(uint64(u.Number), 10)] = u }

// follow makes the inventory agree with a list. A unit whose version has changed keeps its row.
func (v *inventory) follow(list []listed) {
	before := map[string][]unit{}
	for _, u := range v.all() {
		before[u.ID] = append(before[u.ID], u)
	}
	v.Units = map[string]unit{}
	var changed []listed
	for _, line := range list {
		at := slices.IndexFunc(before[line.ID], func(u unit) bool { return u.isSame(line) })
		if at < 0 {
			changed = append(changed, line)
			continue
		}
		kept := before[line.ID][at]
		kept.listed = line
		v.put(kept)
	}
	for _, line := range changed {
		next := v.rowFor(before[line.ID])
		next.listed = line
		v.put(next)
	}
}

// rowFor returns the row of an earlier version that is gone, or else a new one.
func (v *inventory) rowFor(earlier []unit) unit {
	var added unit
	for _, u := range earlier {
		if _, taken := v.Units[strconv.FormatUint(uint64(u.Number), 10)]; !taken {
			return u
		}
		added.GivenUUID = u.GivenUUID
	}
	v.LastNumber++
	added.Number = v.LastNumber
	return added
}

// refresh brings the inventory up to date. The caller holds mu, and no step is in the transfer queue.
func (s *service) refresh(ctx context.Context) error {
	list, err := s.list(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	s.listValidUntil.Store(int64(s.host.Box.Uptime() + listLifetime))
	if err != nil && s.listError == nil {
		s.host.Log.Warn("software_modules.command cannot list the units", "error", err)
	}
	s.listError = err
	if err == nil {
		s.save(func(stored *saved) { stored.Inventory.follow(list) })
	}
	return err
}

// reading is the inventory for the data model. If the program fails, it is the last that was known.
type reading struct {
	units  []unit
	failed bool
}

// read does not ask the program during an operation, whose result is judged by the inventory from before it.
func (s *service) read(ctx context.Context) reading {
	if !s.isConfigured() {
		return reading{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.host.Box.Uptime() >= time.Duration(s.listValidUntil.Load()) && len(s.queuedSteps()) == 0 {
		_ = s.refresh(ctx) // listError has it.
	}
	return reading{s.saved.Get().Inventory.all(), s.listError != nil}
}
