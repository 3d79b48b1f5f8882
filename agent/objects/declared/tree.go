package declared

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/external"
)

// kind is zero for a plain object.
type kind uint8

const (
	// The tables, by where their rows come from.
	numberedTable kind = iota + 1
	storedTable
	commandTable
	publishedTable
	// The parameters, by where their values come from.
	constant
	stored
	published
	sourced
)

func (k kind) isTable() bool     { return k >= numberedTable && k <= publishedTable }
func (k kind) isParameter() bool { return k >= constant }

// rowOrigin says which rows a numberedTable has. Zero is just those that are declared.
type rowOrigin uint8

const (
	// builtInRows leaves it to the agent, since their hardware may come and go.
	builtInRows rowOrigin = iota + 1
	// mergedRows has the declared rows and those of a built-in table of the same name.
	mergedRows
)

// node is a declared name. A table's children are its rows: numbers, or one {i}.
type node struct {
	name string
	kind kind
	// order is the node's place among its parent's children.
	order    int
	children []*node
	// byName also finds a table by its NumberOfEntries parameter.
	byName map[string]*node
	// rows is a numberedTable's.
	rows rowOrigin
	// hasSources is set if the node or any below it reads a file or a command.
	hasSources bool

	source  *source
	applier *applier
	maxRows int
	// alias is Object.Alias. aliasIsDue is set on a table that has an Alias without it.
	alias      string
	aliasIsDue bool

	spec datamodel.Spec
	// value is canonical. It is nil on a parameter that exists only once published.
	value    *string
	writable bool
}

// tree is a Config in the form that a walk needs.
type tree struct {
	root     *node
	appliers []*applier
}

func (c Config) compile() (*tree, error) {
	t := &tree{root: new(node)}
	leaves := make([]*node, len(c.Parameters))
	inParameter := func(i int, err error) error {
		return fmt.Errorf("parameters[%d] (%s): %w", i, c.Parameters[i].Name, err)
	}
	for i := range c.Parameters {
		var err error
		if leaves[i], err = t.insert(c.Parameters[i].Name); err != nil {
			return nil, inParameter(i, err)
		}
	}
	for i, o := range c.Objects {
		if err := t.configureObject(o); err != nil {
			return nil, fmt.Errorf("objects[%d] (%s): %w", i, o.Name, err)
		}
	}
	t.root.inherit()
	for i := range c.Parameters {
		if err := t.configureParameter(leaves[i], &c.Parameters[i]); err != nil {
			return nil, inParameter(i, err)
		}
	}
	if err := t.root.finish(datamodel.RootPath); err != nil {
		return nil, fmt.Errorf("parameters: %w", err)
	}
	return t, c.checkLists()
}

func (c Config) checkLists() error {
	for i, event := range c.Events {
		if _, err := eventCode(event, "000000"); err != nil {
			return fmt.Errorf("events[%d]: %w", i, err)
		}
	}
	for i, path := range c.InformParameters {
		if p := datamodel.Path(path); !p.IsRooted() || p.IsObject() || !p.IsExact() {
			return fmt.Errorf("inform_parameters[%d]: expected the full name of one parameter", i)
		}
	}
	// Values that nothing else uses apply the rules for claims.
	return c.claimHooks(new(external.Values), func(WriteHook) external.Apply { return nil })
}

func (t *tree) insert(name string) (*node, error) {
	segments, err := datamodel.SplitName(name)
	if err != nil {
		return nil, err
	}
	n := t.root
	for i, segment := range segments {
		child := n.byName[segment]
		last := i == len(segments)-1
		switch {
		case child == nil:
			if child, err = n.add(segment); err != nil {
				return nil, err
			}
		case last && child.kind.isParameter():
			return nil, errors.New("declared twice")
		case last || child.kind.isParameter():
			return nil, fmt.Errorf("%s cannot be both a parameter and an object", segment)
		}
		n = child
	}
	n.kind = constant
	return n, nil
}

func (n *node) add(name string) (*node, error) {
	if len(n.children) > 0 {
		first := n.children[0].name
		if isRow(first) != isRow(name) || first == anyRow || name == anyRow {
			return nil, fmt.Errorf("%s cannot hold both %s and %s", n.name, first, name)
		}
	} else {
		n.byName = map[string]*node{}
	}
	if isRow(name) {
		n.kind = numberedTable
	}
	child := &node{name: name, order: len(n.children)}
	n.children = append(n.children, child)
	n.byName[name] = child
	return child, nil
}

// find follows a path that is relative to n and has no final dot, taking any
// number for {i}. If onRow is not nil, it gets each such number with the
// relative path of its table.
func (n *node) find(path string, onRow func(table string, number uint32)) *node {
	if datamodel.Path(path).IsObject() {
		return nil
	}
	for rest := datamodel.Path(path); rest != ""; {
		parent := path[:len(path)-len(rest)]
		var segment datamodel.Segment
		segment, rest, _ = rest.Cut()
		child := n.byName[string(segment)]
		if number, isNumber := segment.Number(); isNumber && child == nil {
			child = n.byName[anyRow]
			if child != nil && onRow != nil {
				onRow(parent, number)
			}
		}
		if child == nil {
			return nil
		}
		n = child
	}
	return n
}

// nodeOf returns the node of a full name, or nil.
func (t *tree) nodeOf(path string) *node {
	return t.root.find(strings.TrimPrefix(path, datamodel.RootPath), nil)
}

