package transfer

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/httpclient"
)

// authenticate verifies the fetched file and cuts an appended signature off. The
// state goes on describing the whole file, so after a restart the signature is
// simply the part that is still to be fetched.
func (f *fetcher) authenticate(ctx context.Context) error {
	length, err := f.verify(ctx)
	if isUnauthentic(err) && f.resumedBlindly {
		f.deps.Log.Info("the resumed image fails its signature and is fetched afresh", "command_key", f.job.CommandKey)
		length, err = f.fetchAgainAndVerify(ctx)
	}
	// Servers put this label both on a .gz file and on what they compressed
	// themselves. Only the signature can tell the two apart.
	if isUnauthentic(err) && f.labelledGzip {
		f.deps.Log.Info("the server compressed the image, which is fetched afresh and decompressed", "command_key", f.job.CommandKey)
		f.decompress = true
		length, err = f.fetchAgainAndVerify(ctx)
	}
	switch {
	case err != nil:
		return err
	case length == 0:
		return emptyImage()
	case length == f.have:
		return nil
	}
	if err := f.truncate(length); err != nil {
		return err
	}
	return f.file.Sync()
}

func isUnauthentic(err error) bool {
	return asFailure(err, soap.DownloadFailure).Code == soap.FileAuthenticationFailure
}

func (f *fetcher) fetchAgainAndVerify(ctx context.Context) (int64, error) {
	if err := f.begin(edition{}); err != nil {
		return 0, err
	}
	if err := f.fetchAll(ctx, true); err != nil {
		return 0, err
	}
	return f.verify(ctx)
}

// verify returns the length of the signed image within the file.
func (f *fetcher) verify(ctx context.Context) (int64, error) {
	if f.beside != nil {
		if err := f.beside.verify(f.content(ctx)); !isUnauthentic(err) {
			return f.have, err
		}
	}
	text, starts, err := findAppended(f.file, f.have)
	if err != nil {
		return 0, err
	}
	appended, err := f.acceptSignature(text)
	switch {
	case err == nil:
		return appended.signedLength(f.content(ctx), starts)
	case !errors.Is(err, errNoSignature):
		return 0, err
	case f.beside != nil:
		return 0, mismatch()
	}
	if f.noneBeside.passing {
		// The server has sent the image since, so it may have recovered.
		if err := f.lookBeside(ctx); err != nil {
			return 0, err
		}
		if f.beside != nil {
			return f.have, f.beside.verify(f.content(ctx))
		}
	}
	unsigned := fail(soap.FileAuthenticationFailure, "no signature is appended to the image, and none lies beside it: %v", f.noneBeside)
	unsigned.passing = f.noneBeside.passing
	return 0, unsigned
}

func (f *fetcher) content(ctx context.Context) io.Reader {
	return cancellable{ctx, io.NewSectionReader(f.file, 0, f.have)}
}

type cancellable struct {
	ctx    context.Context
	source io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.source.Read(p)
}

// acceptSignature returns errNoSignature for text that is none, and a failure for
// a signature that this box must not take.
func (m *Manager) acceptSignature(text []byte) (*signature, error) {
	key, err := loadKey(m.config.PublicKey)
	if err != nil {
		return nil, fail(soap.FileAuthenticationFailure, "firmware.public_key: %v", err)
	}
	found, err := parseSignature(text, key, m.deps.ProductClass)
	if err == nil {
		err = found.checkSecurityVersion(m.config.SecurityVersion)
	}
	if err != nil && !errors.Is(err, errNoSignature) {
		return nil, fail(soap.FileAuthenticationFailure, "the signature is refused: %v", err)
	}
	return found, err
}

// lookBeside asks for the signature beside the image. Any answer but a signature
// is no error, since the image may carry its own.
func (f *fetcher) lookBeside(ctx context.Context) error {
	f.beside = nil
	text, err := f.fetchBeside(ctx)
	if err != nil {
		f.noneBeside = asFailure(err, soap.FileAuthenticationFailure)
		if f.noneBeside.passing && f.Edition.Signature != "" {
			return err // There was one, and the bytes on disk depend on it.
		}
		return nil
	}
	f.beside, err = f.acceptSignature(text)
	if errors.Is(err, errNoSignature) {
		f.noneBeside = fail(soap.FileAuthenticationFailure, "the server sent an invalid signature (%s)", f.config.SignatureSuffix)
		return nil
	}
	return err
}

func (f *fetcher) fetchBeside(ctx context.Context) ([]byte, error) {
	address, err := httpclient.ParseURL(f.job.Remote.URL)
	if err != nil {
		return nil, err
	}
	address.RawPath = address.EscapedPath() + url.PathEscape(f.config.SignatureSuffix)
	address.Path += f.config.SignatureSuffix
	beside := f.job.Remote
	beside.URL = address.String()

	response, err := f.get(ctx, beside, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, refusal(response, soap.FileAuthenticationFailure, "the signature ("+f.config.SignatureSuffix+")")
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, maxSignature))
	if err != nil {
		return nil, brokenOff(err)
	}
	// The label alone proves nothing: a server may put it on every name with .gz in it.
	if compressed, err := gzip.NewReader(bytes.NewReader(text)); err == nil && isGzip(response) {
		text, _ = io.ReadAll(io.LimitReader(compressed, maxSignature)) // What is damaged will not parse.
	}
	return text, nil
}
