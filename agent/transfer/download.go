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

// fetcher brings one image to disk.
type fetcher struct {
	*Manager
	job  job
	file *os.File
	partial
	// have is the file's length, and furthest the most that it has been.
	have, furthest int64

	// beside is the signature that lies beside the image. If it is nil, noneBeside says why.
	beside     *signature
	noneBeside failure

	// resumedBlindly says that the file joins parts which nothing showed to be of one edition.
	resumedBlindly bool
	// labelledGzip says that a response had Content-Encoding: gzip, and
	// decompress that the label is to be believed.
	labelledGzip, decompress bool
}

// download returns nil only for an image that is whole, on flash, and verified
// unless that is left to the installer. The file then holds the image alone.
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
	f := &fetcher{Manager: m, job: j, file: file, partial: j.Partial}
	trusted := m.stored(j.ID)
	if rebootedSince(m.deps.Box, f.Boot) {
		trusted = min(trusted, f.Synced)
	}
	if err := f.truncate(trusted); err != nil {
		return err
	}
	if trusted < j.Partial.Synced {
		// Otherwise the bytes that fill the gap would count as synced before they are.
		if err := f.checkpoint(); err != nil {
			return err
		}
	}
	if err := f.fetchAll(ctx, inherited); err != nil {
		return err
	}
	if m.config.checksSignature() {
		return f.authenticate(ctx)
	}
	return nil
}

// fetchAll fetches what is missing, through any breaks.
func (f *fetcher) fetchAll(ctx context.Context, underWay bool) error {
	f.furthest = f.have
	err := f.persevere(ctx, f.job, underWay, func(ctx context.Context) (bool, error) {
		before := f.furthest
		err := f.fetch(ctx)
		if f.have > f.Synced {
			if unsaved := f.checkpoint(); unsaved != nil {
				err = unsaved
			}
		}
		return f.furthest > before, err
	})
	if err == nil && f.have == 0 {
		return emptyImage()
	}
	return err
}

func emptyImage() failure { return fail(soap.FileCorrupted, "the image is empty") }

// fetch asks once for whatever is missing.
func (f *fetcher) fetch(ctx context.Context) error {
	if f.config.checksSignature() {
		if err := f.lookBeside(ctx); err != nil {
			return err
		}
	}
	var signed string
	if f.beside != nil {
		signed = f.beside.id
	}
	header, offset := http.Header{}, int64(0)
	if f.mayResume(signed) {
		// The last byte is asked for again, so that the range is never empty and
		// even a whole image is compared with the server's.
		offset = f.have - 1
		header.Set("Range", "bytes="+strconv.FormatInt(offset, 10)+"-")
		if condition := f.Edition.ifRange(); condition != "" {
			header.Set("If-Range", condition)
		}
	}
	response, err := f.get(ctx, f.job.Remote, header)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	offered := edition{
		Size: response.ContentLength, Signature: signed,
		ETag: validator(response, "ETag"), Modified: validator(response, "Last-Modified"),
	}
	compressed := isGzip(response)
	if compressed && f.decompress {
		offered = edition{Size: unknownSize} // The headers describe the compressed form.
	}

	switch status := response.StatusCode; {
	case status == http.StatusOK:
		offset = 0
		if err := f.begin(offered); err != nil {
			return err
		}
	case offset > 0 && (status == http.StatusPartialContent || status == http.StatusRequestedRangeNotSatisfiable):
		first, size, ok := parseContentRange(response.Header.Get("Content-Range"))
		// Not every server heeds If-Range, so the answer is compared as well.
		if offered.Size = size; !ok || first != offset || !f.Edition.matches(offered) {
			f.deps.Log.Info("the image has changed on the server and is fetched afresh", "command_key", f.job.CommandKey)
			_ = response.Body.Close()
			if err := f.begin(edition{}); err != nil {
				return err
			}
			return f.fetch(ctx)
		}
		f.Edition.Size = size
		f.resumedBlindly = f.resumedBlindly || !f.Edition.recognisable()
	default:
		return refusal(response, soap.FileNotAccessible, "the image")
	}
	f.labelledGzip = f.labelledGzip || compressed
	var body io.Reader = response.Body
	if compressed && f.decompress {
		if body, err = gzip.NewReader(body); err != nil {
			return unreadable(err)
		}
	}
	if err := f.store(body, offset); err != nil {
		return err
	}
	return f.checkWhole(response)
}

