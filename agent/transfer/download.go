package transfer

import (
	"compress/flate"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
)

const (
	// An image is synced this many times, but no more often than minCheckpoint.
	// That bounds both the state writes and what a power cut loses.
	checkpoints   = 32
	minCheckpoint = 4 << 20
)

// partial describes the image on disk.
type partial struct {
	Version fileVersion `json:"edition"`
	// Synced bytes outlast a power cut. In the boot with the id Boot, all do.
	Synced int64  `json:"synced"`
	Boot   string `json:"boot"`
}

// downloader brings one image, or other file, to disk.
type downloader struct {
	*Service
	rules rules
	job   job
	file  *os.File
	partial
	// have is the file's length, and furthest the most that it has been.
	have, furthest int64

	// detached is the signature that lies beside the image. If it is nil, detachedError says why.
	detached      *signature
	detachedError Error

	// signed says that the file has passed its signature.
	signed bool
	// resumedUnchecked says that the file joins parts that may be of different versions.
	resumedUnchecked bool
	// labelledGzip says that a response had Content-Encoding: gzip, and
	// decompress that the label is to be believed.
	labelledGzip, decompress bool
}

// download succeeds only for a file that is whole, on flash, and verified as its
// type demands. No signature is left at its end. authentic is File.Authentic.
func (s *Service) download(ctx context.Context, j job, resumed bool) (authentic bool, err error) {
	rules, err := s.rulesFor(j.FileType, j.Requester)
	if err != nil {
		return false, fail(DownloadFailed, "%v", err) // The configuration has changed since the request.
	}
	if err := os.MkdirAll(s.deps.Dir, 0o700); err != nil {
		return false, err
	}
	file, err := os.OpenFile(s.imagePath(j.ID), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return false, err
	}
	defer file.Close()
	d := &downloader{Service: s, rules: rules, job: j, file: file, partial: j.Partial}
	err = d.run(ctx, resumed)
	return d.signed || j.Remote.isHTTPS(), err
}

func (d *downloader) run(ctx context.Context, resumed bool) error {
	trusted := d.storedBytes(d.job.ID)
	if d.rebootedSince(d.Boot) {
		trusted = min(trusted, d.Synced)
	}
	if err := d.truncate(trusted); err != nil {
		return err
	}
	if trusted < d.job.Partial.Synced {
		// The file is shorter than the state says. Correct that, or new bytes would count as synced.
		if err := d.checkpoint(); err != nil {
			return err
		}
	}
	if err := d.fetchAll(ctx, resumed); err != nil {
		return err
	}
	if d.rules.readsSignature {
		return d.authenticate(ctx)
	}
	return d.job.Checksum.check(d.content(ctx))
}

// fetchAll fetches what is missing, through any breaks.
func (d *downloader) fetchAll(ctx context.Context, underWay bool) error {
	d.furthest = d.have
	err := d.retryAfterBreaks(ctx, d.job, underWay, func(ctx context.Context) (bool, error) {
		before := d.furthest
		err := d.fetch(ctx)
		if d.have > d.Synced {
			if unsaved := d.checkpoint(); unsaved != nil {
				err = unsaved
			}
		}
		return d.furthest > before, err
	})
	if err == nil && d.have == 0 {
		return d.empty()
	}
	return err
}

func (d *downloader) empty() Error { return fail(FileCorrupted, "the %s is empty", d.rules.noun) }

// fetch asks once for whatever is missing.
func (d *downloader) fetch(ctx context.Context) error {
	if d.rules.readsSignature {
		if err := d.findDetached(ctx); err != nil {
			return err
		}
	}
	var signed string
	if d.detached != nil {
		signed = d.detached.id
	}
	header := http.Header{}
	var offset int64
	if d.mayResume(signed) {
		// The last byte is asked for again, so that the range is never empty and
		// even a whole image is compared with the server's.
		offset = d.have - 1
		header.Set("Range", "bytes="+strconv.FormatInt(offset, 10)+"-")
		if condition := d.Version.ifRange(); condition != "" {
			header.Set("If-Range", condition)
		}
	}
	response, err := d.get(ctx, d.job.Remote, header)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	offered := fileVersion{
		Size: response.ContentLength, Signature: signed,
		ETag: validator(response, "ETag"), Modified: validator(response, "Last-Modified"),
	}
	compressed := isGzip(response)
	if compressed && d.decompress {
		offered = fileVersion{Size: unknownSize} // The headers describe the compressed form.
	}

	switch status := response.StatusCode; {
	case status == http.StatusOK:
		offset = 0
		if err := d.begin(offered); err != nil {
			return err
		}
	case offset > 0 && (status == http.StatusPartialContent || status == http.StatusRequestedRangeNotSatisfiable):
		first, size, ok := parseContentRange(response.Header.Get("Content-Range"))
		// Not every server honours If-Range, so the answer is compared as well.
		offered.Size = size
		if !ok || first != offset || !d.Version.matches(offered) {
			d.deps.Log.Info("the file has changed on the server and is fetched afresh", "command_key", d.job.CommandKey)
			_ = response.Body.Close()
			if err := d.begin(fileVersion{}); err != nil {
				return err
			}
			return d.fetch(ctx)
		}
		d.Version.Size = size
		d.resumedUnchecked = d.resumedUnchecked || !d.Version.recognisable()
	default:
		return statusError(response, FileNotAccessible, "the "+d.rules.noun)
	}
	d.labelledGzip = d.labelledGzip || compressed
	var body io.Reader = response.Body
	if compressed && d.decompress {
		body, err = gzip.NewReader(body)
		if err != nil {
			return d.bodyError(err)
		}
	}
	if err := d.store(body, offset); err != nil {
		return err
	}
	return d.checkWhole(response)
}

