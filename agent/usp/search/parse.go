// Package search reads USP's paths (TR-369 2.5), and finds what they stand for in
// a data model. It sees the model as its caller does, so a search can tell nothing
// of a secret, or of a parameter that the caller may not read.
package search

import (
	"fmt"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// The limits on one path.
const (
	maxLength = 2048
	maxLevels = 32
	// maxTerms and maxReferences count over all of its expressions.
	maxTerms      = 16
	maxReferences = 8
)

// Path is a path as a controller may write it.
type Path struct {
	text  string
	steps []step
	// tail is what follows the last step.
	tail string
}

// step is a part of a path that takes a reading to follow.
type step struct {
	// lead is the names, numbers and wildcards since the step before. It ends with
	// the table that terms search, or else with the parameter that holds a reference.
	lead  string
	terms []term
	// item counts from 1 in a list of references, or is everyItem.
	item uint32
}

const everyItem = 0

// Parse reads a path. What it names need not exist.
func Parse(text string) (Path, *wire.Error) {
	if len(text) > maxLength {
		return Path{}, wire.Errorf(wire.InvalidPathSyntax, "a path has at most %d characters", maxLength)
	}
	p := &parser{rest: text}
	path := p.path()
	switch {
	case p.problem != "":
		return Path{}, wire.Errorf(wire.InvalidPathSyntax, "%s at character %d", p.problem, len(text)-p.unread+1)
	case !datamodel.Path(text).IsRooted():
		return Path{}, wire.Errorf(wire.InvalidPath, "a path begins with %q", datamodel.RootPath)
	}
	path.text = text
	return path, nil
}

// String returns the path as it was written.
func (p Path) String() string { return p.text }

// IsObject reports whether the path ends in an object.
func (p Path) IsObject() bool { return datamodel.Path(p.tail).IsObject() }

// IsParam reports whether the path ends in a parameter.
func (p Path) IsParam() bool { return datamodel.Path(p.tail).IsParam() }

// IsCommand reports whether the path ends in a command.
func (p Path) IsCommand() bool { return datamodel.Path(p.tail).IsCommand() }

// IsEvent reports whether the path ends in an event.
func (p Path) IsEvent() bool { return datamodel.Path(p.tail).IsEvent() }

// IsSearch reports whether the path has a wildcard, an expression or a reference
// to follow, so that it is no error if it matches nothing.
func (p Path) IsSearch() bool { return p.steps != nil || datamodel.Path(p.tail).HasWildcard() }

// parser stops at its first problem, after which there is nothing left to read.
type parser struct {
	rest string
	// unread is the length of rest at the problem.
	problem string
	unread  int

	levels, terms, references int
}

func (p *parser) fail(problem string) {
	if p.problem == "" {
		p.problem = problem
		p.unread = len(p.rest)
	}
	p.rest = ""
}

// take reads prefix if it comes next.
func (p *parser) take(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *parser) expect(prefix string) {
	if !p.take(prefix) {
		p.fail(fmt.Sprintf("expected %q", prefix))
	}
}

// takeAny reads on for as long as it finds these characters.
func (p *parser) takeAny(characters string) string {
	start := p.rest
	p.rest = strings.TrimLeft(start, characters)
	return p.since(start)
}

// since returns what has been read since the rest was start.
func (p *parser) since(start string) string { return start[:len(start)-len(p.rest)] }

func (p *parser) count(counter *int, limit int, what string) {
	*counter++
	if *counter > limit {
		p.fail(fmt.Sprintf("more than %d %s", limit, what))
	}
}

func (p *parser) path() (path Path) {
	start := p.rest
	for {
		p.count(&p.levels, maxLevels, "levels")
		next := step{lead: p.since(start)}
		isStep := false
		switch {
		case p.take(string(datamodel.Wildcard)):
		case p.take("["):
			next.terms = p.expression()
			isStep = true
		default:
			p.name()
			if p.rest == "" || p.take("()") || p.take("!") {
				path.tail = start
				p.end()
				return path
			}
			next.lead = p.since(start)
			next.item, isStep = p.reference()
		}
		p.expect(".")
		if isStep {
			path.steps = append(path.steps, next)
			start = p.rest
		}
		if p.rest == "" {
			path.tail = start
			return path
		}
	}
}

func (p *parser) end() {
	if p.rest != "" {
		p.fail("expected the end of the path")
	}
}

// name reads a name or an instance number.
func (p *parser) name() string {
	name := p.takeAny(datamodel.NameLetters)
	if name == "" {
		p.fail("expected a name")
	}
	return name
}

// reference reads what marks the name before it as a reference to follow, if that comes next.
func (p *parser) reference() (item uint32, found bool) {
	switch {
	case p.take("+"):
		item = 1
	case p.take("#*+"):
		item = everyItem
	case p.take("#"):
		var isNumber bool
		if item, isNumber = datamodel.Segment(p.takeAny("0123456789")).Number(); !isNumber {
			p.fail("expected * or the number of an item, from 1")
		}
		p.expect("+")
	default:
		return 0, false
	}
	p.count(&p.references, maxReferences, "references")
	return item, true
}
