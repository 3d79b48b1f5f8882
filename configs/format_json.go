package configs

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

type jsonParser struct {
	tokens *json.Decoder
	lines  lineCounter
}

func parseJSON(text []byte) (*node, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return &node{}, nil
	}
	text = quoteIdentifiers(text)
	p := jsonParser{json.NewDecoder(bytes.NewReader(text)), lineCounter{text: text}}
	p.tokens.UseNumber()
	document, err := p.value(0)
	if err == nil {
		if _, err = p.tokens.Token(); errors.Is(err, io.EOF) {
			return document, nil
		}
		err = errors.New("expected the file to end after its last brace")
	}
	message := err.Error()
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		message = "the file ends before its last quote or brace"
	} else if _, context, quotes := strings.Cut(message, "' "); quotes {
		message = "invalid character " + context // The character may be part of a secret.
	}
	return nil, fmt.Errorf("line %d: %s", p.line(), message)
}

func (p *jsonParser) line() int { return p.lines.lineAt(int(p.tokens.InputOffset())) }

func (p *jsonParser) value(depth int) (*node, error) {
	if depth > maxNesting {
		return nil, errTooDeep
	}
	token, err := p.tokens.Token()
	if err != nil {
		return nil, err
	}
	n := &node{line: p.line()}
	switch token {
	case nil:
	case json.Delim('['):
		n.kind = listNode
		return n, p.children(n, depth+1)
	case json.Delim('{'):
		n.kind = sectionNode
		return n, p.children(n, depth+1)
	default:
		n.kind, n.text = scalarNode, fmt.Sprint(token)
	}
	return n, nil
}

func (p *jsonParser) children(parent *node, depth int) error {
	for p.tokens.More() {
		first, err := p.value(depth)
		if err != nil {
			return err
		}
		if parent.kind == listNode {
			parent.items = append(parent.items, first)
			continue
		}
		value, err := p.value(depth)
		if err != nil {
			return err
		}
		parent.add(first.text, value)
	}
	_, err := p.tokens.Token()
	return err
}
