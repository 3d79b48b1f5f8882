package configs

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const maxDocumentSize = 256 << 10

// parseDocument reads any of the formats into YAML's syntax tree. That keeps
// each value's line and spelling, whereas viper's own decoders turn 001122 into
// 594 and 1.10 into 1.1.
func parseDocument(text []byte, extension string) (document *yaml.Node, err error) {
	if len(text) > maxDocumentSize {
		return nil, fmt.Errorf("the file is larger than %d kB", maxDocumentSize>>10)
	}
	for i, line := range bytes.Split(text, []byte("\n")) {
		if !utf8.Valid(line) {
			return nil, fmt.Errorf("line %d: expected UTF-8", i+1)
		}
	}
	switch extension {
	case "json":
		document, err = parseJSON(quoteIdentifiers(text))
	case "toml":
		document, err = parseTOML(quoteIdentifiers(text))
	default:
		document, err = parseYAML(text)
	}
	if err != nil {
		return nil, errors.New(err.Error() + syntaxAdvice(string(text)))
	}
	return document, new(expander).expand(document, 0)
}

// quoteIdentifiers puts bare words that begin with a digit in quotes, because
// JSON and TOML refuse 001122 and 00AB12.
func quoteIdentifiers(text []byte) []byte {
	const stringsAndComments = `"""(?s:\\.|[^\\])*?"{3,5}|'''(?s:.)*?'{3,5}|"(?:\\.|[^"\\\n])*"?|'[^'\n]*'?|#.*`
	return regexp.MustCompile(stringsAndComments+`|[\w.+-][\w.+:-]*`).ReplaceAllFunc(text, func(token []byte) []byte {
		if token[0] < '0' || token[0] > '9' || bytes.ContainsAny(token, ".+:-") {
			return token
		}
		return []byte(`"` + string(token) + `"`)
	})
}

// textNode is a scalar to which none of YAML's rules for bare words apply.
func textNode(text string, line int) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: text, Line: line}
}

func isNull(n *yaml.Node) bool { return n.Tag == "!!null" }

func isEmpty(n *yaml.Node) bool { return isNull(n) || n.Value == "" && len(n.Content) == 0 }

// lineNumbers gives the line of each offset in text, and of its end.
func lineNumbers(text []byte) []int32 {
	lines := append(make([]int32, 0, len(text)+1), 1)
	for i, char := range text {
		lines = append(lines, lines[i])
		if char == '\n' {
			lines[i+1]++
		}
	}
	return lines
}
