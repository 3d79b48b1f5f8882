package datamodel

import (
	"errors"
	"fmt"
	"strings"
)

// NameLetters are the characters of an object's or a parameter's name (TR-106 3.1).
const NameLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"

const maxDepth = 24

// SplitName checks the name that a port gives to a parameter, and returns its
// segments below the root. A row is a number or AnyRow.
func SplitName(name string) ([]string, error) {
	path := Path(name)
	switch {
	case !path.IsRooted():
		return nil, fmt.Errorf("expected a name that begins with %q", RootPath)
	case len(name) > MaxPathLength || strings.Count(name, ".") > maxDepth:
		return nil, fmt.Errorf("expected at most %d characters and %d levels", MaxPathLength, maxDepth)
	}
	segments := strings.Split(name[len(RootPath):], ".")
	if path.IsObject() || Segment(segments[len(segments)-1]).IsRow() {
		return nil, errors.New("expected the name of a parameter, not of an object or row")
	}
	for i, segment := range segments {
		switch isRow := Segment(segment).IsRow(); {
		case isRow && (i == 0 || Segment(segments[i-1]).IsRow()):
			return nil, fmt.Errorf("expected a table's name before %q", segment)
		case isRow:
		case segment == "" || strings.Trim(segment, NameLetters) != "" || segment[0] <= '9':
			return nil, fmt.Errorf("%q: expected letters, digits, _ and -, beginning with a letter", segment)
		}
	}
	return segments, nil
}
