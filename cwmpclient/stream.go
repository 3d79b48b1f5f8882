package cwmpclient

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
)

// maxHeaderBytes bounds the head of a response, with any interim ones before it.
const maxHeaderBytes = 32 << 10

// tooLarge is the limit, in bytes, that a part of a response went past.
type tooLarge int64

func (limit tooLarge) Error() string {
	return fmt.Sprintf("larger than the limit of %d bytes", int64(limit))
}

// stream carries net/http's requests and responses over one connection. Unlike
// http.Transport it never repeats a request, and the session knows which socket
// carries each. The caller sets the deadlines.
type stream struct {
	input  limitedReader
	reader *bufio.Reader
	writer *bufio.Writer
}

// newStream takes over reading from and writing to conn.
func newStream(conn io.ReadWriter) *stream {
	s := &stream{input: limitedReader{source: conn}, writer: bufio.NewWriter(conn)}
	s.reader = bufio.NewReader(&s.input)
	return s
}

// send writes a whole request. If it fails there may still be a response: a
// server can refuse a request, and say why, before it has read all of it.
func (s *stream) send(request *http.Request, toProxy bool) error {
	write := request.Write
	if toProxy {
		write = request.WriteProxy
	}
	if err := write(s.writer); err != nil {
		return err
	}
	return s.writer.Flush()
}

// peek returns the first byte of the next response. It drops the line break
// that some servers add to a body without counting it.
func (s *stream) peek() (byte, error) {
	s.setReadLimit(maxHeaderBytes)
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

// readHead follows peek, and skips interim responses. Call setReadLimit before reading
// the body, and do not close the body, which would read it to its end.
func (s *stream) readHead(request *http.Request) (*http.Response, error) {
	for {
		head, err := http.ReadResponse(s.reader, request)
		if err != nil || head.StatusCode >= http.StatusOK || head.StatusCode == http.StatusSwitchingProtocols {
			return head, err
		}
	}
}

// setReadLimit sets how much more may be read from the connection.
func (s *stream) setReadLimit(bytes int64) {
	s.input.limit = bytes
	s.input.left = bytes
	s.input.err = nil
}

// readError is the connection's own error, or a tooLarge. net/http hides it when it
// reports a line that was cut short as malformed.
func (s *stream) readError() error { return s.input.err }

// limitedReader fails with a tooLarge past its limit, and keeps its first error.
type limitedReader struct {
	source      io.Reader
	limit, left int64
	err         error
}

func (r *limitedReader) Read(buffer []byte) (n int, err error) {
	if r.left == 0 && r.err == nil {
		r.err = tooLarge(r.limit)
	}
	if r.err == nil {
		n, r.err = r.source.Read(buffer[:min(int64(len(buffer)), r.left)])
		r.left -= int64(n)
	}
	return n, r.err
}
