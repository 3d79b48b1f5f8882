package transfer

import (
	"context"
	"errors"
	"io"
)

// authenticate verifies the fetched file and cuts an appended signature off. The
// state goes on describing the whole file, so after a restart the signature is
// simply the part that is still to be fetched.
func (d *downloader) authenticate(ctx context.Context) error {
	length, err := d.verify(ctx)
	if isUnauthentic(err) && d.resumedUnchecked {
		d.deps.Log.Info("the resumed image fails its signature and is fetched afresh", "command_key", d.job.CommandKey)
		length, err = d.fetchAgainAndVerify(ctx)
	}
	// Servers put this label both on a .gz file and on what they compressed
	// themselves. Only the signature can tell the two apart.
	if isUnauthentic(err) && d.labelledGzip {
		d.deps.Log.Info("the server compressed the image, which is fetched afresh and decompressed", "command_key", d.job.CommandKey)
		d.decompress = true
		length, err = d.fetchAgainAndVerify(ctx)
	}
	switch {
	case err != nil:
		return err
	case length == 0:
		return emptyImage()
	case length == d.have:
		return nil
	}
	if err := d.truncate(length); err != nil {
		return err
	}
	return d.file.Sync()
}

func isUnauthentic(err error) bool {
	return asError(err, DownloadFailed).Cause == SignatureRefused
}

func (d *downloader) fetchAgainAndVerify(ctx context.Context) (int64, error) {
	if err := d.begin(fileVersion{}); err != nil {
		return 0, err
	}
	if err := d.fetchAll(ctx, true); err != nil {
		return 0, err
	}
	return d.verify(ctx)
}

// verify returns the length of the signed image within the file.
func (d *downloader) verify(ctx context.Context) (int64, error) {
	if d.detached != nil {
		if err := d.detached.verify(d.content(ctx)); !isUnauthentic(err) {
			return d.have, err
		}
	}
	text, starts, err := findAppended(d.file, d.have)
	if err != nil {
		return 0, err
	}
	appended, err := d.acceptSignature(text)
	switch {
	case err == nil:
		return appended.signedLength(d.content(ctx), starts)
	case !errors.Is(err, errNoSignature):
		return 0, err
	case d.detached != nil:
		return 0, mismatch()
	}
	if d.detachedError.temporary {
		// The server has sent the image since, so it may have recovered.
		if err := d.findDetached(ctx); err != nil {
			return 0, err
		}
		if d.detached != nil {
			return d.have, d.detached.verify(d.content(ctx))
		}
	}
	unsigned := fail(SignatureRefused, "no signature is appended to the image, and none lies beside it: %v", d.detachedError)
	unsigned.temporary = d.detachedError.temporary
	return 0, unsigned
}

func (d *downloader) content(ctx context.Context) io.Reader {
	return cancellable{ctx, io.NewSectionReader(d.file, 0, d.have)}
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
func (s *Service) acceptSignature(text []byte) (*signature, error) {
	key, err := loadKey(s.config.PublicKey)
	if err != nil {
		return nil, fail(SignatureRefused, "firmware.public_key: %v", err)
	}
	found, err := parseSignature(text, key, s.deps.ProductClass)
	if err == nil {
		err = found.checkSecurityVersion(s.config.SecurityVersion)
	}
	if err != nil && !errors.Is(err, errNoSignature) {
		return nil, fail(SignatureRefused, "the signature is refused: %v", err)
	}
	return found, err
}
