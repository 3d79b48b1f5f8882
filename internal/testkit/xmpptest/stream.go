package xmpptest

import (
	"encoding/xml"
	"io"
	"net"
)

// Stanza is a child of a stream.
type Stanza struct {
	XMLName  xml.Name
	Type     string `xml:"type,attr"`
	ID       string `xml:"id,attr"`
	To       string `xml:"to,attr"`
	Resource string `xml:"bind>resource"`
	Inner    string `xml:",innerxml"`

	afterSpace bool
}

// stream is either end of a connection.
type stream struct {
	conn    net.Conn
	decoder *xml.Decoder
}

// Send reports false if the other end has gone.
func (s *stream) Send(text string) bool {
	_, err := io.WriteString(s.conn, text)
	return err == nil
}

// readHeader returns the stream's addressee.
func (s *stream) readHeader() (to string) {
	for {
		token, err := s.decoder.Token()
		start, isStart := token.(xml.StartElement)
		for _, attribute := range start.Attr {
			if attribute.Name.Local == "to" {
				to = attribute.Value
			}
		}
		if isStart || err != nil {
			return to
		}
	}
}

// next returns the zero Stanza when the stream ends.
func (s *stream) next() (stanza Stanza) {
	for {
		token, err := s.decoder.Token()
		switch token := token.(type) {
		case xml.CharData:
			stanza.afterSpace = string(token) == " "
			continue
		case xml.StartElement:
			err = s.decoder.DecodeElement(&stanza, &token)
		}
		if err != nil {
			return Stanza{}
		}
		return stanza
	}
}
