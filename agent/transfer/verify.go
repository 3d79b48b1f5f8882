package transfer

import (
	"context"
	"errors"
	"io"

	"github.com/stbagent/stbagent/internal/signedfile"
)

// authenticate verifies the fetched file and cuts an appended signature off. The
// state goes on describing the whole file, so after a restart the signature is
// simply the part that is still to be fetched.
func (d *downloader) authenticate(ctx context.Context) error {
	length, err := d.verify(ctx)
	if isUnauthentic(err) && d.resumedUnchecked {
		d.deps.Log.Info("the resumed file fails its signature and is fetched afresh", "command_key", d.job.CommandKey)
		length, err = d.fetchAgainAndVerify(ctx)
	}
	// Servers put this label both on a .gz file and on what they compressed
	// themselves. Only the signature can tell the two apart.
	if isUnauthentic(err) && d.labelledGzip {
		d.deps.Log.Info("the server compressed the file, which is fetched afresh and decompressed", "command_key", d.job.CommandKey)
		d.decompress = true
		length, err = d.fetchAgainAndVerify(ctx)
	}
	if err == nil {
		err = d.job.Checksum.check(d.content(ctx))
	}
	switch {
	case err != nil:
		return err
	case length == 0:
		return d.empty()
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

// verify returns the length of the file without its signature.
func (d *downloader) verify(ctx context.Context) (int64, error) {
	length, err := d.signedLength(ctx)
	d.signed = err == nil
	switch {
	case errors.Is(err, errMismatch):
		return 0, d.rules.mismatch()
	case !errors.Is(err, errNoSignature):
		return length, err
	case d.rules.signing == SignatureOptional:
		return d.have, nil
	}
	unsigned := fail(SignatureRefused, "no signature is appended to the %s, and none lies beside it: %v", d.rules.noun, d.detachedError)
	unsigned.temporary = d.detachedError.temporary
	return 0, unsigned
}

// signedLength tries the signature beside the file, and then one at its end.
func (d *downloader) signedLength(ctx context.Context) (int64, error) {
	if d.detached != nil {
		if err := d.detached.verify(d.content(ctx)); !errors.Is(err, errMismatch) {
			return d.have, err
		}
	}
	text, starts, err := signedfile.FindSignature(d.file, d.have)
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
		return 0, errMismatch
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
	return 0, errNoSignature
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
func (d *downloader) acceptSignature(text []byte) (*signature, error) {
	key, err := loadKey(d.config.PublicKey)
	if err != nil {
		return nil, fail(SignatureRefused, "firmware.public_key: %v", err)
	}
	found, err := parseSignature(text, key)
	if err == nil {
		err = found.checkPurpose(d.job.FileType, d.deps.ProductClass)
	}
	if err == nil && d.job.isFirmware() {
		err = found.checkSecurityVersion(d.config.SecurityVersion)
	}
	if err != nil && !errors.Is(err, errNoSignature) {
		return nil, fail(SignatureRefused, "the signature is refused: %v", err)
	}
	return found, err
}
