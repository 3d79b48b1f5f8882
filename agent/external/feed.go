// Package external holds the values that the box's own software supplies, and knows
// who takes the writes to them. It keeps nothing on flash: after a restart the
// software publishes again.
package external

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// The most that a Feed holds. MaxBytes counts paths and values.
const (
	MaxValues = 10000
	MaxBytes  = 1 << 20
)

// Feed is safe for concurrent use. The zero Feed is empty and ready; a nil one
// is empty and stays so.
type Feed struct {
	mu     sync.RWMutex
	values map[string]entry
	// objects has every object above a value, with its rows in rising order.
	objects map[string][]uint32
	bytes   int
	// revision counts publications.
	revision uint64
	claims   []*claim
}

type entry struct {
	value string
	// spec is kept so that a value that is published again needs no walk.
	spec     *datamodel.Spec
	revision uint64
}

var errNoFeed = errors.New("this agent takes no values from other software")

// Value returns what was published for path.
func (f *Feed) Value(path string) (value string, ok bool) {
	if f == nil {
		return "", false
	}
	f.mu.RLock()
	defer f.mu.RUnlock()
	e, ok := f.values[path]
	return e.value, ok
}

// Publish checks values against the parameters that model declares through f,
// and takes all of them or none. It returns the paths whose values are new.
// Bad names and values give a datamodel.Rejection.
func (f *Feed) Publish(ctx context.Context, model *datamodel.Model, values []datamodel.Change) (changed []string, err error) {
	if f == nil {
		return nil, errNoFeed
	}
	entries := make([]entry, len(values))
	var unknown []string
	f.mu.RLock()
	for i, v := range values {
		if entries[i].spec = f.values[v.Path].spec; entries[i].spec == nil {
			unknown = append(unknown, v.Path)
		}
	}
	f.mu.RUnlock()

	found := lookUp(ctx, model, unknown)
	var rejection datamodel.Rejection
	for i, v := range values {
		e := &entries[i]
		if e.spec == nil {
			e.spec = found.specs[v.Path]
		}
		if e.spec == nil {
			rejection = append(rejection, found.refusal(v.Path))
		} else if e.value, err = e.spec.Canonical(v.Value); err != nil {
			rejection = append(rejection, &datamodel.Error{Path: v.Path, Reason: datamodel.BadValue, Detail: err.Error()})
		}
	}
	if rejection != nil {
		return nil, rejection
	}
	return f.store(values, entries)
}

func (f *Feed) store(values []datamodel.Change, entries []entry) (changed []string, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	count, bytes := len(f.values), f.bytes
	seen := make(map[string]bool, len(values))
	for i, v := range values {
		if seen[v.Path] {
			return nil, &datamodel.Error{Path: v.Path, Reason: datamodel.BadRequest, Detail: "named twice"}
		}
		seen[v.Path] = true
		old, exists := f.values[v.Path]
		bytes += len(entries[i].value) - len(old.value)
		if !exists {
			count, bytes = count+1, bytes+len(v.Path)
		}
	}
	if count > MaxValues || bytes > MaxBytes {
		return nil, fmt.Errorf("at most %d values and %d bytes can be published: withdraw some first", MaxValues, MaxBytes)
	}
	if f.values == nil {
		f.values, f.objects = map[string]entry{}, map[string][]uint32{}
	}
	f.bytes = bytes
	f.revision++
	for i, v := range values {
		// The copies keep a short value from pinning the long line that it came in.
		path, e := strings.Clone(v.Path), entries[i]
		e.value, e.revision = strings.Clone(e.value), f.revision
		old, exists := f.values[path]
		f.values[path] = e
		if !exists {
			addObjects(f.objects, path)
		}
		if !exists || old.value != e.value {
			changed = append(changed, path)
		}
	}
	return changed, nil
}

// Withdraw forgets the values that prefix selects, as a path for
// datamodel.Model.Get does, and returns their paths. Rows with no value left go too.
func (f *Feed) Withdraw(prefix string) (removed []string) {
	if f == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for path, e := range f.values {
		if datamodel.Selects(prefix, path) {
			delete(f.values, path)
			f.bytes -= len(path) + len(e.value)
			removed = append(removed, path)
		}
	}
	switch {
	case len(f.values) == 0:
		f.values, f.objects = nil, nil
	case removed != nil:
		clear(f.objects)
		for path := range f.values {
			addObjects(f.objects, path)
		}
	}
	slices.Sort(removed)
	return removed
}

// addObjects notes the objects and rows above path.
func addObjects(objects map[string][]uint32, path string) {
	for start := 0; ; {
		length := strings.IndexByte(path[start:], '.')
		if length < 0 {
			return
		}
		parent, name := path[:start], path[start:start+length]
		start += length + 1
		if _, known := objects[path[:start]]; known {
			continue
		}
		objects[strings.Clone(path[:start])] = nil
		if number, ok := RowNumber(name); ok {
			rows := objects[parent]
			at, _ := slices.BinarySearch(rows, number)
			objects[strings.Clone(parent)] = slices.Insert(rows, at, number)
		}
	}
}

// RowNumber reads a path segment as an instance number.
func RowNumber(segment string) (number uint32, ok bool) {
	if segment == "" || segment[0] < '1' || segment[0] > '9' {
		return 0, false
	}
	n, err := strconv.ParseUint(segment, 10, 32)
	return uint32(n), err == nil
}
