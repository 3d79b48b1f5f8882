package cwmpclient

import (
	"bytes"
	"crypto/rand"
	"io"
	"net/http"
	"testing"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

func TestCompressedPayloadsHaveTheirSizeAndCanBeSentAgain(t *testing.T) {
	for _, coding := range []Compression{GZIP, Deflate} {
		c := newCompressor(coding)
		for count, held := range map[int]bool{1: true, 30_000: false} {
			list := make([]soap.ParameterValue, count)
			for i := range list {
				list[i] = soap.ParameterValue{Name: "Device.A", Value: rand.Text()}
			}
			envelope := soap.Envelope{Version: soap.V12, Body: &soap.GetParameterValuesResponse{ParameterList: list}}
			body := c.compress(newPayload(envelope))
			abandoned := body.open()
			if _, err := abandoned.Read(make([]byte, 1)); err != nil || abandoned.Close() != nil {
				t.Fatal(err)
			}
			sent, err := io.ReadAll(body.open())
			if err != nil || int64(len(sent)) != body.size || (body.whole != nil) != held {
				t.Fatalf("%s, %d values: sent %d of %d bytes, and held %d: %v", c.contentEncoding, count, len(sent), body.size, len(body.whole), err)
			}
			message := &http.Response{Header: http.Header{"Content-Encoding": {c.contentEncoding}}, Body: io.NopCloser(bytes.NewReader(sent))}
			if plain, err := readBody(message, 1<<30); err != nil || !bytes.Equal(plain, soap.Encode(envelope)) {
				t.Errorf("%s, %d values: the envelope did not come back: %v", c.contentEncoding, count, err)
			}
		}
	}
}
