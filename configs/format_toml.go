package configs

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlParser uses go-toml's syntax tree, the only form that keeps a number's spelling.
type tomlParser struct {
	syntax unstable.Parser
	lines  lineCounter
	// headed holds the tables that have had their [header].
	headed map[*node]bool
}

func parseTOML(text []byte) (*node, error) {
	text = quoteIdentifiers(text)
	p := tomlParser{lines: lineCounter{text: text}, headed: map[*node]bool{}}
	p.syntax.Reset(text)
	document := &node{kind: sectionNode}
	for table := document; p.syntax.NextExpression(); {
		var err error
		if expression := p.syntax.Expression(); expression.Kind == unstable.KeyValue {
			err = p.assign(table, expression, 0)
		} else {
			table, err = p.open(document, expression)
		}
		if err != nil {
			return nil, err
		}
	}
	if bad, ok := errors.AsType[*unstable.ParserError](p.syntax.Error()); ok {
		// The highlight is a slice of text, so its capacity tells where it starts.
		line := p.lines.lineAt(max(cap(text)-cap(bad.Highlight), 0))
		message, _, _ := strings.Cut(bad.Message, " U+") // The character may be part of a secret.
		return nil, fmt.Errorf("line %d: %s; check its quotes and commas", line, strings.TrimSuffix(strings.TrimSuffix(message, " but got"), ":"))
	}
	return document, p.syntax.Error()
}

// descend follows all but the last part of a dotted key, making tables on the way.
func (p *tomlParser) descend(table *node, expression *unstable.Node) (parent *node, key string, line int, err error) {
	parts := expression.Key()
	for depth := 0; parts.Next() && depth <= maxNesting; depth++ {
		key, line = string(parts.Node().Data), p.lines.lineAt(int(parts.Node().Raw.Offset))
		if parts.IsLast() {
			return table, key, line, nil
		}
		next := table.member(key)
		if next != nil && len(next.items) > 0 {
			next = next.items[len(next.items)-1]
		}
		if next == nil || next.kind != sectionNode {
			next = &node{kind: sectionNode, line: line}
			table.add(key, next)
		}
		table = next
	}
	return nil, "", 0, errTooDeep
}

func (p *tomlParser) open(document *node, header *unstable.Node) (*node, error) {
	parent, key, line, err := p.descend(document, header)
	if err != nil {
		return nil, err
	}
	table, existing := &node{kind: sectionNode, line: line}, parent.member(key)
	switch {
	case header.Kind == unstable.ArrayTable && existing != nil && existing.kind == listNode:
		existing.items = append(existing.items, table)
	case header.Kind == unstable.ArrayTable:
		parent.add(key, &node{kind: listNode, line: line, items: []*node{table}})
	case existing != nil && existing.kind == sectionNode && !p.headed[existing]:
		table = existing
	default:
		parent.add(key, table)
	}
	p.headed[table] = true
	return table, nil
}

func (p *tomlParser) assign(table *node, pair *unstable.Node, depth int) error {
	parent, key, line, err := p.descend(table, pair)
	if err != nil {
		return err
	}
	value, err := p.value(pair.Value(), line, depth+1)
	if err == nil {
		parent.add(key, value)
	}
	return err
}

func (p *tomlParser) value(source *unstable.Node, line, depth int) (n *node, err error) {
	switch children := source.Children(); {
	case depth > maxNesting:
		err = errTooDeep
	case source.Kind == unstable.Array:
		n = &node{kind: listNode, line: line}
		for err == nil && children.Next() {
			var item *node
			item, err = p.value(children.Node(), line, depth+1)
			n.items = append(n.items, item)
		}
	case source.Kind == unstable.InlineTable:
		n = &node{kind: sectionNode, line: line}
		for err == nil && children.Next() {
			err = p.assign(n, children.Node(), depth)
		}
	default:
		n = &node{kind: scalarNode, line: line, text: string(source.Data)}
	}
	return n, err
}
