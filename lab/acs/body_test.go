package acs

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"io"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

func compressed(encoding string, plain []byte) []byte {
	var packed bytes.Buffer
	var writer io.WriteCloser = zlib.NewWriter(&packed)
	if encoding == "gzip" {
		writer = gzip.NewWriter(&packed)
	}
	_, _ = writer.Write(plain) // A Buffer cannot fail.
	writer.Close()
	return packed.Bytes()
}

func TestCompressedRequests(t *testing.T) {
	inform := soap.Encode(soap.Envelope{Version: soap.V14, Body: informOf("A", "box")})
	synctest.Test(t, func(t *testing.T) {
		b := start(t, nil)
		for i, c := range []struct {
			encoding string
			body     []byte
			want     int
		}{
			{"GZIP", compressed("gzip", inform), http.StatusOK},
			{"deflate", compressed("deflate", inform), http.StatusOK},
			{"gzip", compressed("gzip", inform)[:100], http.StatusBadRequest},
			{"gzip", inform, http.StatusBadRequest},
			{"gzip", compressed("gzip", make([]byte, maxInformBytes+1)), http.StatusRequestEntityTooLarge},
			{"br", inform, http.StatusUnsupportedMediaType},
		} {
			if got := b.request(http.MethodPost, "http://acs/", http.Header{"Content-Encoding": {c.encoding}}, c.body); got.status != c.want {
				t.Errorf("case %d: %d %s", i, got.status, got.raw)
			}
		}
		time.Sleep(time.Second) // net/http lingers on a connection with an unread body
	})
}
