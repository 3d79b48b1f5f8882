package configs

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

func parseJSON(text []byte) (*yaml.Node, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return &yaml.Node{Tag: "!!null"}, nil
	}
	lines := lineNumbers(text)
	if bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		return nil, fmt.Errorf("line %d: %s", lines[max(bad.Offset-1, 0)], describeJSONError(bad))
	}
	tokens := json.NewDecoder(bytes.NewReader(text))
	tokens.UseNumber()
	open := []*yaml.Node{{}}
	for {
		parent := open[len(open)-1]
		token, err := tokens.Token()
		if err != nil { // The syntax is right, so this is the end.
			return parent.Content[0], nil
		}
		n := textNode("", int(lines[tokens.InputOffset()]))
		switch token {
		case json.Delim(']'), json.Delim('}'):
			open = open[:len(open)-1]
			continue
		case json.Delim('['):
			n.Kind = yaml.SequenceNode
			open = append(open, n)
		case json.Delim('{'):
			n.Kind = yaml.MappingNode
			open = append(open, n)
		case nil:
			n.Tag = "!!null"
		default:
			n.Value = fmt.Sprint(token)
		}
		parent.Content = append(parent.Content, n)
	}
}

// describeJSONError leaves out the wrong character, which may be part of a secret.
func describeJSONError(err error) string {
	switch _, context, hasCharacter := strings.Cut(err.Error(), "' "); {
	case !hasCharacter:
		return "the file ends before its last quote or brace"
	case context == "after top-level value":
		return "expected the file to end after its last brace"
	default:
		return "invalid character " + context
	}
}