// mayResume says whether the bytes on disk are worth keeping. signed is the id
// of the signature beside the image, if there is one.
func (d *downloader) mayResume(signed string) bool {
	switch {
	case d.have <= 1, d.decompress:
		return false
	case d.rules.signing == SignatureOptional:
		return false // The file may be trusted for its connection, so all of it must come through that.
	case d.Version.Signature != "":
		return d.Version.Signature == signed
	}
	// If the parts do not belong together, the signature check will fail.
	return d.Version.recognisable() || d.rules.signing == SignatureRequired
}

// isGzip reads Content-Encoding (RFC 9110 8.4.1.3).
func isGzip(response *http.Response) bool {
	coding := strings.ToLower(response.Header.Get("Content-Encoding"))
	return coding == "gzip" || coding == "x-gzip"
}

// bodyError explains a body that ended with an error. Only a file that has
// failed its signature as it came is ever decompressed.
func (d *downloader) bodyError(err error) Error {
	var corrupt flate.CorruptInputError
	if errors.Is(err, gzip.ErrHeader) || errors.Is(err, gzip.ErrChecksum) || errors.As(err, &corrupt) {
		return d.rules.mismatch()
	}
	return brokenOff(err)
}

// begin discards the bytes of another version.
func (d *downloader) begin(offered fileVersion) error {
	if err := d.truncate(0); err != nil {
		return err
	}
	d.Version = offered
	return d.checkpoint()
}

func (d *downloader) truncate(length int64) error {
	d.have = length
	d.Synced = min(d.Synced, length)
	return d.file.Truncate(length)
}

func (d *downloader) store(body io.Reader, offset int64) error {
	if err := d.checkRoom(d.rules, d.Version.Size, d.have); err != nil {
		return err
	}
	if d.Version.Size != unknownSize {
		body = io.LimitReader(body, d.Version.Size-offset)
	}
	buffer := make([]byte, 64<<10)
	shown := -1
	for {
		n, readErr := body.Read(buffer)
		// Other programs may be filling the partition too.
		if err := d.checkRoom(d.rules, offset+int64(n), d.have); err != nil {
			return err
		}
		if _, err := d.file.WriteAt(buffer[:n], offset); err != nil {
			return err
		}
		offset += int64(n)
		d.have = max(d.have, offset)
		d.furthest = max(d.furthest, d.have)
		if done := percent(d.have, d.Version.Size, d.job.FileSize); done != shown {
			shown = done
			d.deps.Progressed()
		}
		switch {
		case errors.Is(readErr, io.EOF):
			return nil
		case readErr != nil:
			return d.bodyError(readErr)
		case d.have-d.Synced >= max(minCheckpoint, max(d.Version.Size, d.have)/checkpoints):
			if err := d.checkpoint(); err != nil {
				return err
			}
		}
	}
}

// checkWhole checks a body that ended without an error.
func (d *downloader) checkWhole(response *http.Response) error {
	if d.have < d.Version.Size {
		return brokenOff(fmt.Errorf("%d of %d bytes arrived", d.have, d.Version.Size))
	}
	// If only the connection's close marks the end, a broken connection looks like a whole image.
	unframed := d.Version.Size == unknownSize && len(response.TransferEncoding) == 0
	if unframed && d.rules.signing == SignatureIgnored && d.have != int64(d.job.FileSize) {
		return fail(DownloadIncomplete, "the server gives no length and FileSize is not %d, so the %s may be cut", d.have, d.rules.noun)
	}
	return nil
}

// checkpoint makes the bytes so far durable, and then says so in the state.
func (d *downloader) checkpoint() error {
	if err := d.file.Sync(); err != nil {
		return err
	}
	d.Synced = d.have
	d.Boot = d.deps.Box.BootID()
	return d.commit(d.job.ID, func(j *job) { j.Partial = d.partial })
}
