// Package external holds the values that the box's own software supplies, and knows
// who takes the writes to them. It keeps nothing on flash: after a restart the
// software publishes again.
package external

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// The most that Values holds. MaxBytes counts paths and values.
const (
	MaxValues = 10000
	MaxBytes  = 1 << 20
)

// Values has what is published, and the claims on writes. It is safe for concurrent
// use. The zero Values is empty and ready; a nil one is empty and stays so.
type Values struct {
	mu     sync.RWMutex
	values map[string]entry
	// objects has every object above a value, with its rows in rising order.
	objects map[string][]uint32
	bytes   int
	// revision counts publications.
	revision uint64
	claims   []*claim
	// abandoned are the claims that Connection.Disconnect has ended. They refuse every write.
	abandoned []*claim

	// declared is the model without the undeclared names. It and log are nil until AllowUndeclared.
	declared   *datamodel.Model
	log        *slog.Logger
	undeclared nameTree
}

type entry struct {
	value string
	// spec is kept so that a value that is published again needs no walk.
	spec     *datamodel.Spec
	revision uint64
	// publisher is nil unless the value came through a Connection.
	publisher    *Connection
	isUndeclared bool
}

// checkedValue is a value that may be published.
type checkedValue struct {
	entry
	// declaredDepth is that of an undeclaredName that is new.
	declaredDepth int
}

var errNoValues = errors.New("this agent takes no values from other software")

// Value returns what was published for path.
func (v *Values) Value(path string) (value string, ok bool) {
	if v == nil {
		return "", false
	}
	v.mu.RLock()
	defer v.mu.RUnlock()
	e, ok := v.values[path]
	return e.value, ok
}

// Publish checks values against the parameters that model declares through v,
// and takes all of them or none. It returns the paths whose values are new, and
// announces them to the model's subscribers. Bad names and values give a datamodel.Rejection.
func (v *Values) Publish(ctx context.Context, model *datamodel.Model, values []datamodel.Change) (changed []string, err error) {
	return v.publish(ctx, model, values, nil)
}

func (v *Values) publish(ctx context.Context, model *datamodel.Model, values []datamodel.Change, by *Connection) (changed []string, err error) {
	if v == nil {
		return nil, errNoValues
	}
	entries, doubtful, err := v.check(ctx, model, values)
	if err != nil {
		return nil, err
	}
	if changed, err = v.store(values, entries, by); err != nil {
		return nil, err
	}
	v.warnOfSpelling(doubtful)
	model.Announce(changed)
	return changed, nil
}

func (v *Values) store(values []datamodel.Change, entries []checkedValue, by *Connection) (changed []string, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	count, bytes := len(v.values), v.bytes
	seen := make(map[string]bool, len(values))
	for i, given := range values {
		if seen[given.Path] {
			return nil, &datamodel.Error{Path: given.Path, Reason: datamodel.BadRequest, Detail: "named twice"}
		}
		seen[given.Path] = true
		old, exists := v.values[given.Path]
		bytes += len(entries[i].value) - len(old.value)
		if !exists {
			count++
			bytes += len(given.Path)
		}
	}
	if count > MaxValues || bytes > MaxBytes {
		return nil, fmt.Errorf("at most %d values and %d bytes can be published: withdraw some first", MaxValues, MaxBytes)
	}
	if err := v.addUndeclared(values, entries); err != nil {
		return nil, err
	}
	if v.values == nil {
		v.values, v.objects = map[string]entry{}, map[string][]uint32{}
	}
	v.bytes = bytes
	v.revision++
	for i, given := range values {
		// The copies keep a short value from pinning the long line that it came in.
		path := strings.Clone(given.Path)
		e := entries[i].entry
		e.value = strings.Clone(e.value)
		e.revision = v.revision
		e.publisher = by
		old, exists := v.values[path]
		v.values[path] = e
		if !exists {
			addObjects(v.objects, path)
		}
		if !exists || old.value != e.value {
			changed = append(changed, path)
		}
	}
	return changed, nil
}

// Withdraw forgets the values that prefix selects, as a path for
// datamodel.Model.Get does, and returns their paths. Rows with no value left go too.
func (v *Values) Withdraw(model *datamodel.Model, prefix string) (removed []string) {
	if v != nil {
		removed = v.remove(func(path string, _ entry) bool { return datamodel.Path(prefix).Selects(path) })
		model.Announce(removed)
	}
	return removed
}

func (v *Values) remove(selects func(path string, e entry) bool) (removed []string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for path, e := range v.values {
		if selects(path, e) {
			delete(v.values, path)
			v.undeclared.remove(path)
			v.bytes -= len(path) + len(e.value)
			removed = append(removed, path)
		}
	}
	switch {
	case len(v.values) == 0:
		v.values, v.objects = nil, nil
	case removed != nil:
		clear(v.objects)
		for path := range v.values {
			addObjects(v.objects, path)
		}
	}
	slices.Sort(removed)
	return removed
}

// addObjects notes the objects and rows above path. Their names share its memory.
func addObjects(objects map[string][]uint32, path string) {
	object, _ := datamodel.Path(path).Split()
	if _, known := objects[object]; known || object == "" {
		return
	}
	addObjects(objects, object)
	objects[object] = nil
	parent, name := datamodel.Path(object).Split()
	if number, isRow := datamodel.Segment(name).Number(); isRow {
		at, _ := slices.BinarySearch(objects[parent], number)
		objects[parent] = slices.Insert(objects[parent], at, number)
	}
}
