package cwmpclient

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/retryafter"
)

const maxErrorBody = 64 << 10

// response is an HTTP response that has been read. Unless the status is 2xx, the
// body may be incomplete.
type response struct {
	status int
	header http.Header
	body   []byte
}

func bodyLimit(status int) int {
	if status < http.StatusMultipleChoices {
		return soap.CPELimits().Bytes
	}
	return maxErrorBody
}

// readBody applies limit both before and after decompression.
func readBody(head *http.Response, limit int) ([]byte, error) {
	if head.Body == http.NoBody {
		return nil, nil
	}
	if head.ContentLength > int64(limit) {
		return nil, tooLarge(limit)
	}
	body, err := readAtMost(head.Body, limit)
	if err != nil || len(body) == 0 {
		return body, err
	}
	var plain io.Reader
	switch encoding := strings.ToLower(head.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
		return body, nil
	case "gzip", "x-gzip":
		plain, err = gzip.NewReader(bytes.NewReader(body))
	case "deflate":
		plain, err = zlib.NewReader(bytes.NewReader(body))
	default:
		err = fmt.Errorf("unsupported Content-Encoding %q", encoding)
	}
	if err != nil {
		return nil, err
	}
	return readAtMost(plain, limit)
}

func readAtMost(source io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(source, int64(limit)+1))
	if len(data) > limit {
		err = tooLarge(limit)
	}
	return data, err
}

// refusal explains a status that ends the session. sender is who may have sent it.
func (r *response) refusal(sender string, secrets *secrets) *Error {
	text := r.statusLine()
	envelope, cause := soap.Decode(r.body, soap.CPELimits())
	fault, isFault := envelope.Body.(*soap.Fault)
	bareFault, isBareFault := errors.AsType[*soap.BareFault](cause)
	switch {
	case isFault:
		text += ": " + strconv.Quote(secrets.cleanFault(fault).Error())
	case isBareFault:
		text += ": " + secrets.explainBareFault(bareFault)
	case len(r.body) > 0:
		text += ": " + strconv.Quote(secrets.excerpt(string(r.body)))
	}
	err := failure(KindHTTP, "%s answered %s", sender, text)
	switch r.status {
	case http.StatusServiceUnavailable, http.StatusTooManyRequests:
		err.Kind = KindOverloaded
		err.retryAfter = retryafter.Parse(r.header)
	case http.StatusBadRequest: // GenieACS's complaints about a session have nothing to do with the version
		err.suggestsOldACS = !bytes.Contains(r.body, []byte(" session"))
	case http.StatusInternalServerError:
		err.suggestsOldACS = isFault || isBareFault
	}
	return err
}

func (r *response) statusLine() string {
	return strings.TrimSpace("HTTP " + strconv.Itoa(r.status) + " " + http.StatusText(r.status))
}
