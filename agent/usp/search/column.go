package search

import (
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// columnName is a table, whose path may have wildcards, and the operand of a term.
type columnName struct{ table, operand string }

// column is an operand over all rows of a table.
type column struct {
	// cells are in the order of the rows. A row has several if the operand follows a whole list.
	cells []cell
	kinds []datamodel.Type
	// byValue lets a request name many rows by their keys without a pass for each.
	// It is made when the column is searched for the second time.
	byValue  map[string][]cell
	byRow    map[string][]cell
	searches int
	cost     *cost
}

type cell struct {
	row string
	*reading
}

// column returns nil until it has the readings that it needs.
func (s *searcher) column(table string, operand Path) *column {
	name := columnName{table, operand.text}
	if c := s.columns[name]; c != nil {
		return c
	}
	first := operand.firstParam()
	readings, isKnown := s.values(table + anyRow + first)
	c := &column{cost: &s.cost}
	for i, r := range readings {
		if s.isTooHigh() {
			return nil
		}
		row := strings.TrimSuffix(r.path, first)
		if operand.steps == nil {
			c.add(row, &readings[i])
			continue
		}
		objects, ok := s.follow(s.targets(r.value, operand.steps[0].item), operand.steps[1:])
		isKnown = isKnown && ok
		for _, object := range objects {
			referred, ok := s.values(object + operand.tail)
			isKnown = isKnown && ok
			for i := range referred {
				c.add(row, &referred[i])
			}
		}
	}
	s.work += len(readings)
	if !isKnown {
		return nil
	}
	s.columns[name] = c
	return c
}

// firstParam returns the parameter of an operand that the row itself has.
func (p Path) firstParam() string {
	if p.steps != nil {
		return p.steps[0].lead
	}
	return p.tail
}

func (c *column) add(row string, r *reading) {
	c.cost.held += cellSize
	c.cells = append(c.cells, cell{row, r})
	if !slices.Contains(c.kinds, r.kind) {
		c.kinds = append(c.kinds, r.kind)
	}
}

// comparison is a term that is ready for the types in its column.
type comparison struct {
	*column
	operator operator
	// constants lacks the types that the term does not suit.
	constants map[datamodel.Type]string
}

func (c *column) compare(t term) comparison {
	constants := map[datamodel.Type]string{}
	for _, kind := range c.kinds {
		if constant, err := t.constantFor(kind); err == nil {
			constants[kind] = constant
		}
	}
	return comparison{c, t.operator, constants}
}

func (c comparison) holds(candidate cell) bool {
	if c.cost.isTooHigh() {
		return false
	}
	if c.operator == contains {
		c.cost.readList(candidate.value)
	} else {
		c.cost.work++
	}
	constant, suits := c.constants[candidate.kind]
	return suits && c.operator.holds(*candidate.reading, constant)
}

// candidates returns cells among which are all for which the comparison holds.
func (c comparison) candidates() []cell {
	c.searches++
	// One instant has several spellings.
	if c.operator != equal || c.searches == 1 || len(c.kinds) != 1 || c.kinds[0] == datamodel.DateTime {
		return c.cells
	}
	if c.byValue == nil {
		c.byValue = c.groupBy(func(each cell) string { return each.value })
	}
	return c.byValue[c.constants[c.kinds[0]]]
}

func (c comparison) holdsInRow(row string) bool {
	if c.byRow == nil {
		c.byRow = c.groupBy(func(each cell) string { return each.row })
	}
	return slices.ContainsFunc(c.byRow[row], c.holds)
}

func (c *column) groupBy(key func(cell) string) map[string][]cell {
	c.cost.held += groupedSize * len(c.cells)
	if c.cost.isTooHigh() {
		return nil
	}
	groups := make(map[string][]cell, len(c.cells))
	for _, each := range c.cells {
		groups[key(each)] = append(groups[key(each)], each)
	}
	return groups
}

// matchingRows returns the rows of a table for which all terms hold.
func (s *searcher) matchingRows(table string, terms []term) (rows []string, isKnown bool) {
	var comparisons []comparison
	for _, t := range terms {
		if c := s.column(table, t.operand); c != nil {
			comparisons = append(comparisons, c.compare(t))
		}
	}
	if len(comparisons) < len(terms) {
		return nil, false
	}
	// The term with the fewest candidates leads.
	var leader int
	var candidates []cell
	for i, c := range comparisons {
		if own := c.candidates(); i == 0 || len(own) < len(candidates) {
			leader, candidates = i, own
		}
	}
	first := comparisons[leader]
	others := slices.Delete(comparisons, leader, leader+1)
	for _, candidate := range candidates {
		fails := func(c comparison) bool { return !c.holdsInRow(candidate.row) }
		if first.holds(candidate) && !slices.ContainsFunc(others, fails) {
			rows = append(rows, candidate.row)
		}
	}
	return rows, true
}
