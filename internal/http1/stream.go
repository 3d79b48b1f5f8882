// Package http1 carries net/http's requests and responses over a connection that
// the caller owns. Unlike http.Transport it has no goroutines, the caller knows
// which socket carries each request, and the binary is 130 kB smaller.
package http1

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
)

// MaxHeaderBytes bounds the head of a response, with any interim ones before it.
const MaxHeaderBytes = 32 << 10

// TooLarge is the limit, in bytes, that a part of a response went past.
type TooLarge int64

func (limit TooLarge) Error() string {
	return fmt.Sprintf("larger than the limit of %d bytes", int64(limit))
}

// Stream is the client's end of a connection. Deadlines are the caller's.
type Stream struct {
	input  budgetReader
	reader *bufio.Reader
	writer *bufio.Writer
}

// NewStream takes over reading from and writing to conn.
func NewStream(conn io.ReadWriter) *Stream {
	s := &Stream{input: budgetReader{source: conn}, writer: bufio.NewWriter(conn)}
	s.reader = bufio.NewReader(&s.input)
	return s
}

// Send writes a whole request. If it fails there may still be a response: a
// server can refuse a request, and say why, before it has read all of it.
func (s *Stream) Send(request *http.Request) error {
	if err := request.Write(s.writer); err != nil {
		return err
	}
	return s.writer.Flush()
}

// Await returns the first byte of the next response. It drops the line break
// that some servers add to a body without counting it.
func (s *Stream) Await() (byte, error) {
	s.Allow(MaxHeaderBytes)
	for {
		next, err := s.reader.ReadByte()
		if err != nil {
			return 0, err
		}
		if next != '\r' && next != '\n' {
			return next, s.reader.UnreadByte()
		}
	}
}

// ReadHead follows Await, and skips interim responses. Call Allow before reading
// the body, and do not close the body, which would read it to its end.
func (s *Stream) ReadHead(request *http.Request) (*http.Response, error) {
	for {
		head, err := http.ReadResponse(s.reader, request)
		if err != nil || head.StatusCode >= http.StatusOK || head.StatusCode == http.StatusSwitchingProtocols {
			return head, err
		}
	}
}

// Overrun reports whether more came with a body than its length said, which
// would be taken for the next response.
func (s *Stream) Overrun() bool {
	rest, _ := s.reader.Peek(s.reader.Buffered())
	return len(bytes.TrimLeft(rest, "\r\n")) > 0
}

// Allow sets how much more may be read from the connection.
func (s *Stream) Allow(bytes int64) {
	s.input.budget, s.input.left, s.input.err = bytes, bytes, nil
}

// Cause is the connection's own error, or a TooLarge. net/http hides it when it
// reports a line that was cut short as malformed.
func (s *Stream) Cause() error { return s.input.err }

type budgetReader struct {
	source       io.Reader
	budget, left int64
	err          error
}

func (r *budgetReader) Read(buffer []byte) (n int, err error) {
	if r.left == 0 && r.err == nil {
		r.err = TooLarge(r.budget)
	}
	if r.err == nil {
		n, r.err = r.source.Read(buffer[:min(int64(len(buffer)), r.left)])
		r.left -= int64(n)
	}
	return n, r.err
}
