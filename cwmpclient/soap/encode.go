package soap

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/beevik/etree"
)

// ContentType is the media type of what Encode returns.
const ContentType = `text/xml; charset="utf-8"`

const envelopeNamespace = "http://schemas.xmlsoap.org/soap/envelope/"

// Envelope is one message with its headers (TR-069 3.5). A header with the zero
// value is absent.
type Envelope struct {
	// Version picks the namespace. Decode infers it from the namespace alone,
	// so 1.3 and 1.4 come back as V12, and one that it does not know as 0.
	Version           Version
	ID                string
	HoldRequests      bool
	UseVersion        Version
	SupportedVersions []Version
	SessionTimeout    time.Duration
	Body              Message
}

// Encode writes an envelope, whose Body must not be nil. Characters that XML
// cannot carry become U+FFFD. The message is only read.
func Encode(e Envelope) (whole []byte) {
	for piece := range Pieces(e, math.MaxInt) {
		whole = piece
	}
	return whole
}

// Pieces yields what Encode returns, in pieces. A piece ends with the list member
// that brings it to size bytes. Each piece but the last is overwritten by the next.
func Pieces(e Envelope, size int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		out := &output{pieceSize: size, yield: yield}
		out.Grow(2048)
		out.WriteString(`<?xml version="1.0" encoding="UTF-8"?>` + "\n")
		e.tree(out).WriteTo(out, &etree.WriteSettings{CanonicalText: true}) // It escapes CR, which parsers would drop.
		out.flush()
	}
}

// output collects one piece at a time.
type output struct {
	bytes.Buffer
	pieceSize int
	yield     func([]byte) bool
	stopped   bool
}

func (o *output) flush() {
	if !o.stopped {
		o.stopped = !o.yield(toASCII(o.Bytes()))
	}
	o.Reset()
}

// tree returns the envelope as elements, which must be written to out.
func (e *Envelope) tree(out *output) *etree.Element {
	root := etree.NewElement("soapenv:Envelope")
	root.Attr = []etree.Attr{
		{Key: "xmlns:soapenv", Value: envelopeNamespace},
		{Key: "xmlns:soapenc", Value: "http://schemas.xmlsoap.org/soap/encoding/"},
		{Key: "xmlns:xsd", Value: "http://www.w3.org/2001/XMLSchema"},
		{Key: "xmlns:xsi", Value: "http://www.w3.org/2001/XMLSchema-instance"},
		{Key: "xmlns:cwmp", Value: e.Version.namespace()}, // FreeACS insists on this prefix
	}
	e.writeHeaders(root.CreateElement("soapenv:Header"))
	parent := root.CreateElement("soapenv:Body")
	if fault, ok := e.Body.(*Fault); ok {
		parent = fault.wrap(parent)
	}
	e.Body.describe(&codec{writing: true, out: out, version: e.Version, element: parent.CreateElement("cwmp:" + e.Body.Method())})
	return root
}

func (e *Envelope) writeHeaders(parent *etree.Element) {
	add := func(name, mustUnderstand, text string) {
		header := parent.CreateElement(name)
		setAttribute(header, "soapenv:mustUnderstand", mustUnderstand)
		header.SetText(text)
	}
	if e.ID != "" {
		add("cwmp:ID", "1", e.ID)
	}
	if e.HoldRequests {
		add("cwmp:HoldRequests", "1", "1")
	}
	if e.SessionTimeout > 0 {
		add("cwmp:SessionTimeout", "0", strconv.FormatInt(int64(e.SessionTimeout/time.Second), 10))
	}
	if len(e.SupportedVersions) > 0 {
		names := make([]string, len(e.SupportedVersions))
		for i, version := range e.SupportedVersions {
			names[i] = version.String()
		}
		add("cwmp:SupportedCWMPVersions", "0", strings.Join(names, ","))
	}
	if e.UseVersion != 0 {
		add("cwmp:UseCWMPVersion", "1", e.UseVersion.String())
	}
}

// toASCII turns other characters into references, as TR-069 advises, so that a
// peer's guess at the charset cannot matter.
func toASCII(document []byte) []byte {
	if isASCII(document) {
		return document
	}
	escaped := make([]byte, 0, len(document)+len(document)/8)
	for _, r := range string(document) {
		if r < utf8.RuneSelf {
			escaped = append(escaped, byte(r))
		} else {
			escaped = append(strconv.AppendInt(append(escaped, "&#"...), int64(r), 10), ';')
		}
	}
	return escaped
}

// isASCII looks at eight bytes at a time. Byte by byte it takes over a tenth of
// the time of encoding.
func isASCII(data []byte) bool {
	var all uint64
	for ; len(data) >= 8; data = data[8:] {
		all |= binary.NativeEndian.Uint64(data)
	}
	for _, b := range data {
		all |= uint64(b)
	}
	return all&0x8080808080808080 == 0
}
