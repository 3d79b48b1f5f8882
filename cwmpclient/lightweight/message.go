// Package lightweight writes UDP lightweight notifications (TR-069 M.2.3).
package lightweight

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha1"
	"encoding/xml"
	"fmt"
	"strconv"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

const (
	// unfragmented is the UDP payload that every IPv6 path carries in one packet.
	unfragmented = 1232
	// largest is the UDP payload that IPv4 can carry at all.
	largest = 65_507
)

// Envelope is all of a notification but its parameters.
type Envelope struct {
	// Host is the target as HOST:PORT.
	Host string
	// Timestamp is in seconds since the Unix epoch.
	Timestamp int64
	// Password is the key of the signature.
	Username, Password string
	Device             soap.DeviceID
}

// Datagrams spreads params over as many whole messages as keep each from being
// fragmented. A long value goes alone. tooLong names those that fit in no datagram.
func (e *Envelope) Datagrams(params []soap.ParameterValue) (datagrams [][]byte, tooLong []string) {
	const lengthDigits = 2 // Parameters can make Content-Length this much longer.
	overhead := len(e.message(nil)) + lengthDigits
	var elements []byte
	for _, p := range params {
		element := paramElement(p)
		if overhead+len(element) > largest {
			tooLong = append(tooLong, p.Name)
			continue
		}
		if len(elements) > 0 && overhead+len(elements)+len(element) > unfragmented {
			datagrams = append(datagrams, e.message(elements))
			elements = nil
		}
		elements = append(elements, element...)
	}
	if len(elements) > 0 {
		datagrams = append(datagrams, e.message(elements))
	}
	return datagrams, tooLong
}

func (e *Envelope) message(paramElements []byte) []byte {
	var body bytes.Buffer
	body.WriteString(`<?xml version="1.0" encoding="UTF-8"?>` + "\n" +
		`<Notification xmlns="urn:broadband-forum-org:cwmp:lwnotif-1-0"` +
		` xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">`)
	writeElement(&body, "TS", "", strconv.FormatInt(e.Timestamp, 10))
	writeElement(&body, "UN", "", e.Username)
	writeElement(&body, "CN", "", rand.Text())
	writeElement(&body, "OUI", "", e.Device.OUI)
	writeElement(&body, "ProductClass", "", e.Device.ProductClass)
	writeElement(&body, "SerialNumber", "", e.Device.SerialNumber)
	body.Write(paramElements)
	body.WriteString("</Notification>")

	signature := hmac.New(sha1.New, []byte(e.Password))
	signature.Write(body.Bytes())
	return fmt.Appendf(nil, "POST / HTTP/1.1\r\nHost: %s\r\nContent-Type: text/xml; charset=utf-8\r\nContent-Length: %d\r\nSignature: %X\r\n\r\n%s",
		e.Host, body.Len(), signature.Sum(nil), body.Bytes())
}

func paramElement(p soap.ParameterValue) []byte {
	schemaType := cmp.Or(p.Type, "string")
	if schemaType == "base64" {
		schemaType = "base64Binary" // SOAP's name for it is not in XML Schema.
	}
	var element bytes.Buffer
	element.WriteString("<Param>")
	writeElement(&element, "Name", "", p.Name)
	writeElement(&element, "Value", ` xsi:type="xs:`+schemaType+`"`, p.Value)
	element.WriteString("</Param>")
	return element.Bytes()
}

func writeElement(out *bytes.Buffer, name, attributes, text string) {
	out.WriteString("<" + name + attributes + ">")
	_ = xml.EscapeText(out, []byte(text)) // A Buffer cannot fail.
	out.WriteString("</" + name + ">")
}
