package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

const (
	// An image is synced this many times, but no more often than minCheckpoint.
	// That bounds both the state writes and what a power cut loses.
	checkpoints   = 32
	minCheckpoint = 4 << 20

	unknownSize = -1
)

// edition tells one version of a remote file from another.
type edition struct {
	// Size is unknownSize if the server does not say.
	Size int64  `json:"size"`
	ETag string `json:"etag,omitempty"`
	// Modified is the Last-Modified header.
	Modified  string `json:"modified,omitempty"`
	Signature string `json:"signature,omitempty"`
}

// partial describes the image on disk.
type partial struct {
	Edition edition `json:"edition"`
	// Synced bytes outlast a power cut. In the boot with the id Boot, all do.
	Synced int64  `json:"synced"`
	Boot   string `json:"boot"`
}

func (e edition) recognisable() bool { return e.ETag != "" || e.Modified != "" || e.Signature != "" }

// matches lets mirrors with one ETag differ in their dates.
func (e edition) matches(other edition) bool {
	return (e.Size == other.Size || e.Size == unknownSize) && e.ETag == other.ETag && (e.ETag != "" || e.Modified == other.Modified)
}

// ifRange is the date unless the ETag is strong and well formed (RFC 9110
// 13.1.5). GenieACS sends one without quotes.
func (e edition) ifRange() string {
	if strings.HasPrefix(e.ETag, `"`) {
		return e.ETag
	}
	return e.Modified
}

// download brings one image to disk.
type download struct {
	*Manager
	job       job
	file      *os.File
	signature *signature
	partial
	// have is the file's length, and furthest the most that it has been.
	have, furthest int64
}