// mayResume says whether the bytes on disk are worth keeping. signed is the id
// of the signature beside the image, if there is one.
func (f *fetcher) mayResume(signed string) bool {
	switch {
	case f.have <= 1, f.decompress:
		return false
	case f.Edition.Signature != "":
		return f.Edition.Signature == signed
	}
	// A signature shows in the end whether the parts belong together.
	return f.Edition.recognisable() || f.config.checksSignature()
}

// isGzip reads Content-Encoding (RFC 9110 8.4.1.3).
func isGzip(response *http.Response) bool {
	coding := strings.ToLower(response.Header.Get("Content-Encoding"))
	return coding == "gzip" || coding == "x-gzip"
}

// unreadable explains a body that ended with an error. Only a file that has
// failed its signature as it came is ever decompressed.
func unreadable(err error) failure {
	var corrupt flate.CorruptInputError
	if errors.Is(err, gzip.ErrHeader) || errors.Is(err, gzip.ErrChecksum) || errors.As(err, &corrupt) {
		return mismatch()
	}
	return brokenOff(err)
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
func (f *fetcher) begin(offered edition) error {
	if err := f.truncate(0); err != nil {
		return err
	}
	f.Edition = offered
	return f.checkpoint()
}

func (f *fetcher) truncate(length int64) error {
	f.have, f.Synced = length, min(f.Synced, length)
	return f.file.Truncate(length)
}

func (f *fetcher) store(body io.Reader, offset int64) error {
	if err := f.checkRoom(f.Edition.Size, f.have); err != nil {
		return err
	}
	if f.Edition.Size != unknownSize {
		body = io.LimitReader(body, f.Edition.Size-offset)
	}
	buffer := make([]byte, 64<<10)
	for {
		n, readErr := body.Read(buffer)
		// Other programs may be filling the partition too.
		if err := f.checkRoom(offset+int64(n), f.have); err != nil {
			return err
		}
		if _, err := f.file.WriteAt(buffer[:n], offset); err != nil {
			return err
		}
		offset += int64(n)
		f.have = max(f.have, offset)
		f.furthest = max(f.furthest, f.have)
		switch {
		case errors.Is(readErr, io.EOF):
			return nil
		case readErr != nil:
			return unreadable(readErr)
		case f.have-f.Synced >= max(minCheckpoint, max(f.Edition.Size, f.have)/checkpoints):
			if err := f.checkpoint(); err != nil {
				return err
			}
		}
	}
}

// checkWhole judges a body that ended without an error.
func (f *fetcher) checkWhole(response *http.Response) error {
	if f.have < f.Edition.Size {
		return brokenOff(fmt.Errorf("%d of %d bytes arrived", f.have, f.Edition.Size))
	}
	// Where only the connection's close marks the end, a cut looks the same.
	unframed := f.Edition.Size == unknownSize && len(response.TransferEncoding) == 0
	if unframed && !f.config.checksSignature() && f.have != int64(f.job.FileSize) {
		return fail(soap.DownloadIncomplete, "the server gives no length and FileSize is not %d, so the image may be cut", f.have)
	}
	return nil
}

// checkpoint makes the bytes so far durable, and then says so in the state.
func (f *fetcher) checkpoint() error {
	if err := f.file.Sync(); err != nil {
		return err
	}
	f.Synced, f.Boot = f.have, f.deps.Box.BootID()
	return f.commit(f.job.ID, func(j *job) { j.Partial = f.partial })
}
