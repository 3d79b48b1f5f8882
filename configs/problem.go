package configs

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/internal/configschema"
)

// maxProblems is how many mistakes one error spells out.
const maxProblems = 50

type problem struct{ key, message string }

// fail records a mistake in what the user wrote for e.
func (l *loader) fail(e entry, message string) {
	if e.key != "" {
		message = e.key + ": " + message
	}
	l.problems = append(l.problems, problem{e.key, l.locate(e) + message})
}

func (l *loader) locate(e entry) string {
	switch {
	case e.variable != "":
		return e.variable + ": "
	case e.line > 0:
		return fmt.Sprintf("%s:%d: ", l.path, e.line)
	case l.path != "":
		return l.path + ": "
	}
	return ""
}

// checkValues applies the checks that agent.New also applies, except where a
// mistake that is already reported may be the cause.
func (l *loader) checkValues(all []entry) {
	reported := l.problems
	for _, top := range l.top {
		for _, found := range top.Check(top.key, top.value) {
			if slices.ContainsFunc(reported, func(p problem) bool { return isWithin(p.key, found.Key) || isWithin(found.Key, p.key) }) {
				continue
			}
			message := explain(found)
			if errors.Is(found, configschema.ErrRequired) && slices.ContainsFunc(all, func(e entry) bool { return e.key == found.Key }) {
				message += ", in the file or as " + variableOf(found.Key)
			}
			for line := range strings.SplitSeq(message, "\n") {
				key, _, _ := strings.Cut(line, " ")
				l.problems = append(l.problems, problem{key, l.locate(l.nearestGiven(strings.TrimSuffix(key, ":"))) + line})
			}
		}
	}
}

// isWithin reports whether key is outer or lies inside it.
func isWithin(key, outer string) bool {
	rest, found := strings.CutPrefix(key, outer)
	return found && (outer == "" || rest == "" || rest[0] == '.' || rest[0] == '[')
}

// nearestGiven returns what the user wrote for key, or else for the section around it.
func (l *loader) nearestGiven(key string) entry {
	for key != "" && l.given[key].node == nil {
		key = key[:max(strings.LastIndexAny(key, ".["), 0)]
	}
	return l.given[key]
}

func (l *loader) err() error {
	var lines []error
	for _, p := range l.problems[:min(len(l.problems), maxProblems)] {
		lines = append(lines, errors.New(redactURLs(p.message)))
	}
	if more := len(l.problems) - maxProblems; more > 0 {
		lines = append(lines, fmt.Errorf("and %d more", more))
	}
	return errors.Join(lines...)
}
