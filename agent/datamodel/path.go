package datamodel

import (
	"errors"
	"iter"
	"strconv"
	"strings"
	"unicode/utf8"
)

// RootPath is the name of the root object.
const RootPath = "Device."

// MaxPathLength is the length of a parameter name in TR-069 A.3.2.1.
const MaxPathLength = 256

// Path is the syntax of a name in the tree, and the only code that knows it.
// An object's path ends in a dot, a command's in "()", an event's in "!", and a
// parameter's in none of these. The empty path stands for the whole tree. Requests and results hold
// paths as plain text, as they are sent and stored.
type Path string

// Segment is what stands between two dots of a Path.
type Segment string

// The segments that can take the place of an instance number.
const (
	// Wildcard stands for every row that a table has (TR-069 3.6.2).
	Wildcard Segment = "*"
	// AnyRow stands for a table's row in the schema (TR-106 3.1).
	AnyRow Segment = "{i}"
)

const (
	// aliasEnd closes an alias, which may hold dots.
	aliasEnd = "]."
	// maxAliasSize is the most bytes that an alias takes in a path.
	maxAliasSize = len("[") + utf8.UTFMax*maxAliasLength + len(aliasEnd)
	// maxAliasedPathSize is beyond that of any path that names something.
	maxAliasedPathSize = 16 * MaxPathLength
)

// Alias reads the segment as an alias in brackets (TR-069 A.2.2.2).
func (s Segment) Alias() (alias string, ok bool) {
	if !s.IsAlias() {
		return "", false
	}
	return string(s[1 : len(s)-1]), true
}

// IsAlias reports whether the segment is in brackets.
func (s Segment) IsAlias() bool { return len(s) > len("[]") && s[0] == '[' && s[len(s)-1] == ']' }

// Number reads the segment as an instance number, which has no leading zero.
func (s Segment) Number() (number uint32, ok bool) {
	if s == "" || s[0] < '1' || s[0] > '9' {
		return 0, false
	}
	n, err := strconv.ParseUint(string(s), 10, 32)
	return uint32(n), err == nil
}

// IsRow reports whether the segment is an instance number or AnyRow.
func (s Segment) IsRow() bool {
	_, isNumber := s.Number()
	return isNumber || s == AnyRow
}

// RowPath returns the path of one row of a table.
func RowPath(table string, number uint32) string {
	return table + strconv.FormatUint(uint64(number), 10) + "."
}

// IsObject reports whether the path names an object, and so selects a subtree.
func (p Path) IsObject() bool { return p == "" || p[len(p)-1] == '.' }

// IsCommand reports whether the path names a command.
func (p Path) IsCommand() bool { return strings.HasSuffix(string(p), "()") }

// IsEvent reports whether the path names an event.
func (p Path) IsEvent() bool { return strings.HasSuffix(string(p), "!") }

// IsParam reports whether the path names a parameter.
func (p Path) IsParam() bool { return !p.IsObject() && !p.IsCommand() && !p.IsEvent() }

// IsRooted reports whether the path begins at the root object.
func (p Path) IsRooted() bool { return strings.HasPrefix(string(p), RootPath) }

// HasWildcard reports whether the path can stand for several rows.
func (p Path) HasWildcard() bool {
	for _, segment := range p.Segments() {
		if !segment.IsAlias() && strings.Contains(string(segment), string(Wildcard)) {
			return true
		}
	}
	return false
}

// HasAlias reports whether the path may give a row by its alias.
func (p Path) HasAlias() bool { return strings.Contains(string(p), ".[") }

// IsExact reports whether the path gives each of its rows by instance number.
func (p Path) IsExact() bool { return !strings.ContainsAny(string(p), "*[{") }

// Cut returns the first segment and what follows its dot. isObject is false if
// there is no dot.
func (p Path) Cut() (first Segment, rest Path, isObject bool) {
	if p != "" && p[0] == '[' {
		if end := strings.Index(string(p[:min(len(p), maxAliasSize)]), aliasEnd); end >= 0 {
			return Segment(p[:end+1]), p[end+len(aliasEnd):], true
		}
		if len(p) <= maxAliasSize && Segment(p).IsAlias() {
			return Segment(p), "", false
		}
	}
	before, after, found := strings.Cut(string(p), ".")
	return Segment(before), Path(after), found
}

// Split returns the object that holds what the path names, and the last segment.
func (p Path) Split() (parent, name string) {
	trimmed := strings.TrimSuffix(string(p), ".")
	start := strings.LastIndexByte(trimmed, '.') + 1
	if strings.HasSuffix(trimmed, "]") {
		for holder := range p.Segments() {
			start = min(len(holder), len(trimmed))
		}
	}
	return trimmed[:start], trimmed[start:]
}

// Segments yields each segment, with the path of the object that holds it.
func (p Path) Segments() iter.Seq2[string, Segment] {
	return func(yield func(string, Segment) bool) {
		for rest := p; rest != ""; {
			parent := string(p[:len(p)-len(rest)])
			var segment Segment
			segment, rest, _ = rest.Cut()
			if !yield(parent, segment) {
				return
			}
		}
	}
}

// Generic returns the path as the schema has it, with AnyRow for each instance number or alias.
func (p Path) Generic() string {
	var generic strings.Builder
	for _, segment := range p.Segments() {
		if segment.IsRow() || segment.IsAlias() {
			segment = AnyRow
		}
		generic.WriteString(string(segment) + ".")
	}
	if p.IsObject() {
		return generic.String()
	}
	return strings.TrimSuffix(generic.String(), ".")
}

// Selects reports whether a request for p covers what the exact path names.
func (p Path) Selects(exact string) bool {
	for other := Path(exact); p != ""; {
		want, rest, isObject := p.Cut()
		have, otherRest, hasMore := other.Cut()
		if isObject != hasMore || want != have && want != Wildcard {
			return false
		}
		p, other = rest, otherRest
	}
	return true
}

// Check says why the path cannot be a request's. What it names need not exist.
func (p Path) Check() error {
	if !p.IsRooted() || strings.Contains(string(p), "..") || strings.HasSuffix(string(p), string(Wildcard)) {
		return errors.New("expected a parameter such as Device.DeviceInfo.UpTime, or an object with its final dot")
	}
	for _, segment := range p.Segments() {
		if segment != Wildcard && !segment.IsAlias() && strings.ContainsAny(string(segment), "*[] ") {
			return errors.New("only a lone * or an [alias] can stand for an instance number")
		}
	}
	return nil
}

// objectSet holds the paths of objects.
type objectSet map[string]bool

func setOf(objects []string) objectSet {
	set := make(objectSet, len(objects))
	for _, object := range objects {
		set[object] = true
	}
	return set
}

// covers reports whether path is at or below one of the objects.
func (s objectSet) covers(path string) bool {
	// Each look-up reads the whole prefix, so without a bound a backup's name of a
	// megabyte would take hours. The bound leaves room for long instance numbers.
	const longestObject = 2 * MaxPathLength
	for object := range Path(path[:min(len(path), longestObject)]).Segments() {
		if s[object] {
			return true
		}
	}
	return s[path]
}
