package configs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxYAMLNodes stops aliases from multiplying a small file.
const maxYAMLNodes = 50_000

func parseYAML(text []byte) (*node, error) {
	document := &node{}
	for stream := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var source yaml.Node
		switch err := stream.Decode(&source); {
		case errors.Is(err, io.EOF):
			return document, nil
		case err != nil && strings.Contains(err.Error(), "unknown anchor"):
			// The library's message quotes the name, which may be a password.
			return nil, errors.New("an alias names no anchor; a value that begins with * must be in quotes")
		case err != nil:
			return nil, errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
		}
		next, err := new(yamlConverter).convert(source.Content[0], 0)
		switch {
		case err != nil:
			return nil, err
		case document.kind == nullNode:
			document = next
		case next.kind != nullNode:
			return nil, fmt.Errorf("line %d: expected one document; remove the ---", source.Line)
		}
	}
}

type yamlConverter struct{ nodes int }

func (c *yamlConverter) convert(source *yaml.Node, depth int) (*node, error) {
	if c.nodes++; c.nodes > maxYAMLNodes {
		return nil, fmt.Errorf("more than %d values, with aliases expanded", maxYAMLNodes)
	}
	if depth > maxNesting {
		return nil, errTooDeep
	}
	n := &node{line: source.Line, text: source.Value}
	if source.Style&yaml.TaggedStyle != 0 && source.Tag != "!!str" && source.Tag != "!!int" && source.Tag != "!!bool" {
		n.mistake = "a value that begins with ! must be in quotes"
	}
	if source.Style == 0 && strings.IndexAny(source.Value, "“”‘’„") == 0 {
		n.mistake = `a value begins with a typographic quote; use " or '`
	}
	switch {
	case source.Kind == yaml.AliasNode:
		return c.convert(source.Alias, depth+1)
	case source.Kind == yaml.MappingNode:
		n.kind = sectionNode
		return n, c.addMembers(n, source.Content, depth+1)
	case source.Kind == yaml.SequenceNode:
		n.kind = listNode
		for _, child := range source.Content {
			item, err := c.convert(child, depth+1)
			if err != nil {
				return nil, err
			}
			n.items = append(n.items, item)
		}
	case source.Tag != "!!null":
		n.kind = scalarNode
	}
	return n, nil
}

func (c *yamlConverter) addMembers(section *node, pairs []*yaml.Node, depth int) error {
	var merged []*node
	for ; len(pairs) >= 2; pairs = pairs[2:] {
		key, source := pairs[0], pairs[1]
		value, err := c.convert(source, depth)
		switch {
		case err != nil:
			return err
		case key.Kind != yaml.ScalarNode:
			return fmt.Errorf("line %d: expected a plain key; a value that begins with { must be in quotes", key.Line)
		case key.Tag == "!!merge" && value.kind == listNode:
			merged = append(merged, value.items...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		default:
			comment := key.LineComment + source.LineComment
			value.swallowed = value.kind == nullNode && value.text == "" &&
				(source.Anchor != "" || len(comment) > 1 && comment[1] != ' ')
			value.line = key.Line
			section.add(key.Value, value)
		}
	}
	for _, base := range merged {
		if base.kind != sectionNode {
			return fmt.Errorf("line %d: expected << to name sections", section.line)
		}
		for _, member := range base.members {
			if section.member(member.key) == nil {
				section.add(member.key, member.value)
			}
		}
	}
	return nil
}
