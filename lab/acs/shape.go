package acs

import (
	"bytes"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// In a storm, Informs differ only in a few fields, and parsing XML is most of
// the ACS's work. A shape is an Inform that was parsed once, with holes for those
// fields; another that has the same bytes around the holes needs no parsing.

const (
	maxShapes     = 32
	maxShapeBytes = 16 << 10
	// learnEvery bounds what a fleet with nothing in common pays for learning.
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

type hole struct {
	field      field
	start, end int
}

type shape struct {
	text     []byte
	holes    []hole // in the order of text
	envelope soap.Envelope
}

type shapes struct {
	known   [maxShapes]atomic.Pointer[shape]
	misses  atomic.Uint32
	learned atomic.Uint32
}

// decode is soap.Decode, except that an Inform's CurrentTime may be another's.
func (s *shapes) decode(body []byte) (soap.Envelope, error) {
	for i := range s.known {
		if known := s.known[i].Load(); known != nil {
			if values, ok := known.match(body); ok {
				return known.fill(values), nil
			}
		}
	}
	envelope, err := soap.Decode(body, soap.ACSLimits())
	if miss := s.misses.Add(1); err == nil && (miss <= learnEvery || miss%learnEvery == 0) {
		if learned := learn(body, envelope); learned != nil {
			s.known[(s.learned.Add(1)-1)%maxShapes].Store(learned)
		}
	}
	return envelope, err
}

// isPlain reports whether text is not empty and means itself in XML.
func isPlain(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(c rune) bool {
		return c <= ' ' || c > '~' || c == '<' || c == '>' || c == '&' || c == '"' || c == '\''
	})
}

func (s *shape) match(body []byte) (values [fieldCount]string, ok bool) {
	from := 0
	for _, h := range s.holes {
		body, ok = bytes.CutPrefix(body, s.text[from:h.start])
		length := bytes.IndexByte(body, '<')
		if !ok || length < 0 {
			return values, false
		}
		values[h.field], body, from = string(body[:length]), body[length:], h.end
		if !isPlain(values[h.field]) {
			return values, false
		}
	}
	return values, bytes.Equal(body, s.text[from:])
}

// fieldsOf points at the fields of an Inform that may have holes. One that it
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

func (s *shape) fill(values [fieldCount]string) soap.Envelope {
	envelope, inform := s.envelope, *s.envelope.Body.(*soap.Inform)
	envelope.Body, inform.ParameterList = &inform, slices.Clone(inform.ParameterList)
	for f, target := range fieldsOf(&envelope) {
		if values[f] != "" {
			*target = values[f]
		}
	}
	return envelope
}
