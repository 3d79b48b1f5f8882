package cwmpclient

import (
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

func TestLongEnvelopesAreSentWithoutBeingHeld(t *testing.T) {
	member := []soap.ParameterValue{{Name: "Device.A", Value: strings.Repeat("é&", 500), Type: "string"}}
	for count, held := range map[int]bool{0: true, 100: true, 700: false} {
		envelope := soap.Envelope{Version: soap.V12, Body: &soap.GetParameterValuesResponse{ParameterList: slices.Repeat(member, count)}}
		want, body := soap.Encode(envelope), newPayload(envelope)
		if body.size != int64(len(want)) || (body.whole != nil) != held {
			t.Errorf("%d values: %d bytes of which %d are held, want %d", count, body.size, len(body.whole), len(want))
		}
		// A POST that breaks off is sent again from its start after a challenge.
		abandoned := body.open()
		if _, err := abandoned.Read(make([]byte, 1)); err != nil || abandoned.Close() != nil {
			t.Fatal(err)
		}
		if err := iotest.TestReader(body.open(), want); err != nil {
			t.Errorf("%d values: %.200s", count, err)
		}
	}
}
