package cwmpclient

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"io"
	"slices"
)

// Compression is the content coding of requests (TR-069 3.4.7).
type Compression uint8

// The codings.
const (
	Uncompressed Compression = iota
	GZIP
	// Deflate has zlib's header and checksum, as HTTP requires.
	Deflate
)

// maxHeldCompressed is the length past which a compressed body is not held, but
// compressed once to learn its size and again as it is sent.
const maxHeldCompressed = 256 << 10

// compressor serves one session. It takes most of a megabyte, which goes with that session.
type compressor struct {
	contentEncoding string
	writer          interface {
		io.WriteCloser
		Reset(io.Writer)
	}
}

// newCompressor returns nil for Uncompressed.
func newCompressor(coding Compression) *compressor {
	switch coding {
	case GZIP:
		return &compressor{"gzip", gzip.NewWriter(nil)}
	case Deflate:
		return &compressor{"deflate", zlib.NewWriter(nil)}
	}
	return nil
}

// compress returns the payload to send in place of plain. Only one of its results may be open at a time.
func (c *compressor) compress(plain payload) payload {
	pieces := plain.pieces
	if pieces == nil {
		pieces = slices.Values([][]byte{plain.whole})
	}
	return payloadOf(func(yield func([]byte) bool) {
		var output bytes.Buffer
		c.writer.Reset(&output)
		for piece := range pieces {
			_, _ = c.writer.Write(piece) // A Buffer cannot fail.
			if output.Len() > maxHeldCompressed {
				if !yield(output.Bytes()) {
					return
				}
				output.Reset()
			}
		}
		_ = c.writer.Close() // Nor can it here.
		yield(output.Bytes())
	})
}
