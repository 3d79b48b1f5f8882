package acs

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

func encodeInform(id, serial, host string, codes ...string) []byte {
	inform := informOf(serial, host, codes...)
	inform.CurrentTime = time.Unix(int64(len(serial)), 0)
	return soap.Encode(soap.Envelope{Version: soap.V12, ID: id, Body: inform})
}

func TestOnlyTheFirstOfLikeInformsIsParsed(t *testing.T) {
	var known templates
	for _, body := range [][]byte{
		encodeInform("1", "A", "10.0.0.1", "1 BOOT"),
		encodeInform("22", "BB", "10.0.0.22", "1 BOOT"),
		encodeInform("1", "A", "10.0.0.1", "2 PERIODIC"),
		encodeInform("3", "CCC", "[2001:db8::1]", "2 PERIODIC"),
		encodeInform("4", "D", "10.0.0.4", "1 BOOT"),
	} {
		got, err := known.decode(body)
		if want, _ := soap.Decode(body, soap.ACSLimits()); err != nil || !equalExceptTime(got, want) {
			t.Errorf("got %+v, %v for %s", got.Body, err, body)
		}
	}
	if parsed := known.misses.Load(); parsed != 2 {
		t.Errorf("%d were parsed, not one for each event", parsed)
	}
}

// FuzzTemplatesAgreeWithTheParser teaches one body and then decodes another.
func FuzzTemplatesAgreeWithTheParser(f *testing.F) {
	usual := encodeInform("1", "A", "box", "1 BOOT")
	f.Add(usual, encodeInform("2", "a&b<", "other", "1 BOOT"))
	f.Add(encodeInform("1", "1", "box"), encodeInform("2", "1", "box"))
	// The serial's text comes first as the product class, and in a comment.
	f.Add(encodeInform("1", "Box", "box"), bytes.Replace(encodeInform("1", "Box", "box"), []byte(">Box<"), []byte(">Stick<"), 1))
	f.Add(bytes.Replace(usual, []byte("<OUI>"), []byte("<!-- >A< --><OUI>"), 1), bytes.Replace(usual, []byte("<OUI>"), []byte("<!-- >B< --><OUI>"), 1))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		var known templates
		_, _ = known.decode(first)
		got, gotErr := known.decode(second)
		want, err := soap.Decode(second, soap.ACSLimits())
		if errors.As(err, new(*soap.ArgumentError)) {
			return // a template does not check the time, which the ACS does not use
		}
		if (gotErr == nil) != (err == nil) || err == nil && !equalExceptTime(got, want) {
			t.Errorf("got %+v, %v\nwant %+v, %v", got.Body, gotErr, want.Body, err)
		}
	})
}
