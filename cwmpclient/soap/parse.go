package soap

import (
	"bufio"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/beevik/etree"
)

// Limits bound the memory that one envelope can take.
type Limits struct {
	Bytes      int
	Depth      int
	Elements   int // comments, CDATA sections and processing instructions count too
	Attributes int
}

// CPELimits fit a request with 5,000 parameters in a few megabytes of memory.
func CPELimits() Limits {
	return Limits{Bytes: 1536 << 10, Depth: 32, Elements: 16_000, Attributes: 16_000}
}

// ACSLimits fit a reply with 50,000 parameters.
func ACSLimits() Limits {
	return Limits{Bytes: 32 << 20, Depth: 32, Elements: 400_000, Attributes: 400_000}
}

// ErrLimit is wrapped by the error for an envelope that is past its Limits.
var ErrLimit = errors.New("envelope exceeds the limit")

// maxTagAttributes keeps etree and encoding/xml from regrowing one long list.
const maxTagAttributes = 64

// check applies the limits before parsing allocates anything, since etree has
// none of them. Its counts may be too high, never too low.
func (l Limits) check(data []byte) error {
	if len(data) > l.Bytes {
		return fmt.Errorf("%w of %d bytes", ErrLimit, l.Bytes)
	}
	elements, attributes := -1, 0 // the first piece is what comes before any tag
	for tag := range bytes.SplitSeq(data, []byte("<")) {
		if len(tag) > 0 && tag[0] == '/' {
			continue
		}
		count := countAttributes(tag)
		elements++
		attributes += count
		switch {
		case elements > l.Elements:
			return fmt.Errorf("%w of %d elements", ErrLimit, l.Elements)
		case attributes > l.Attributes:
			return fmt.Errorf("%w of %d attributes", ErrLimit, l.Attributes)
		case count > maxTagAttributes:
			return fmt.Errorf("%w of %d attributes on one element", ErrLimit, maxTagAttributes)
		}
	}
	return nil
}

// countAttributes counts the quoted values in what follows a "<". None can hold another "<".
func countAttributes(tag []byte) (count int) {
	if len(tag) > 0 && tag[0] == '!' { // a comment or CDATA
		return 0
	}
	var quote byte
	for _, b := range tag {
		switch {
		case quote != 0:
			if b == quote {
				quote = 0
			}
		case b == '>':
			return count
		case b == '"' || b == '\'':
			quote = b
			count++
		}
	}
	return count
}

// parse returns the root element of a document.
func parse(data []byte, limits Limits) (*etree.Element, error) {
	if len(data) <= limits.Bytes {
		data = repair(bytes.TrimPrefix(data, []byte("\uFEFF")), limits.Bytes)
	}
	if err := limits.check(data); err != nil {
		return nil, err
	}
	document := etree.NewDocument()
	document.ReadSettings = etree.ReadSettings{
		MaxDepth:               limits.Depth,
		CharsetReader:          charsetReader(data, limits.Bytes),
		PreserveDuplicateAttrs: true, // This saves a map for each element.
	}
	switch err := document.ReadFromBytes(data); {
	case errors.Is(err, etree.ErrMaxDepth):
		return nil, fmt.Errorf("%w of %d levels", ErrLimit, limits.Depth)
	case err != nil:
		return nil, locate(data, limits.Bytes, err)
	}
	for _, token := range document.Child {
		if _, ok := token.(*etree.Directive); ok {
			return nil, errors.New("SOAP forbids a document type declaration")
		}
	}
	if len(document.ChildElements()) != 1 {
		return nil, errors.New("not an XML document with one root element")
	}
	return document.Root(), nil
}

// locate reads a broken document again, since etree does not say where it broke.
func locate(data []byte, limit int, cause error) error {
	decoder := xml.NewDecoder(bytes.NewReader(data))
	decoder.CharsetReader = charsetReader(data, limit)
	for {
		_, err := decoder.Token()
		if err == nil {
			continue
		}
		if errors.Is(err, io.EOF) {
			err = cause
		}
		problem := err.Error()
		if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
			problem = withoutQuotation(syntax.Msg)
		}
		line, column := decoder.InputPos()
		return fmt.Errorf("broken XML at line %d, column %d: %.200s", line, column, problem)
	}
}

// withoutQuotation drops what a syntax error quotes. The break may lie in a
// password that the ACS did not escape.
func withoutQuotation(message string) string {
	if strings.Contains(message, "</") {
		return "an end tag is malformed or does not match"
	}
	message, _, _ = strings.Cut(message, ": ")
	message, _, _ = strings.Cut(message, " &")
	return message
}

// charsetReader returns an xml.Decoder.CharsetReader for one pass over data.
func charsetReader(data []byte, limit int) func(string, io.Reader) (io.Reader, error) {
	declared := false
	return func(charset string, input io.Reader) (io.Reader, error) {
		if declared { // each would stack another decoder
			return nil, errors.New("a second XML declaration")
		}
		declared = true
		switch {
		case isASCII(data), strings.EqualFold(charset, "utf8"):
			return input, nil
		case strings.EqualFold(charset, "iso-8859-1"):
			size := len(data)
			for _, b := range data {
				size += int(b >> 7) // These take two bytes in UTF-8.
			}
			if size > limit {
				return nil, fmt.Errorf("%w of %d bytes, as UTF-8", ErrLimit, limit)
			}
			return fromLatin1(input, size), nil
		}
		return nil, errors.New("only UTF-8 and ISO-8859-1 are supported")
	}
}

// fromLatin1 converts to UTF-8. ISO-8859-1 is the first 256 code points. x/text's
// charmap would add 90 kB of tables to the agent.
func fromLatin1(input io.Reader, size int) io.Reader {
	text, latin1 := make([]byte, 0, size), bufio.NewReader(input)
	for b, err := latin1.ReadByte(); err == nil; b, err = latin1.ReadByte() { // It reads from memory.
		text = utf8.AppendRune(text, rune(b))
	}
	return bytes.NewReader(text)
}

// repair corrects two mistakes of real servers: GenieACS's name for the fault
// element, and an ampersand that was not escaped. It gives up once past limit.
func repair(data []byte, limit int) []byte {
	if wrong := []byte("soap-env:Body:Fault>"); bytes.Contains(data, append([]byte("<soap-env:Body><"), wrong...)) {
		data = bytes.ReplaceAll(data, wrong, []byte("soap-env:Fault>"))
	}
	if bytes.IndexByte(data, '&') < 0 {
		return data
	}
	var repaired []byte
	copied := 0
	for i := 0; i < len(data) && len(repaired) <= limit; i++ {
		switch rest := data[i:]; {
		case rest[0] == '<' && bytes.HasPrefix(rest, []byte("<![CDATA[")):
			section, _, _ := bytes.Cut(rest, []byte("]]>"))
			i += len(section)
		case rest[0] == '&' && !isReference(rest):
			repaired = append(append(repaired, data[copied:i]...), "&amp;"...)
			copied = i + 1
		}
	}
	if repaired == nil {
		return data
	}
	return append(repaired, data[copied:]...)
}

func isReference(text []byte) bool {
	const longest = 16
	name, _, closed := bytes.Cut(text[1:min(len(text), longest)], []byte(";"))
	switch string(name) {
	case "amp", "lt", "gt", "quot", "apos":
		return closed
	}
	return closed && len(name) > 1 && name[0] == '#' && len(bytes.Trim(name[1:], "x0123456789abcdefABCDEF")) == 0
}
