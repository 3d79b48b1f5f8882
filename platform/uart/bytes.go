package uart

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
)

// Bytes is binary data written as text, with escapes such as \r and \xA5. The
// characters up to U+00FF are one byte each, because that is what a
// double-quoted YAML string makes of the same escapes.
type Bytes []byte

// UnmarshalText implements encoding.TextUnmarshaler.
func (b *Bytes) UnmarshalText(text []byte) error {
	var decoded Bytes
	for rest := string(text); rest != ""; {
		char, _, tail, err := strconv.UnquoteChar(rest, 0)
		if err != nil || char > 0xFF {
			return errors.New(`expected text in which other bytes are written as \r, \n, \\ or \xA5`)
		}
		decoded = append(decoded, byte(char))
		rest = tail
	}
	*b = decoded
	return nil
}

// String returns the form that UnmarshalText reads.
func (b Bytes) String() string {
	var text strings.Builder
	for _, char := range b {
		if char < ' ' || char > '~' || char == '\\' {
			fmt.Fprintf(&text, `\x%02X`, char)
		} else {
			text.WriteByte(char)
		}
	}
	return text.String()
}

// Pattern is a regular expression over bytes: \xA5 matches that byte. It
// captures its one group, or the whole match if it has none.
type Pattern struct{ expression *regexp.Regexp }

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Pattern) UnmarshalText(text []byte) error {
	expression, err := regexp.Compile(string(text))
	if err != nil {
		return err
	}
	if expression.NumSubexp() > 1 {
		return errors.New("expected one capturing group at most; write the others as (?:...)")
	}
	p.expression = expression
	return nil
}

// String returns the expression, which is empty for the zero Pattern.
func (p Pattern) String() string {
	if p.expression == nil {
		return ""
	}
	return p.expression.String()
}

// Find returns where in data the first capture lies.
func (p Pattern) Find(data []byte) (start, end int, found bool) {
	if p.expression == nil {
		return 0, 0, false
	}
	match := p.expression.FindReaderSubmatchIndex(&byteRunes{data})
	if match == nil {
		return 0, 0, false
	}
	start, end = match[len(match)-2], match[len(match)-1]
	return start, end, start >= 0
}

// byteRunes shows each byte as one character, where regexp would decode UTF-8.
type byteRunes struct{ rest []byte }

func (r *byteRunes) ReadRune() (char rune, size int, err error) {
	if len(r.rest) == 0 {
		return 0, 0, io.EOF
	}
	char = rune(r.rest[0])
	r.rest = r.rest[1:]
	return char, 1, nil
}
