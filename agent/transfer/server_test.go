package transfer_test

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"
)

// served is what a fileServer holds and has seen.
type served struct {
	image, signature []byte
	etag             string
	modified         time.Time
	// cuts are the bytes after which the next responses for the image break.
	cuts []int
	// stall makes a cut go silent instead of closing.
	stall bool
	// intercept may change a request, or answer it and return true.
	intercept func(http.ResponseWriter, *http.Request) bool
	// beside, if set, answers the requests for the signature.
	beside http.HandlerFunc

	sent, imageRequests int
	uploads             []string
}

type fileServer struct {
	mu sync.Mutex
	served
}

func (f *fileServer) set(change func(*fileServer)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change(f)
}

func (f *fileServer) snapshot() (s served) {
	f.set(func(f *fileServer) { s = f.served })
	return s
}

func (f *fileServer) cut(after ...int) { f.set(func(f *fileServer) { f.cuts = after }) }

// onImage intercepts every request but that for the signature.
func (f *fileServer) onImage(intercept func(http.ResponseWriter, *http.Request) bool) {
	f.set(func(f *fileServer) { f.intercept = intercept })
}

func answer(status int) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, _ *http.Request) bool { w.WriteHeader(status); return true }
}

func (f *fileServer) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	s := f.snapshot()
	if strings.HasSuffix(request.URL.Path, ".minisig") {
		if s.beside != nil {
			s.beside(w, request)
			return
		}
		if s.signature == nil {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write(s.signature)
		return
	}
	f.set(func(f *fileServer) { f.imageRequests++ })
	switch {
	case s.intercept != nil && s.intercept(w, request):
	case request.Method == http.MethodPut:
		body, _ := io.ReadAll(request.Body)
		f.set(func(f *fileServer) { f.uploads = append(f.uploads, request.URL.Path+"="+string(body)) })
		w.WriteHeader(http.StatusCreated)
	default:
		limit := len(s.image) + 1000
		if len(s.cuts) > 0 {
			limit = s.cuts[0]
			f.cut(s.cuts[1:]...)
		}
		if s.etag != "" {
			w.Header().Set("ETag", s.etag)
		}
		http.ServeContent(&cutWriter{w, f, request, limit}, request, "", s.modified, bytes.NewReader(s.image))
	}
}

type cutWriter struct {
	http.ResponseWriter
	server  *fileServer
	request *http.Request
	left    int
}

func (c *cutWriter) Write(p []byte) (int, error) {
	n, err := c.ResponseWriter.Write(p[:min(len(p), c.left)])
	c.server.set(func(f *fileServer) { f.sent += n })
	if c.left -= n; n < len(p) {
		_ = http.NewResponseController(c.ResponseWriter).Flush()
		if c.server.snapshot().stall {
			<-c.request.Context().Done()
		}
		panic(http.ErrAbortHandler)
	}
	return n, err
}
