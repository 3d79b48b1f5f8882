package configs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/spf13/viper"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxDocumentSize = 256 << 10

func readDocument(path string) (*node, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	document, err := parseDocument(file, strings.TrimPrefix(filepath.Ext(path), "."))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return document, nil
}

func parseDocument(file io.Reader, extension string) (*node, error) {
	var codec documentCodec
	if _, err := codec.Decoder(extension); err != nil {
		return nil, err
	}
	reader := viper.NewWithOptions(viper.WithDecoderRegistry(&codec))
	reader.SetConfigType(extension)
	text := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	err := reader.ReadConfig(io.LimitReader(text, maxDocumentSize+1))
	return codec.document, errors.Unwrap(err)
}

// documentCodec replaces viper's decoders, which turn 001122 into 594 and 1.10
// into 1.1. It keeps the result itself, because viper's own map folds the case
// of keys, and reading it back would link 130 kB of conversions.
type documentCodec struct {
	parse    func(text []byte) (*node, error)
	document *node
}

func (c *documentCodec) Decoder(extension string) (viper.Decoder, error) {
	switch strings.ToLower(extension) {
	case "yaml", "yml":
		c.parse = parseYAML
	case "json":
		c.parse = parseJSON
	case "toml":
		c.parse = parseTOML
	default:
		return nil, errors.New("expected a name that ends in .yaml, .yml, .json or .toml")
	}
	return c, nil
}

func (c *documentCodec) Decode(text []byte, _ map[string]any) (err error) {
	if len(text) > maxDocumentSize {
		return fmt.Errorf("the file is larger than %d kB", maxDocumentSize>>10)
	}
	for i, line := range bytes.Split(text, []byte("\n")) {
		if !utf8.Valid(line) {
			return fmt.Errorf("line %d: expected UTF-8", i+1)
		}
	}
	if c.document, err = c.parse(text); err != nil {
		return fmt.Errorf("%w%s", err, syntaxAdvice(string(text)))
	}
	return nil
}

// quoteIdentifiers puts bare words that begin with a digit in quotes. JSON and
// TOML refuse 001122 and 00AB12, and to a node a number is text anyway.
func quoteIdentifiers(text []byte) []byte {
	const stringsAndComments = `"""(?s:\\.|[^\\])*?"{3,5}|'''(?s:.)*?'{3,5}|"(?:\\.|[^"\\\n])*"?|'[^'\n]*'?|#.*`
	return regexp.MustCompile(stringsAndComments+`|[\w.+-][\w.+:-]*`).ReplaceAllFunc(text, func(token []byte) []byte {
		if token[0] < '0' || token[0] > '9' || bytes.ContainsAny(token, ".+:-") {
			return token
		}
		return []byte(`"` + string(token) + `"`)
	})
}

// lineCounter turns offsets into line numbers, in linear time if they ascend.
type lineCounter struct {
	text           []byte
	offset, breaks int
}

func (c *lineCounter) lineAt(offset int) int {
	if offset = min(offset, len(c.text)); offset < c.offset {
		c.breaks -= bytes.Count(c.text[offset:c.offset], []byte("\n"))
	} else {
		c.breaks += bytes.Count(c.text[c.offset:offset], []byte("\n"))
	}
	c.offset = offset
	return c.breaks + 1
}
