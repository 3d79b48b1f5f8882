// Package valuewatch tells which parameters have changed from one reading to the
// next. Every protocol's notifications rest on it.
package valuewatch

import (
	"maps"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// noValue differs from every reading, since no value of the model holds a NUL.
const noValue = "\x00"

// Known has the last reading of each watched parameter, by path.
type Known map[string]string

// Note takes a reading, and reports whether it differs from the last. A first reading
// is no change, and a parameter that cannot be read for a while keeps its last one.
func (k Known) Note(p *datamodel.Param) (changed bool) {
	last, seen := k[p.Path]
	k[p.Path] = p.Value
	return seen && last != p.Value
}

// Has reports whether there is a reading to compare with.
func (k Known) Has(path string) bool {
	_, seen := k[path]
	return seen
}

// MarkChanged has the next reading count as a change, whatever its value.
func (k Known) MarkChanged(path string) { k[path] = noValue }

// Keep forgets the parameters that are not watched.
func (k Known) Keep(isWatched func(path string) bool) {
	maps.DeleteFunc(k, func(path, _ string) bool { return !isWatched(path) })
}
