package client

import (
	"bytes"
	"encoding/xml"
	"slices"
	"strings"
)

// The namespaces of RFC 6120, of its forerunner's sessions, and of XEP-0199.
const (
	nsStream      = "http://etherx.jabber.org/streams"
	nsClient      = "jabber:client"
	nsTLS         = "urn:ietf:params:xml:ns:xmpp-tls"
	nsSASL        = "urn:ietf:params:xml:ns:xmpp-sasl"
	nsBind        = "urn:ietf:params:xml:ns:xmpp-bind"
	nsStanzaError = "urn:ietf:params:xml:ns:xmpp-stanzas"
	nsSession     = "urn:ietf:params:xml:ns:xmpp-session"
	nsPing        = "urn:xmpp:ping"
)

// Element is an XML element with the attributes of a stanza. The zero Element
// stands for one that is missing, or was dropped.
type Element struct {
	Name           xml.Name
	ID, Type, From string
	Text           string
	Children       []Element
}

// Is reports whether the element has this name.
func (e Element) Is(space, local string) bool { return e.Name == xml.Name{Space: space, Local: local} }

// Child returns the first child with this name.
func (e Element) Child(space, local string) (child Element, found bool) {
	for _, child := range e.Children {
		if child.Is(space, local) {
			return child, true
		}
	}
	return Element{}, false
}

func (e Element) isStanza() bool {
	return e.Is(nsClient, "iq") || e.Is(nsClient, "message") || e.Is(nsClient, "presence")
}

// condition names the error that the element holds. The text beside it is
// left out, since it could echo a password.
func (e Element) condition() Condition {
	const maxLength = 32
	for _, child := range e.Children {
		if name := child.Name.Local; name != "text" && len(name) <= maxLength {
			return Condition(name)
		}
	}
	return "undefined-condition"
}

// parse reads one child of the stream that header opens, which declares the namespaces.
func parse(header, frame []byte) (Element, error) {
	decoder := xml.NewDecoder(bytes.NewReader(slices.Concat(header, frame)))
	if _, err := decoder.Token(); err != nil {
		return Element{}, err
	}
	token, err := decoder.Token()
	start, isElement := token.(xml.StartElement)
	if err != nil || !isElement {
		return Element{}, errNotXMPP
	}
	return parseContent(decoder, start)
}

func parseContent(decoder *xml.Decoder, start xml.StartElement) (Element, error) {
	element := Element{Name: start.Name}
	for _, attribute := range start.Attr {
		switch attribute.Name {
		case xml.Name{Local: "id"}:
			element.ID = attribute.Value
		case xml.Name{Local: "type"}:
			element.Type = attribute.Value
		case xml.Name{Local: "from"}:
			element.From = attribute.Value
		}
	}
	var text strings.Builder
	for {
		token, err := decoder.Token()
		if err != nil {
			return Element{}, err
		}
		switch token := token.(type) {
		case xml.CharData:
			text.Write(token)
		case xml.StartElement:
			child, err := parseContent(decoder, token)
			if err != nil {
				return Element{}, err
			}
			element.Children = append(element.Children, child)
		case xml.EndElement:
			element.Text = text.String()
			return element, nil
		}
	}
}

// escape makes text safe in an attribute and in an element.
func escape(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // A Builder takes every write.
	return escaped.String()
}
