package acs

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/stbagent/stbagent/internal/signedfile"
)

const (
	filePrefix      = "/files/"
	signatureSuffix = ".minisig"
	maxUploadBytes  = 1 << 30
	uploadTimeout   = time.Hour
)

// fileServer serves the files of downloads and takes those of uploads, each under a
// random path. A path stays open when its order ends, since the box may be slower
// than the operator is patient.
type fileServer struct {
	// downloads and uploads hold the files' names by URL path.
	downloads, uploads sync.Map
}

// offer returns the path for a download, whose size it fills in, or for an upload if size is nil.
func (f *fileServer) offer(file string, size *uint32, note func(string)) (path string, err error) {
	path = filePrefix + rand.Text() + "/" + filepath.Base(file)
	if size == nil {
		if err := checkWritable(file); err != nil {
			return "", err
		}
		f.uploads.Store(path, file)
		return path, nil
	}
	info, err := os.Stat(file)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || info.Size() == 0 || info.Size() > math.MaxUint32 {
		return "", fmt.Errorf("%s is not a file of 1 byte to 4 GiB", file)
	}
	signed, err := isSigned(file, info.Size())
	if err != nil {
		return "", err
	}
	if !signed {
		note(file + " has no signature; a box that checks signatures needs one at its end, or in " + file + signatureSuffix)
	}
	*size = uint32(info.Size())
	f.downloads.Store(path, file)
	f.downloads.Store(path+signatureSuffix, file+signatureSuffix)
	return path, nil
}

// isSigned reports whether a file has a signature beside it or at its end.
func isSigned(file string, size int64) (bool, error) {
	if _, err := os.Stat(file + signatureSuffix); err == nil {
		return true, nil
	}
	content, err := os.Open(file)
	if err != nil {
		return false, err
	}
	defer content.Close()
	signature, _, err := signedfile.FindSignature(content, size)
	return signature != nil, err
}

// checkWritable finds a mistyped name before the box is asked.
func checkWritable(file string) error {
	if info, err := os.Lstat(file); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s exists and is not a plain file", file)
	}
	probe, err := createBeside(file)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", file, errors.Unwrap(err))
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// createBeside makes a file that only its owner can read, since an upload may hold secrets.
func createBeside(file string) (*os.File, error) {
	return os.CreateTemp(filepath.Dir(file), ".stblab-upload-")
}

func (f *fileServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	files := &f.downloads
	if r.Method == http.MethodPut {
		files = &f.uploads
	}
	name, offered := files.Load(r.URL.Path)
	switch {
	case !offered:
		http.NotFound(w, r)
	case r.Method == http.MethodPut:
		f.takeUpload(w, r, name.(string))
	default:
		serveDownload(w, r, name.(string))
	}
}

// serveDownload does without http.ServeFile, which redirects a request for index.html.
func serveDownload(w http.ResponseWriter, r *http.Request, name string) {
	file, err := os.Open(name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(w, r, "", info.ModTime(), file)
}

// takeUpload closes the path after one whole upload.
func (f *fileServer) takeUpload(w http.ResponseWriter, r *http.Request, file string) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(uploadTimeout)) // Otherwise the server's own applies.
	if r.ContentLength > maxUploadBytes {
		http.Error(w, "an upload may have 1 GiB", http.StatusRequestEntityTooLarge)
		return
	}
	if err := saveWhole(file, http.MaxBytesReader(w, r.Body, maxUploadBytes)); err != nil {
		http.Error(w, "the upload could not be saved", http.StatusInternalServerError)
		return
	}
	f.uploads.Delete(r.URL.Path)
	w.WriteHeader(http.StatusCreated)
}

// saveWhole leaves the file as it was unless all of the content arrives.
func saveWhole(file string, content io.Reader) error {
	temporary, err := createBeside(file)
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	_, err = io.Copy(temporary, content)
	if err := errors.Join(err, temporary.Sync(), temporary.Close()); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), file)
}
