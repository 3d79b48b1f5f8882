package client

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

const (
	// An element that is larger or deeper than this is dropped, and the stream goes
	// on: anyone with an account can have the server deliver one. RFC 6120 13.12
	// lets a sender count on 10,000 bytes.
	maxSize  = 10 << 10
	maxDepth = 16
	// maxDroppedSize ends the stream. It is twice the most that Prosody passes on.
	maxDroppedSize = 1 << 20
)

var (
	errClosed     = errors.New("the server closed the stream")
	errNotXMPP    = errors.New("the server's data is not an XMPP stream")
	errOversized  = fmt.Errorf("the server sent an element of over %d bytes", maxDroppedSize)
	errRestricted = errors.New("the server sent a comment, a DTD or a processing instruction") // RFC 6120 11.1
)

type tagKind uint8

const (
	startTag tagKind = iota
	endTag
	emptyTag
	characterData
	instruction
)

// framer cuts a stream into its top-level elements. encoding/xml cannot do that in
// bounded memory, since it holds a whole token and has no way to pass over one.
type framer struct {
	source io.ByteReader
	// kept has the first maxSize bytes of the present frame, and size counts them all.
	kept []byte
	size int
	// err is the first error. After it, next reads nothing.
	err error
}

// header returns the tag that opens the stream.
func (f *framer) header() ([]byte, error) {
	kind := f.begin()
	if kind == instruction { // The XML declaration.
		kind = f.begin()
	}
	if kind != startTag || f.size > maxSize {
		f.fail(errNotXMPP)
	}
	return f.kept, f.err
}

// element returns the next child of the stream, or nil if that is past the limits.
func (f *framer) element() ([]byte, error) {
	depth, deepest := 0, 0
	for kind := f.begin(); f.err == nil; kind = f.tag() {
		switch kind {
		case startTag:
			depth++
			deepest = max(deepest, depth)
		case emptyTag:
			deepest = max(deepest, depth+1)
		case endTag:
			depth--
		case instruction:
			return nil, errRestricted
		}
		switch {
		case depth < 0:
			return nil, errClosed
		case depth > 0:
			f.skipPast("<")
		case f.size > maxSize || deepest > maxDepth:
			return nil, nil
		default:
			return f.kept, nil
		}
	}
	return nil, f.err
}

// begin starts a frame, and reads its first tag. White space before it is a keep-alive.
func (f *framer) begin() tagKind {
	f.kept = nil
	for f.err == nil {
		f.kept = f.kept[:0]
		f.size = 0
		switch f.next() {
		case '<':
			return f.tag()
		case ' ', '\t', '\r', '\n':
		default:
			f.fail(errNotXMPP)
		}
	}
	return endTag
}

// tag reads what follows a "<".
func (f *framer) tag() tagKind {
	last := f.next()
	switch last {
	case '/':
		f.skipPast(">")
		return endTag
	case '?':
		f.skipPast("?>")
		return instruction
	case '!':
		if f.next() != '[' {
			f.fail(errRestricted)
		}
		f.skipPast("]]>")
		return characterData
	}
	for c := f.next(); c != '>' && f.err == nil; c = f.next() {
		if c == '"' || c == '\'' {
			f.skipPast(string(rune(c)))
		}
		last = c
	}
	if last == '/' {
		return emptyTag
	}
	return startTag
}

// skipPast reads up to and including end, which has at most three bytes.
func (f *framer) skipPast(end string) {
	var recent [3]byte
	for f.err == nil && !strings.HasSuffix(string(recent[:]), end) {
		recent = [3]byte{recent[1], recent[2], f.next()}
	}
}

func (f *framer) next() byte {
	if f.err != nil {
		return 0
	}
	c, err := f.source.ReadByte()
	f.size++
	switch {
	case errors.Is(err, io.EOF):
		f.fail(errClosed)
	case err != nil:
		f.fail(err)
	case f.size <= maxSize:
		f.kept = append(f.kept, c)
	case f.size > maxDroppedSize:
		f.fail(errOversized)
	}
	return c
}

func (f *framer) fail(err error) {
	if f.err == nil {
		f.err = err
	}
}
