package configs

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
	"go.yaml.in/yaml/v3"
)

// tomlParser uses go-toml's syntax tree, the only form that keeps a number's spelling.
type tomlParser struct {
	lines []int32
	// hasHeader holds the tables whose [header] has been read.
	hasHeader map[*yaml.Node]bool
}

func parseTOML(text []byte) (*yaml.Node, error) {
	p := tomlParser{lines: lineNumbers(text), hasHeader: map[*yaml.Node]bool{}}
	var syntax unstable.Parser
	syntax.Reset(text)
	document := &yaml.Node{Kind: yaml.MappingNode}
	for table := document; syntax.NextExpression(); {
		if expression := syntax.Expression(); expression.Kind == unstable.KeyValue {
			p.assign(table, expression)
		} else {
			table = p.open(document, expression)
		}
	}
	if bad, ok := errors.AsType[*unstable.ParserError](syntax.Error()); ok {
		// The highlight is a slice of text, so its capacity tells where it starts.
		offset := min(max(cap(text)-cap(bad.Highlight), 0), len(text))
		message, _, _ := strings.Cut(bad.Message, " U+") // The character may be part of a secret.
		message = strings.TrimSuffix(strings.TrimSuffix(message, " but got"), ":")
		return nil, fmt.Errorf("line %d: %s; check its quotes and commas", p.lines[offset], message)
	}
	return document, syntax.Error()
}

// descend follows all but the last part of a dotted key, making tables on the way.
func (p *tomlParser) descend(table *yaml.Node, expression *unstable.Node) (parent, lastPart *yaml.Node) {
	for parts := expression.Key(); ; {
		parts.Next()
		key := textNode(string(parts.Node().Data), int(p.lines[parts.Node().Raw.Offset]))
		if parts.IsLast() {
			return table, key
		}
		next := valueOf(table, key.Value)
		if next.Kind == yaml.SequenceNode && len(next.Content) > 0 {
			next = next.Content[len(next.Content)-1]
		}
		if next.Kind != yaml.MappingNode {
			next = &yaml.Node{Kind: yaml.MappingNode}
			table.Content = append(table.Content, key, next)
		}
		table = next
	}
}

// open returns the table that a [header] or a [[header]] begins.
func (p *tomlParser) open(document *yaml.Node, header *unstable.Node) *yaml.Node {
	parent, key := p.descend(document, header)
	table := &yaml.Node{Kind: yaml.MappingNode, Line: key.Line}
	switch existing := valueOf(parent, key.Value); {
	case header.Kind == unstable.ArrayTable && existing.Kind == yaml.SequenceNode:
		existing.Content = append(existing.Content, table)
	case header.Kind == unstable.ArrayTable:
		parent.Content = append(parent.Content, key, &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{table}})
	case existing.Kind == yaml.MappingNode && !p.hasHeader[existing]:
		table = existing
	default:
		parent.Content = append(parent.Content, key, table)
	}
	p.hasHeader[table] = true
	return table
}

func (p *tomlParser) assign(table *yaml.Node, pair *unstable.Node) {
	parent, key := p.descend(table, pair)
	parent.Content = append(parent.Content, key, p.value(pair.Value(), key.Line))
}

func (p *tomlParser) value(source *unstable.Node, line int) *yaml.Node {
	n := textNode(string(source.Data), line)
	switch children := source.Children(); source.Kind {
	case unstable.Array:
		n.Kind = yaml.SequenceNode
		for children.Next() {
			n.Content = append(n.Content, p.value(children.Node(), line))
		}
	case unstable.InlineTable:
		n.Kind = yaml.MappingNode
		for children.Next() {
			p.assign(n, children.Node())
		}
	}
	return n
}

// valueOf returns the value of a key in a section, or a node of no kind.
func valueOf(section *yaml.Node, key string) *yaml.Node {
	for pair := range slices.Chunk(section.Content, 2) {
		if pair[0].Value == key {
			return pair[1]
		}
	}
	return &yaml.Node{}
}
