package acs

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"net/http"
	"strings"
)

var errUnknownEncoding = errors.New("Content-Encoding must be gzip or deflate")

// readBody returns a request's envelope. limit holds both as it is sent and once it is decompressed (TR-069 3.4.7).
func readBody(w http.ResponseWriter, r *http.Request, limit int) ([]byte, error) {
	encoding := strings.ToLower(r.Header.Get("Content-Encoding"))
	if r.ContentLength == 0 || encoding == "" && r.ContentLength > 0 && r.ContentLength <= 16<<10 {
		body := make([]byte, r.ContentLength)
		_, err := io.ReadFull(r.Body, body)
		return bytes.TrimSpace(body), err
	}
	plain, err := decompress(http.MaxBytesReader(w, r.Body, int64(limit)), encoding)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, plain, int64(limit)))
	return bytes.TrimSpace(body), err
}

func decompress(body io.ReadCloser, encoding string) (io.ReadCloser, error) {
	switch encoding {
	case "", "identity":
		return body, nil
	case "gzip":
		return gzip.NewReader(body)
	case "deflate":
		return zlib.NewReader(body)
	}
	return nil, errUnknownEncoding
}
