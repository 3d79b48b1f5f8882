package soap

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/beevik/etree"

	"github.com/stbagent/stbagent/internal/datetime"
)

// A codec either reads a message from its element or writes it there, so
// that each message describes its arguments once.
type codec struct {
	writing bool
	out     *output // only when writing
	version Version
	element *etree.Element // whose children are being described
	written int            // how many children are written; any others are left from the previous list member
	problem string         // the first argument that could not be read
}

// presence says whether reading fails without an argument. Some that the schema
// requires are optional here, because real servers leave them out.
type presence bool

const (
	required presence = true
	optional presence = false
)

// The schema's limits on strings, in characters. They apply when reading.
const (
	unlimited = 0
	maxType   = 64
	maxName   = 256
)

// MaxKey is the longest CommandKey or ParameterKey, in characters. The schema
// says 32, but TeamsACS sends 37 and FreeACS a firmware's whole version.
const MaxKey = 256

func (c *codec) reject(name, format string, args ...any) {
	if c.problem == "" {
		c.problem = name + " " + fmt.Sprintf(format, args...)
	}
}

// child returns the named argument's element. When reading, it is nil if absent.
func (c *codec) child(name string, need presence) *etree.Element {
	if !c.writing {
		found := firstChild(c.element, name)
		if found == nil && need {
			c.reject(name, "is missing")
		}
		return found
	}
	if c.written == len(c.element.Child) {
		c.element.CreateElement(name)
	}
	c.written++
	return c.element.Child[c.written-1].(*etree.Element)
}

// enter describes the children of element.
func (c *codec) enter(element *etree.Element, describe func()) {
	outer := c.element
	written := c.written
	c.element = element
	c.written = 0
	describe()
	c.element = outer
	c.written = written
}

func (c *codec) structure(name string, describe func()) {
	if element := c.child(name, required); element != nil {
		c.enter(element, describe)
	}
}

// content reads or writes the text of an element.
func (c *codec) content(element *etree.Element, value *string) {
	switch {
	case !c.writing:
		var plain bool
		*value, plain = textOf(element)
		if !plain {
			c.reject(element.Tag, "holds elements instead of text")
		}
	case len(element.Child) == 0:
		element.CreateText(*value)
	default:
		element.Child[0].(*etree.CharData).Data = *value
	}
}

func (c *codec) write(name, value string) { c.content(c.child(name, required), &value) }

// token reads text whose surrounding space means nothing. An optional argument
// that is empty counts as absent.
func (c *codec) token(name string, need presence) (text string, present bool) {
	c.text(name, &text, unlimited, need)
	text = strings.TrimSpace(text)
	return text, text != "" || need == required
}

func (c *codec) text(name string, value *string, limit int, need presence) {
	element := c.child(name, need)
	if element == nil {
		return
	}
	c.content(element, value)
	if !c.writing && limit != unlimited && len(*value) > limit && utf8.RuneCountInString(*value) > limit {
		c.reject(name, "is longer than %d characters", limit)
	}
}

func (c *codec) path(name string, value *string) {
	c.text(name, value, maxName, required)
	if !c.writing {
		*value = strings.TrimSpace(*value)
	}
}

func (c *codec) key(name string, value *string) { c.text(name, value, MaxKey, optional) }

func (c *codec) boolean(name string, value *bool) {
	if c.writing {
		digit := "0" // Oktopus does not understand "true"
		if *value {
			digit = "1"
		}
		c.write(name, digit)
		return
	}
	text, _ := c.token(name, required)
	*value = isTrue(text)
	if !*value && text != "0" && !strings.EqualFold(text, "false") {
		c.reject(name, "is not a boolean")
	}
}

// isTrue ignores case, since scripts on an ACS write "True".
func isTrue(text string) bool { return text == "1" || strings.EqualFold(text, "true") }

// number returns value when writing, and what it read otherwise.
func (c *codec) number(name string, value, lowest, highest int64, need presence) int64 {
	if c.writing {
		c.write(name, strconv.FormatInt(value, 10))
		return value
	}
	text, present := c.token(name, need)
	if !present {
		return 0
	}
	value, err := strconv.ParseInt(text, 10, 64)
	if err != nil || value < lowest || value > highest {
		c.reject(name, "is not a whole number from %d to %d", lowest, highest)
	}
	return value
}

func (c *codec) unsigned(name string, value *uint32, need presence) {
	if n := c.number(name, int64(*value), 0, 1<<32-1, need); !c.writing {
		*value = uint32(n)
	}
}

func (c *codec) integer(name string, value *int, lowest, highest int64, need presence) {
	if n := c.number(name, int64(*value), lowest, highest, need); !c.writing {
		*value = int(n)
	}
}

func (c *codec) status(value *int) { c.integer("Status", value, 0, 1, required) }

// maxEnvelopes is always 1 and is ignored on input (TR-069 A.3.3.1).
func (c *codec) maxEnvelopes() {
	if c.writing {
		c.write("MaxEnvelopes", "1")
	}
}

func (c *codec) dateTime(name string, value *time.Time) {
	if c.writing {
		c.write(name, datetime.FormatLocal(*value))
		return
	}
	text, present := c.token(name, optional)
	if !present {
		return
	}
	parsed, err := datetime.Parse(text)
	if err != nil {
		c.reject(name, "is not a dateTime")
	}
	*value = parsed
}

// utcTime is a dateTime that is sent in UTC.
func (c *codec) utcTime(name string, value *time.Time) {
	if c.writing {
		value = new(value.UTC())
	}
	c.dateTime(name, value)
}

// firstChild returns the first child element of that name, or of any name if it
// is empty. It ignores prefixes, since some servers qualify arguments.
func firstChild(parent *etree.Element, name string) *etree.Element {
	if parent == nil {
		return nil
	}
	for _, token := range parent.Child {
		if element, ok := token.(*etree.Element); ok && (name == "" || element.Tag == name) {
			return element
		}
	}
	return nil
}

// textOf stands in for Element.Text, which takes quadratic time on text in many
// pieces and stops silently at a child element.
func textOf(element *etree.Element) (text string, plain bool) {
	if element == nil {
		return "", true
	}
	var joined strings.Builder
	for _, token := range element.Child {
		switch token := token.(type) {
		case *etree.Element:
			return "", false
		case *etree.CharData:
			if len(element.Child) == 1 {
				return token.Data, true
			}
			joined.WriteString(token.Data)
		}
	}
	return joined.String(), true
}
