package transfer

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"

	"github.com/stbagent/stbagent/internal/httpclient"
	"github.com/stbagent/stbagent/internal/signedfile"
)

// findDetached asks for the signature beside the image. Any answer but a signature
// is no error, since the image may carry its own.
func (d *downloader) findDetached(ctx context.Context) error {
	d.detached = nil
	text, err := d.fetchDetached(ctx)
	if err != nil {
		d.detachedError = asError(err, SignatureRefused)
		if d.detachedError.temporary && d.Version.Signature != "" {
			return err // The bytes on disk can be resumed only with the same signature.
		}
		return nil
	}
	d.detached, err = d.acceptSignature(text)
	if errors.Is(err, errNoSignature) {
		d.detachedError = fail(SignatureRefused, "the server sent an invalid signature (%s)", d.config.SignatureSuffix)
		return nil
	}
	return err
}

func (d *downloader) fetchDetached(ctx context.Context) ([]byte, error) {
	address, err := httpclient.ParseURL(d.job.Remote.URL)
	if err != nil {
		return nil, err
	}
	address.RawPath = address.EscapedPath() + url.PathEscape(d.config.SignatureSuffix)
	address.Path += d.config.SignatureSuffix
	beside := d.job.Remote
	beside.URL = address.String()

	response, err := d.get(ctx, beside, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, statusError(response, SignatureRefused, "the signature ("+d.config.SignatureSuffix+")")
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, signedfile.MaxSignature))
	if err != nil {
		return nil, brokenOff(err)
	}
	// The label alone proves nothing: a server may put it on every name with .gz in it.
	if compressed, err := gzip.NewReader(bytes.NewReader(text)); err == nil && isGzip(response) {
		text, _ = io.ReadAll(io.LimitReader(compressed, signedfile.MaxSignature)) // What is damaged will not parse.
	}
	return text, nil
}
