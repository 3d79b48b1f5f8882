package search

import (
	"net/url"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// term is one comparison of a search expression.
type term struct {
	// operand is a parameter, relative to the row. Its steps are references.
	operand  Path
	operator operator
	constant string
	isQuoted bool
}

// expression reads what follows an opening bracket.
func (p *parser) expression() (terms []term) {
	for {
		p.count(&p.terms, maxTerms, "comparisons")
		var t term
		p.skipSpaces()
		t.operand = p.operand()
		p.skipSpaces()
		t.operator = p.operator()
		p.skipSpaces()
		t.constant, t.isQuoted = p.constant()
		p.skipSpaces()
		terms = append(terms, t)
		if !p.take("&&") {
			p.expect("]")
			return terms
		}
	}
}

func (p *parser) skipSpaces() { p.takeAny(" ") }

func (p *parser) operand() (operand Path) {
	whole, start := p.rest, p.rest
	for {
		if datamodel.Segment(p.name()).IsRow() {
			p.fail("an expression cannot reach into a child table")
		}
		lead := p.since(start)
		if item, isReference := p.reference(); isReference {
			p.expect(".")
			operand.steps = append(operand.steps, step{lead: lead, item: item})
			start = p.rest
		} else if !p.take(".") {
			operand.text = p.since(whole)
			operand.tail = lead
			return operand
		}
	}
}

func (p *parser) operator() operator {
	// An operator of two characters comes before the one that it begins with.
	for _, known := range []operator{equal, unequal, contains, atMost, atLeast, less, greater} {
		if p.take(string(known)) {
			return known
		}
	}
	p.fail("expected ==, !=, ~=, <, >, <= or >=")
	return ""
}

func (p *parser) constant() (value string, isQuoted bool) {
	if !p.take(`"`) {
		if value = p.takeAny(datamodel.NameLetters + "+.:"); value == "" {
			p.fail("expected a number, a boolean, or text in double quotes")
		}
		return value, false
	}
	escaped, rest, isClosed := strings.Cut(p.rest, `"`)
	value, err := url.PathUnescape(escaped)
	switch {
	case !isClosed:
		p.fail("text without its closing quote")
	case err != nil:
		p.fail("text with a % that is not written %25")
	default:
		p.rest = rest
	}
	return value, true
}
