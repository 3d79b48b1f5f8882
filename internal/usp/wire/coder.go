package wire

import (
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"
)

type number = protowire.Number

// coder writes or reads one protocol buffer. Each type states its layout once, in
// a method named fields, and the same calls serve both directions. Reading goes on
// after a fault, so that a faulty request still yields its ID.
type coder struct {
	reading bool
	// data is the output so far, or the fields of the message that is being read.
	data []byte
	// While measuring, output is dropped at the start of each message. measured is at least what it would take.
	measuring bool
	measured  int
	// allowance is the memory that the lists of the record may still take, in bytes.
	allowance int
	// problem is the first fault that reading has met.
	problem *Error
}

func (c *coder) fail(code Code, format string, field number) {
	if c.problem == nil {
		c.problem = Errorf(code, format, field)
	}
}

// next finds the first occurrence of a field in data, passing over all others.
// The value comes without its tag and its length.
func (c *coder) next(data []byte, field number, want protowire.Type) (value, rest []byte, found bool) {
	for len(data) > 0 {
		got, kind, value, rest := cutField(data)
		switch {
		case got == 0:
			c.fail(InvalidArguments, "the bytes in which field %d was sought are no protocol buffer", field)
		case got == field && kind == want:
			return value, rest, true
		case got == field:
			c.fail(InvalidArguments, "field %d has the wrong type", field)
		}
		data = rest
	}
	return nil, nil, false
}

// cutField splits off the first field. Its number is zero if it is malformed.
func cutField(data []byte) (field number, kind protowire.Type, value, rest []byte) {
	field, kind, size := protowire.ConsumeTag(data)
	// proto3 has no groups, and skipping nested ones would take stack without bound.
	if size < 0 || field > protowire.MaxValidNumber || kind == protowire.StartGroupType {
		return 0, 0, nil, nil
	}
	data = data[size:]
	if kind == protowire.BytesType {
		value, size = protowire.ConsumeBytes(data)
	} else {
		size = protowire.ConsumeFieldValue(field, kind, data)
		value = data[:max(size, 0)]
	}
	if size < 0 {
		return 0, 0, nil, nil
	}
	return field, kind, value, data[size:]
}

// each calls visit with every occurrence of a field in the message that is being read.
func (c *coder) each(field number, kind protowire.Type, visit func(value []byte)) {
	value, rest, found := c.next(c.data, field, kind)
	for found {
		visit(value)
		value, rest, found = c.next(rest, field, kind)
	}
}

func (c *coder) string(field number, s *string) {
	switch {
	case c.reading:
		c.each(field, protowire.BytesType, func(value []byte) { *s = c.readText(field, value) })
	case *s != "":
		c.writeText(field, *s)
	}
}

func (c *coder) readText(field number, value []byte) string {
	if !utf8.Valid(value) {
		c.fail(InvalidArguments, "the text in field %d is not UTF-8", field)
		return ""
	}
	return string(value)
}

// writeText replaces what is not UTF-8, such as a network's name in Latin-1,
// because a peer would refuse the whole record for it.
func (c *coder) writeText(field number, s string) {
	if !utf8.ValidString(s) {
		s = strings.ToValidUTF8(s, string(utf8.RuneError))
	}
	c.data = protowire.AppendTag(c.data, field, protowire.BytesType)
	c.data = protowire.AppendString(c.data, s)
}

// varint writes value or, when reading, returns the field's value instead.
func (c *coder) varint(field number, value uint64) uint64 {
	switch {
	case c.reading:
		c.each(field, protowire.VarintType, func(b []byte) { value, _ = protowire.ConsumeVarint(b) })
	case value != 0:
		c.data = protowire.AppendTag(c.data, field, protowire.VarintType)
		c.data = protowire.AppendVarint(c.data, value)
	}
	return value
}

func (c *coder) bool(field number, b *bool) {
	value := c.varint(field, protowire.EncodeBool(*b))
	if c.reading {
		*b = protowire.DecodeBool(value)
	}
}

