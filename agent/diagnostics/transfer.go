package diagnostics

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"time"

	"github.com/stbagent/stbagent/internal/httpclient"
)

const (
	transferStall = 30 * time.Second
	blockSize     = 64 << 10
)

// TransferRequest is the input of Download and Upload.
type TransferRequest struct {
	Options
	URL string
	// Length is how many bytes an upload sends.
	Length int64
}

// TransferResult is empty after a failure. After a redirect it is that of the last request.
type TransferResult struct {
	Source netip.Addr
	// ROM, BOM and EOM are TR-143's request, beginning and end of the transfer.
	TCPOpenRequest, TCPOpenResponse, ROM, BOM, EOM time.Time
	// Test counts the TCP payload. Total counts all that crossed the interface, if one was named.
	Test, Total Traffic
}

// Traffic is in bytes.
type Traffic struct{ Received, Sent uint64 }

// Download runs the download test of TR-143 Annex A, on one connection.
func (s *Service) Download(ctx context.Context, request TransferRequest) (TransferResult, error) {
	return run(ctx, s, "download", request.Options, request.download)
}

// Upload runs the upload test of TR-143 Annex A, on one connection.
func (s *Service) Upload(ctx context.Context, request TransferRequest) (TransferResult, error) {
	return run(ctx, s, "upload", request.Options, request.upload)
}

func (r TransferRequest) download(ctx context.Context, j *job) (TransferResult, error) {
	m := newMeter(j.host.Box, j.host.Files, j.device)
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: m.request, GotFirstResponseByte: m.begin})
	body, err := j.send(ctx, m, httpclient.Request{URL: r.URL}, ErrorTransfer)
	if err != nil {
		return TransferResult{}, err
	}
	defer body.Close()
	err = drain(body)
	switch {
	case err == nil:
		return m.end(), nil
	case errors.Is(err, io.ErrUnexpectedEOF):
		return TransferResult{}, &Error{ErrorIncorrectSize, err}
	case errors.Is(err, httpclient.ErrStalled), ctx.Err() != nil:
		return TransferResult{}, &Error{ErrorTimeout, err}
	}
	return TransferResult{}, &Error{ErrorTransfer, err}
}

func (r TransferRequest) upload(ctx context.Context, j *job) (TransferResult, error) {
	m := newMeter(j.host.Box, j.host.Files, j.device)
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: m.request, WroteHeaders: m.begin})
	request := httpclient.Request{
		Method: http.MethodPut, URL: r.URL, Length: r.Length,
		Body: func() (io.ReadCloser, error) { return io.NopCloser(io.LimitReader(newNoise(), r.Length)), nil },
	}
	body, err := j.send(ctx, m, request, ErrorNoTransferComplete)
	if err != nil {
		return TransferResult{}, err
	}
	defer body.Close()
	return m.end(), nil
}

// send returns the body of a 2xx response. Any other response fails with ifRefused.
func (j *job) send(ctx context.Context, m *meter, request httpclient.Request, ifRefused Status) (io.ReadCloser, error) {
	guard := j.host.HTTP.Guard
	guard.Lookup = func(ctx context.Context, _, host string) ([]netip.Addr, error) {
		return j.host.HTTP.Guard.Lookup(ctx, j.ProtocolVersion.network("ip"), host)
	}
	guard.Dial = func(ctx context.Context, _, address string) (net.Conn, error) {
		return m.dial(ctx, j.dialer(), j.ProtocolVersion.network("tcp"), address)
	}
	client := httpclient.Client{Guard: guard, TLS: j.host.HTTP.TLS, Stall: transferStall}
	response, err := client.Do(ctx, request)
	if err != nil {
		return nil, classifyRequestError(err)
	}
	if response.StatusCode/100 != 2 {
		response.Body.Close()
		return nil, &Error{ifRefused, fmt.Errorf("the server answered with status %d", response.StatusCode)}
	}
	return response.Body, nil
}

func classifyRequestError(err error) *Error {
	switch {
	case errors.Is(err, httpclient.ErrAuth):
		return &Error{ErrorLogin, err} // TR-143 tests have no credentials.
	case errors.Is(err, httpclient.ErrUnreachable), errors.Is(err, httpclient.ErrTLS), errors.Is(err, httpclient.ErrRedirect):
		return classify(err, ErrorInitConnection)
	case errors.Is(err, context.DeadlineExceeded):
		return &Error{ErrorTimeout, err}
	}
	return classify(err, ErrorNoResponse)
}

// drain reads in larger blocks than io.Discard, so that a slow CPU is not what is measured.
func drain(body io.Reader) error {
	_, err := io.CopyBuffer(struct{ io.Writer }{io.Discard}, body, make([]byte, blockSize))
	return err
}

// noise repeats one random block, which is too long for a link to compress.
type noise struct {
	block []byte
	at    int
}

func newNoise() *noise {
	n := &noise{block: make([]byte, blockSize)}
	rand.Read(n.block)
	return n
}

func (n *noise) Read(p []byte) (int, error) {
	copied := copy(p, n.block[n.at:])
	n.at = (n.at + copied) % len(n.block)
	return copied, nil
}
