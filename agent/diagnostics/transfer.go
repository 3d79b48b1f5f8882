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

	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/internal/httpclient"
)

const (
	transferStall = 30 * time.Second
	blockSize     = 64 << 10
)

// measure runs a download or upload test (TR-143 Annex A) on one connection.
func (j *job) measure(ctx context.Context, k kind) {
	m := newMeter(j.host.Box, j.host.Files, j.socket.device)
	request := httpclient.Request{URL: j.inputs[k.target()]}
	trace := &httptrace.ClientTrace{GotConn: m.request, GotFirstResponseByte: m.begin}
	if k == upload {
		request.Method, request.Length = http.MethodPut, testFileLength.In(j.inputs)
		request.Body = func() (io.ReadCloser, error) { return io.NopCloser(io.LimitReader(newNoise(), request.Length)), nil }
		trace.GotFirstResponseByte, trace.WroteHeaders = nil, m.begin
	}
	response, err := j.client(m).Do(httptrace.WithClientTrace(ctx, trace), request)
	if err != nil {
		j.fail(requestState(err), err)
		return
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		err = fmt.Errorf("the server answered with status %d", response.StatusCode)
	} else if k == download {
		err = drain(response.Body)
	}
	switch {
	case err == nil:
		j.transfer, j.source = m.end()
		if j.host.Root == objects.Device1 && j.socket.device == "" {
			j.transfer.total = j.transfer.test // Device:1 has no other count of an upload.
		}
	case k == upload:
		j.fail(errorNoTransferComplete, err)
	case errors.Is(err, io.ErrUnexpectedEOF):
		j.fail(errorIncorrectSize, err)
	case errors.Is(err, httpclient.ErrStalled), ctx.Err() != nil:
		j.fail(errorTimeout, err)
	default:
		j.fail(errorTransfer, err)
	}
}

func (j *job) client(m *meter) *httpclient.Client {
	guard := j.host.HTTP.Guard
	guard.Lookup = func(ctx context.Context, _, host string) ([]netip.Addr, error) {
		return j.host.HTTP.Guard.Lookup(ctx, "ip"+j.family(), host)
	}
	guard.Dial = func(ctx context.Context, _, address string) (net.Conn, error) {
		return m.dial(ctx, j.socket.dialer(), "tcp"+j.family(), address)
	}
	return &httpclient.Client{Guard: guard, TLS: j.host.HTTP.TLS, Stall: transferStall}
}

func requestState(err error) state {
	switch {
	case errors.Is(err, httpclient.ErrAuth):
		return errorLogin // TR-143 tests have no credentials.
	case errors.Is(err, httpclient.ErrUnreachable), errors.Is(err, httpclient.ErrTLS), errors.Is(err, httpclient.ErrRedirect):
		return stateOf(err, errorInitConnection)
	case errors.Is(err, context.DeadlineExceeded):
		return errorTimeout
	}
	return stateOf(err, errorNoResponse)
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