func (n *node) hasAnyRow() bool { return n.byName[anyRow] != nil }

func (t *tree) configureObject(o Object) error {
	// A table may be named with or without its {i}.
	path := strings.TrimSuffix(strings.TrimSuffix(o.Name, "."), "."+anyRow) + "."
	n := t.root
	if rest, rooted := strings.CutPrefix(path, datamodel.RootPath); !rooted {
		n = nil
	} else if rest != "" {
		n = n.find(strings.TrimSuffix(rest, "."), func(string, uint32) { path = "" })
	}
	commands := count(len(o.Command) > 0, len(o.Apply) > 0)
	switch {
	case n == nil || n.kind.isParameter() || path == "":
		return errors.New("no parameter is declared below this name")
	case n.source != nil || n.applier != nil || n.maxRows > 0 || n.alias != "":
		return errors.New("declared twice")
	case o.Network && len(o.Apply) == 0:
		return errors.New("network needs apply")
	case commands == 0 && o.MaxRows == 0 && o.Alias == "":
		return errors.New("expected command, apply, max_rows or alias")
	case commands > 0 && strings.Contains(path, anyRow):
		return errors.New("a command serves a whole table: give it to the outermost one")
	case o.MaxRows > 0 && !n.hasAnyRow():
		return errors.New("max_rows needs parameters with {i} after this name")
	case o.ApplyAtStart && len(o.Apply) == 0:
		return errors.New("apply_at_start needs apply")
	}
	n.maxRows = o.MaxRows
	n.alias = o.Alias
	if len(o.Command) > 0 {
		n.source = &source{path: path, node: n, command: o.Command}
	}
	if len(o.Apply) > 0 {
		n.applier = t.addApplier(&applier{path: path, command: o.Apply, atStart: o.ApplyAtStart, network: o.Network})
	}
	return nil
}

func (t *tree) addApplier(a *applier) *applier {
	t.appliers = append(t.appliers, a)
	return a
}

// inherit gives every node the commands of the nearest object that has them.
func (n *node) inherit() {
	for _, child := range n.children {
		child.source = cmp.Or(child.source, n.source)
		child.applier = cmp.Or(child.applier, n.applier)
		child.inherit()
	}
}

func (t *tree) configureParameter(n *node, p *Parameter) (err error) {
	if err := p.checkKeys(); err != nil {
		return err
	}
	if n.spec, err = p.spec(); err != nil {
		return err
	}
	n.writable = p.Writable
	switch {
	case p.File != "" || len(p.Command) > 0:
		n.kind, n.source = sourced, &source{path: p.Name, node: n, file: p.File, command: p.Command}
	case p.Published:
		n.kind, n.source = published, nil
	case p.Value == nil && n.source != nil:
		n.kind = sourced
	case p.Writable:
		n.kind, n.source = stored, nil
	case p.Value == nil:
		return errors.New("expected a source: value, file, command, published, writable, or an object above it with a command")
	default:
		n.source = nil
	}
	if err := t.chooseApplier(n, p); err != nil {
		return err
	}
	if p.Secret && n.source != nil {
		n.source.private = true
	}
	if p.Secret && n.applier != nil {
		n.applier.private = true
	}
	if p.Value == nil && n.kind != stored {
		return nil
	}
	text := cmp.Or(p.Value, new(p.Type.Zero()))
	value, err := canonical(n.spec, *text)
	if err != nil && (p.Value != nil || !p.Secret) {
		return fmt.Errorf("value: %w", err)
	}
	n.value = &value
	return nil
}

func (t *tree) chooseApplier(n *node, p *Parameter) error {
	switch file := cmp.Or(p.ApplyFile, p.File); {
	case !p.Writable || p.Published:
		n.applier = nil
	case len(p.Apply) > 0 || file != "":
		n.applier = t.addApplier(&applier{path: p.Name, command: p.Apply, file: file, atStart: p.ApplyAtStart, network: p.Network})
	case n.applier != nil:
		n.spec.Check = oneLine
	case n.kind == sourced:
		return errors.New("a writable parameter that a command reads needs apply, here or on an object above it")
	}
	return nil
}

// finish settles what each table is, once its parameters are known.
func (n *node) finish(path string) error {
	switch {
	case !n.hasAnyRow():
	case n.maxRows > 0:
		n.kind = storedTable
	case n.source != nil:
		n.kind = commandTable
	case n.publishes():
		n.kind = publishedTable
	default:
		return fmt.Errorf("%s has no rows: give it max_rows or a command under objects, or a published column; %w", path, errNeedsNumber)
	}
	n.hasSources = n.kind == sourced || n.kind == commandTable
	for _, child := range n.children {
		if err := child.finish(path + child.name + "."); err != nil {
			return err
		}
		n.hasSources = n.hasSources || child.hasSources
		if child.kind.isTable() {
			if n.byName[child.name+datamodel.CountSuffix] != nil {
				return fmt.Errorf("%s%s%s is declared by its table already", path, child.name, datamodel.CountSuffix)
			}
			n.byName[child.name+datamodel.CountSuffix] = child
		}
	}
	return n.settleAlias(path)
}

func (n *node) publishes() bool {
	for _, child := range n.children {
		if child.publishes() {
			return true
		}
	}
	return n.kind == published
}
