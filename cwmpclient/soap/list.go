package soap

import (
	"strconv"
	"strings"

	"github.com/beevik/etree"
)

// array describes a SOAP array. memberType has a prefix, and names the members (TR-069 3.5).
func array[T any](c *codec, name, memberType string, need presence, items *[]T, describe func(*T, *codec)) {
	c.array(name, memberType, need, sliceOf(items, describe))
}

// repeated describes an element that may occur many times.
func repeated[T any](c *codec, name string, items *[]T, describe func(*T, *codec)) {
	if c.writing {
		c.writeMembers(c.element, name, sliceOf(items, describe))
	} else {
		c.readMembers(c.element, name, sliceOf(items, describe))
	}
}

// slice hides a list's element type, so that little code is generic.
type slice struct {
	length   int
	allocate func(length int)
	describe func(index int, c *codec)
}

func sliceOf[T any](items *[]T, describe func(*T, *codec)) slice {
	return slice{
		length:   len(*items),
		allocate: func(length int) { *items = make([]T, length) },
		describe: func(index int, c *codec) { describe(&(*items)[index], c) },
	}
}

func (c *codec) array(name, memberType string, need presence, items slice) {
	element := c.child(name, need)
	switch {
	case c.writing:
		setAttribute(element, "soapenc:arrayType", memberType+"["+strconv.Itoa(items.length)+"]")
		_, member, _ := strings.Cut(memberType, ":")
		element.Child = element.Child[:0]
		c.writeMembers(element, member, items)
	case element != nil:
		// Neither the declared count nor the members' names can be relied on.
		c.readMembers(element, "", items)
	}
}

func (c *codec) stringArray(name string, need presence, items *[]string) {
	array(c, name, "xsd:string", need, items, func(item *string, c *codec) {
		c.content(c.element, item)
		if !c.writing {
			*item = strings.TrimSpace(*item)
		}
	})
}

// readMembers reads the children called name, or all if it is empty.
func (c *codec) readMembers(parent *etree.Element, name string, items slice) {
	members := parent.ChildElements()
	if name != "" {
		members = parent.SelectElements(name)
	}
	if len(members) > 0 {
		items.allocate(len(members))
	}
	for i, member := range members {
		c.enter(member, func() { items.describe(i, c) })
	}
}

func (c *codec) writeMembers(parent *etree.Element, name string, items slice) {
	if items.length > 0 {
		parent.AddChild(&lazyMembers{etree.NewText(""), c, name, items})
		if parent == c.element {
			c.written++ // An argument may follow the members.
		}
	}
}

// lazyMembers is a token that writes a whole list by refilling one element, so
// that a long list is never a tree in memory. etree does not document tokens of
// other packages; TestListsAreWrittenMemberByMember fails if it stops taking them.
type lazyMembers struct {
	*etree.CharData // supplies the unexported methods of etree.Token
	codec           *codec
	name            string
	items           slice
}

// WriteTo implements etree.Token.
func (l *lazyMembers) WriteTo(_ etree.Writer, settings *etree.WriteSettings) {
	const sample = 32 // members from which the size of the rest is estimated
	out := l.codec.out
	start := out.Len()
	member := etree.NewElement(l.name)
	for i := 0; i < l.items.length && !out.stopped; i++ {
		if i == sample && out.Len() > start {
			typical := min((out.Len()-start)/sample, 256)
			out.Grow(min((typical+typical/4)*(l.items.length-sample), out.pieceSize))
		}
		l.codec.enter(member, func() { l.items.describe(i, l.codec) })
		member.WriteTo(out, settings)
		if out.Len() >= out.pieceSize {
			out.flush()
		}
	}
}

// setAttribute sets an element's only attribute. The prefix stays in the key,
// which spares etree from joining the two at every write.
func setAttribute(element *etree.Element, key, value string) {
	element.Attr = append(element.Attr[:0], etree.Attr{Key: key, Value: value})
}
