package acs

import (
	"bytes"
	"reflect"
	"slices"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// learn returns the shape of an Inform, or nil. It guesses where the fields are,
// then has the parser confirm that other text in each hole changes that field alone.
func learn(body []byte, envelope soap.Envelope) *shape {
	if _, isInform := envelope.Body.(*soap.Inform); !isInform || len(body) > maxShapeBytes {
		return nil
	}
	s := &shape{text: body, envelope: envelope}
	guess := func(f field, before, content string) {
		if at := bytes.Index(body, []byte(before+content)); at >= 0 {
			start := at + len(before)
			s.holes = append(s.holes, hole{f, start, start + max(0, bytes.IndexByte(body[start:], '<'))})
		}
	}
	for f, value := range fieldsOf(&envelope) {
		if isPlain(*value) {
			guess(field(f), ">", *value+"<")
		}
	}
	guess(fieldCurrentTime, "<CurrentTime>", "")
	slices.SortFunc(s.holes, func(a, b hole) int { return a.start - b.start })

	probes := [fieldCount]string{"probe-id", "probe-serial", "probe-url", "1999-12-31T23:59:58Z"}
	var probed []byte
	var values [fieldCount]string
	from := 0
	for _, h := range s.holes {
		if h.start < from || string(body[h.start:h.end]) == probes[h.field] {
			return nil
		}
		probed = append(append(probed, body[from:h.start]...), probes[h.field]...)
		values[h.field], from = probes[h.field], h.end
	}
	got, err := soap.Decode(append(probed, body[from:]...), soap.ACSLimits())
	if err != nil || !equalButForTime(got, s.fill(values)) {
		return nil
	}
	return s
}

// equalButForTime clears the CurrentTime of both.
func equalButForTime(a, b soap.Envelope) bool {
	for _, envelope := range []soap.Envelope{a, b} {
		if inform, ok := envelope.Body.(*soap.Inform); ok {
			inform.CurrentTime = time.Time{}
		}
	}
	return reflect.DeepEqual(a, b)
}