// enum handles an enumeration whose values run from zero to last. Any other value is a fault (R-ENC.2).
func enum[E ~uint8](c *coder, field number, e *E, last E) {
	value := c.varint(field, uint64(*e))
	if !c.reading {
		return
	}
	if value > uint64(last) {
		c.fail(InvalidArguments, "field %d has a value that its enumeration lacks", field)
		return
	}
	*e = E(value)
}

func fixed32[N ~uint32](c *coder, field number, n *N) {
	switch {
	case c.reading:
		c.each(field, protowire.Fixed32Type, func(b []byte) {
			value, _ := protowire.ConsumeFixed32(b)
			*n = N(value)
		})
	case *n != 0:
		c.data = protowire.AppendTag(c.data, field, protowire.Fixed32Type)
		c.data = protowire.AppendFixed32(c.data, uint32(*n))
	}
}

// message handles a message within the present one. One that is absent reads as empty.
func (c *coder) message(field number, fields func(*coder)) {
	if !c.reading {
		start := c.begin(field)
		fields(c)
		c.end(start)
		return
	}
	// A message may come in several pieces, which together are the whole.
	var whole []byte
	c.each(field, protowire.BytesType, func(piece []byte) {
		if whole == nil {
			whole = slices.Clip(piece)
		} else {
			whole = append(whole, piece...)
		}
	})
	outer := c.data
	c.data = whole
	fields(c)
	c.data = outer
}

// begin starts to write a message, with one byte for its length, and returns where its fields start.
func (c *coder) begin(field number) (start int) {
	if c.measuring {
		c.measured += len(c.data) + binary.MaxVarintLen32
		c.data = c.data[:0]
	}
	c.data = protowire.AppendTag(c.data, field, protowire.BytesType)
	c.data = append(c.data, 0)
	return len(c.data)
}

// end fills in the length. If that takes more than one byte, the fields move to make room.
func (c *coder) end(start int) {
	if c.measuring {
		return
	}
	var buffer [10]byte
	length := protowire.AppendVarint(buffer[:0], uint64(len(c.data)-start))
	c.data[start-1] = length[0]
	c.data = slices.Insert(c.data, start, length[1:]...)
}

// list handles a repeated message.
func list[S ~[]T, T any](c *coder, field number, items *S, fields func(*T, *coder)) {
	if !c.reading {
		for i := range *items {
			start := c.begin(field)
			fields(&(*items)[i], c)
			c.end(start)
		}
		return
	}
	readList(c, field, items, func(item *T, value []byte) {
		outer := c.data
		c.data = value
		fields(item, c)
		c.data = outer
	})
}

func (c *coder) strings(field number, items *[]string) {
	if c.reading {
		readList(c, field, items, func(item *string, value []byte) { *item = c.readText(field, value) })
		return
	}
	for _, item := range *items {
		c.writeText(field, item)
	}
}

// readList counts the items before it makes room for them, because an empty one
// takes two bytes of a record and up to a hundred times that in memory.
func readList[S ~[]T, T any](c *coder, field number, items *S, read func(item *T, value []byte)) {
	count := 0
	c.each(field, protowire.BytesType, func([]byte) { count++ })
	if count == 0 {
		return
	}
	size := int(unsafe.Sizeof(*new(T)))
	if count > c.allowance/size {
		c.fail(ResourcesExceeded, "field %d has too many entries for a record of this size", field)
		return
	}
	c.allowance -= count * size
	*items = make(S, count)
	i := 0
	c.each(field, protowire.BytesType, func(value []byte) {
		read(&(*items)[i], value)
		i++
	})
}

// oneof reads which of the fields from first to last is present. It returns zero
// if that is not exactly one (R-ENC.3).
func (c *coder) oneof(first, last number) number {
	var present number
	count := 0
	for field := first; field <= last; field++ {
		c.each(field, protowire.BytesType, func([]byte) {
			present = field
			count++
		})
	}
	if count != 1 {
		c.fail(InvalidArguments, "the oneof that begins at field %d must have exactly one known member", first)
		return 0
	}
	return present
}
