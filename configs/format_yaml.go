package configs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// maxNodes stops aliases from multiplying a small file.
	maxNodes = 100_000
	// maxNesting is far deeper than any setting lies.
	maxNesting = 32
)

func parseYAML(text []byte) (*yaml.Node, error) {
	document := &yaml.Node{Tag: "!!null"}
	for stream := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var next yaml.Node
		switch err := stream.Decode(&next); {
		case errors.Is(err, io.EOF):
			return document, nil
		case err != nil && strings.Contains(err.Error(), "unknown anchor"):
			// The library's message quotes the name, which may be a password.
			return nil, errors.New("an alias names no anchor; a value that begins with * must be in quotes")
		case err != nil:
			return nil, errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
		case isNull(document):
			document = next.Content[0]
		case !isNull(next.Content[0]):
			return nil, fmt.Errorf("line %d: expected one document; remove the ---", next.Line)
		}
	}
}

// expander replaces aliases and << keys by what they name, and limits a document's size.
type expander struct{ nodes int }

func (e *expander) expand(n *yaml.Node, depth int) error {
	e.nodes++
	if e.nodes > maxNodes {
		return fmt.Errorf("more than %d keys and values, with aliases expanded", maxNodes)
	}
	if depth > maxNesting {
		return fmt.Errorf("sections and lists are nested more than %d deep", maxNesting)
	}
	if n.Kind == yaml.AliasNode {
		named := n.Alias
		*n = yaml.Node{Kind: named.Kind, Style: named.Style, Tag: named.Tag, Value: named.Value, Content: named.Content, Line: n.Line}
	}
	for _, child := range n.Content {
		if err := e.expand(child, depth+1); err != nil {
			return err
		}
	}
	if n.Kind != yaml.MappingNode {
		return nil
	}
	return mergeSections(n)
}

// mergeSections adds the keys of the sections that << names, unless they are there already.
func mergeSections(section *yaml.Node) error {
	var content, bases []*yaml.Node
	present := map[string]bool{}
	for pair := range slices.Chunk(section.Content, 2) {
		switch key, value := pair[0], pair[1]; {
		case key.Kind != yaml.ScalarNode:
			return fmt.Errorf("line %d: expected a plain key; a value that begins with { must be in quotes", key.Line)
		case key.Tag != "!!merge":
			content = append(content, pair...)
			present[key.Value] = true
		case value.Kind == yaml.SequenceNode:
			bases = append(bases, value.Content...)
		default:
			bases = append(bases, value)
		}
	}
	for _, base := range bases {
		if base.Kind != yaml.MappingNode {
			return fmt.Errorf("line %d: expected << to name sections", section.Line)
		}
		ownKeys := len(content)
		for pair := range slices.Chunk(base.Content, 2) {
			if !present[pair[0].Value] {
				content = append(content, pair...)
			}
		}
		// Marked afterwards, so that a key which a base repeats is still reported.
		for pair := range slices.Chunk(content[ownKeys:], 2) {
			present[pair[0].Value] = true
		}
	}
	section.Content = content
	return nil
}
