package acs

import (
	"bytes"
	"reflect"
	"slices"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// learn returns the template of an Inform, or nil. It guesses where the fields are,
// then has the parser confirm that other text in each placeholder changes that field alone.
func learn(body []byte, envelope soap.Envelope) *template {
	if _, isInform := envelope.Body.(*soap.Inform); !isInform || len(body) > maxTemplateBytes {
		return nil
	}
	t := &template{text: body, envelope: envelope}
	guess := func(f field, before, content string) {
		if at := bytes.Index(body, []byte(before+content)); at >= 0 {
			start := at + len(before)
			t.placeholders = append(t.placeholders, placeholder{f, start, start + max(0, bytes.IndexByte(body[start:], '<'))})
		}
	}
	for f, value := range fieldsOf(&envelope) {
		if isPlain(*value) {
			guess(field(f), ">", *value+"<")
		}
	}
	guess(fieldCurrentTime, "<CurrentTime>", "")
	slices.SortFunc(t.placeholders, func(a, b placeholder) int { return a.start - b.start })

	probes := [fieldCount]string{"probe-id", "probe-serial", "probe-url", "1999-12-31T23:59:58Z"}
	var probed []byte
	var values [fieldCount]string
	from := 0
	for _, p := range t.placeholders {
		if p.start < from || string(body[p.start:p.end]) == probes[p.field] {
			return nil
		}
		probed = append(append(probed, body[from:p.start]...), probes[p.field]...)
		values[p.field] = probes[p.field]
		from = p.end
	}
	got, err := soap.Decode(append(probed, body[from:]...), soap.ACSLimits())
	if err != nil || !equalExceptTime(got, t.fill(values)) {
		return nil
	}
	return t
}

// equalExceptTime compares two envelopes. It clears the CurrentTime of both.
func equalExceptTime(a, b soap.Envelope) bool {
	for _, envelope := range []soap.Envelope{a, b} {
		if inform, ok := envelope.Body.(*soap.Inform); ok {
			inform.CurrentTime = time.Time{}
		}
	}
	return reflect.DeepEqual(a, b)
}
