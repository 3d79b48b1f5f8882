package acs

import (
	"bytes"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// In a storm, Informs differ only in a few fields, and parsing XML is most of
// the ACS's work. A template is an Inform that was parsed once, with placeholders for those
// fields; another that has the same bytes around the placeholders needs no parsing.

const (
	maxTemplates     = 32
	maxTemplateBytes = 16 << 10
	// learnEvery limits the time spent on making templates when the Informs have nothing in common.
	learnEvery = 64
)

type field uint8

const (
	fieldID field = iota
	fieldSerial
	fieldRequestURL
	fieldCurrentTime // which the ACS does not use
	fieldCount
)

type placeholder struct {
	field      field
	start, end int
}

type template struct {
	text         []byte
	placeholders []placeholder // in the order of text
	envelope     soap.Envelope
}

type templates struct {
	known   [maxTemplates]atomic.Pointer[template]
	misses  atomic.Uint32
	learned atomic.Uint32
}

// decode is soap.Decode, except that an Inform's CurrentTime may be that of its template.
func (t *templates) decode(body []byte) (soap.Envelope, error) {
	for i := range t.known {
		if known := t.known[i].Load(); known != nil {
			if values, ok := known.match(body); ok {
				return known.fill(values), nil
			}
		}
	}
	envelope, err := soap.Decode(body, soap.ACSLimits())
	if miss := t.misses.Add(1); err == nil && (miss <= learnEvery || miss%learnEvery == 0) {
		if learned := learn(body, envelope); learned != nil {
			t.known[(t.learned.Add(1)-1)%maxTemplates].Store(learned)
		}
	}
	return envelope, err
}

// isPlain reports whether text is not empty and needs no escaping in XML.
func isPlain(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(c rune) bool {
		return c <= ' ' || c > '~' || c == '<' || c == '>' || c == '&' || c == '"' || c == '\''
	})
}

func (t *template) match(body []byte) (values [fieldCount]string, ok bool) {
	from := 0
	for _, p := range t.placeholders {
		body, ok = bytes.CutPrefix(body, t.text[from:p.start])
		length := bytes.IndexByte(body, '<')
		if !ok || length < 0 {
			return values, false
		}
		values[p.field] = string(body[:length])
		body = body[length:]
		from = p.end
		if !isPlain(values[p.field]) {
			return values, false
		}
	}
	return values, bytes.Equal(body, t.text[from:])
}

// fieldsOf points at the fields of an Inform that may have placeholders. One that it
// lacks points at an empty string.
func fieldsOf(envelope *soap.Envelope) [fieldCurrentTime]*string {
	inform := envelope.Body.(*soap.Inform)
	fields := [...]*string{fieldID: &envelope.ID, fieldSerial: &inform.DeviceID.SerialNumber, fieldRequestURL: new(string)}
	for i, parameter := range inform.ParameterList {
		if strings.HasSuffix(parameter.Name, requestURLSuffix) {
			fields[fieldRequestURL] = &inform.ParameterList[i].Value
		}
	}
	return fields
}

func (t *template) fill(values [fieldCount]string) soap.Envelope {
	envelope := t.envelope
	inform := *t.envelope.Body.(*soap.Inform)
	envelope.Body = &inform
	inform.ParameterList = slices.Clone(inform.ParameterList)
	for f, target := range fieldsOf(&envelope) {
		if values[f] != "" {
			*target = values[f]
		}
	}
	return envelope
}
