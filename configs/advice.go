package configs

import (
	"errors"
	"net/url"
	"strings"
)

// nearest returns the candidate that name is probably a slip for, if there is one.
func nearest(name string, candidates []string) (best string) {
	limit := min(1+len(name)/4, 3)
	for _, candidate := range candidates {
		if len(name) > len(candidate)+limit {
			continue
		}
		if distance := editDistance(strings.ToLower(name), strings.ToLower(candidate)); distance <= limit {
			best, limit = candidate, distance-1
		}
	}
	return best
}

// editDistance counts a swap of neighbours as one edit.
func editDistance(a, b string) int {
	var twoBack, previous []int
	for i := range len(a) + 1 {
		row := make([]int, len(b)+1)
		for j := range row {
			switch {
			case i == 0 || j == 0:
				row[j] = i + j
			case a[i-1] == b[j-1]:
				row[j] = previous[j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				row[j] = 1 + min(previous[j], row[j-1], twoBack[j-2])
			default:
				row[j] = 1 + min(previous[j], row[j-1], previous[j-1])
			}
		}
		twoBack, previous = previous, row
	}
	return previous[len(b)]
}

// findKey looks one section down for a key that lost its indentation or was written with dots.
func findKey(s slot, name string) string {
	var homes []string
	for _, section := range s.namedFields() {
		if !hasKeys(section.value.Type()) {
			continue
		}
		for _, field := range section.namedFields() {
			if name == field.name || name == section.name+"."+field.name {
				homes = append(homes, field.key)
			}
		}
	}
	return strings.Join(homes, " or ")
}

func commandAdvice(line string, secret bool) string {
	example := strings.Fields(line)
	switch {
	case secret:
		example = []string{"program", "argument"}
	case strings.ContainsAny(line, "|&;<>$`*'\"\\\n"):
		example = []string{"/bin/sh", "-c", line}
	}
	return "expected a list, because no shell reads a command: " + formatList(example)
}

// explain words an error from another package. url.Parse quotes pieces of a
// password that it takes for something else.
func explain(err error) string {
	if bad, ok := errors.AsType[*url.Error](err); ok && hideURLPassword(bad.URL) != bad.URL {
		return strings.ReplaceAll(err.Error(), bad.Error(), "not a valid URL; percent-encode special characters in its password")
	}
	return err.Error()
}