// download returns nil only for an image that is whole, on flash, and verified
// unless that is left to the installer.
func (m *Manager) download(ctx context.Context, j job, inherited bool) error {
	if err := m.firmwareObstacle(); err != nil {
		return err // The configuration has changed since the request.
	}
	if err := os.MkdirAll(m.deps.Dir, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(m.imagePath(j.ID), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	d := &download{Manager: m, job: j, file: file, partial: j.Partial}
	trusted := m.stored(j.ID)
	if rebootedSince(m.deps.Box, d.Boot) {
		trusted = min(trusted, d.Synced)
	}
	if err := d.truncate(trusted); err != nil {
		return err
	}
	d.furthest = trusted

	err = m.persevere(ctx, j, inherited, func(ctx context.Context) (bool, error) {
		before := d.furthest
		err := d.fetch(ctx)
		if d.have > d.Synced {
			if unsaved := d.checkpoint(); unsaved != nil {
				err = unsaved
			}
		}
		return d.furthest > before, err
	})
	switch {
	case err != nil:
		return err
	case d.have == 0:
		return fail(soap.FileCorrupted, "the image is empty")
	case m.config.Verify == VerifyInstaller:
		return nil
	}
	return d.signature.verify(cancellable{ctx, io.NewSectionReader(file, 0, d.have)})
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

// fetch asks once for whatever is missing.
func (d *download) fetch(ctx context.Context) (err error) {
	var signed string
	if d.config.Verify != VerifyInstaller {
		if d.signature, err = d.fetchSignature(ctx, d.job.Remote); err != nil {
			return err
		}
		signed = d.signature.id
	}
	header, offset := http.Header{}, int64(0)
	if d.have > 1 && d.Edition.recognisable() && d.Edition.Signature == signed {
		// The last byte is asked for again, so that the range is never empty and
		// even a whole image is compared with the server's.
		offset = d.have - 1
		header.Set("Range", "bytes="+strconv.FormatInt(offset, 10)+"-")
		if condition := d.Edition.ifRange(); condition != "" {
			header.Set("If-Range", condition)
		}
	}
	response, err := d.get(ctx, d.job.Remote, header)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	offered := edition{
		Size: response.ContentLength, Signature: signed,
		ETag: validator(response, "ETag"), Modified: validator(response, "Last-Modified"),
	}

	switch status := response.StatusCode; {
	case status == http.StatusOK:
		offset = 0
		if err := d.begin(offered); err != nil {
			return err
		}
	case offset > 0 && (status == http.StatusPartialContent || status == http.StatusRequestedRangeNotSatisfiable):
		first, size, ok := parseContentRange(response.Header.Get("Content-Range"))
		// Not every server heeds If-Range, so the answer is compared as well.
		if offered.Size = size; !ok || first != offset || !d.Edition.matches(offered) {
			d.deps.Log.Info("the image has changed on the server and is fetched afresh", "command_key", d.job.CommandKey)
			_ = response.Body.Close()
			if err := d.begin(edition{}); err != nil {
				return err
			}
			return d.fetch(ctx)
		}
		d.Edition.Size = size
	default:
		return refusal(response, soap.FileNotAccessible, "the image")
	}
	if err := d.store(response.Body, offset); err != nil {
		return err
	}
	return d.checkWhole(response)
}

// validator drops a header that is too long to keep in the state.
func validator(response *http.Response, name string) string {
	if value := response.Header.Get(name); len(value) <= 256 {
		return value
	}
	return ""
}

// parseContentRange reads "bytes first-last/size" (RFC 9110 14.4).
func parseContentRange(header string) (first, size int64, ok bool) {
	span, hasUnit := strings.CutPrefix(header, "bytes ")
	firstText, rest, _ := strings.Cut(span, "-")
	_, sizeText, _ := strings.Cut(rest, "/")
	first, firstErr := strconv.ParseInt(firstText, 10, 64)
	size, sizeErr := strconv.ParseInt(sizeText, 10, 64)
	return first, size, hasUnit && firstErr == nil && sizeErr == nil && first < size
}

// begin discards the bytes of another edition.
func (d *download) begin(offered edition) error {
	if err := d.truncate(0); err != nil {
		return err
	}
	d.Edition = offered
	return d.checkpoint()
}

func (d *download) truncate(length int64) error {
	d.have, d.Synced = length, min(d.Synced, length)
	return d.file.Truncate(length)
}

func (d *download) store(body io.Reader, offset int64) error {
	if err := d.checkRoom(d.Edition.Size, d.have); err != nil {
		return err
	}
	if d.Edition.Size != unknownSize {
		body = io.LimitReader(body, d.Edition.Size-offset)
	}
	buffer := make([]byte, 64<<10)
	for {
		n, readErr := body.Read(buffer)
		if d.Edition.Size == unknownSize {
			if err := d.checkRoom(offset+int64(n), d.have); err != nil {
				return err
			}
		}
		if _, err := d.file.WriteAt(buffer[:n], offset); err != nil {
			return err
		}
		offset += int64(n)
		d.have = max(d.have, offset)
		d.furthest = max(d.furthest, d.have)
		switch {
		case errors.Is(readErr, io.EOF):
			return nil
		case readErr != nil:
			return brokenOff(readErr)
		case d.have-d.Synced >= max(minCheckpoint, max(d.Edition.Size, d.have)/checkpoints):
			if err := d.checkpoint(); err != nil {
				return err
			}
		}
	}
}

// checkWhole judges a body that ended without an error.
func (d *download) checkWhole(response *http.Response) error {
	if d.have < d.Edition.Size {
		return brokenOff(fmt.Errorf("%d of %d bytes arrived", d.have, d.Edition.Size))
	}
	// Where only the connection's close marks the end, a cut looks the same.
	unframed := d.Edition.Size == unknownSize && len(response.TransferEncoding) == 0
	if unframed && d.signature == nil && d.have != int64(d.job.FileSize) {
		return fail(soap.DownloadIncomplete, "the server gives no length and FileSize is not %d, so the image may be cut", d.have)
	}
	return nil
}

// checkpoint makes the bytes so far durable, and then says so in the state.
func (d *download) checkpoint() error {
	if err := d.file.Sync(); err != nil {
		return err
	}
	d.Synced, d.Boot = d.have, d.deps.Box.BootID()
	return d.commit(d.job.ID, func(j *job) { j.Partial = d.partial })
}
