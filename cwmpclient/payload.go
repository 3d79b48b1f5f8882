package cwmpclient

import (
	"bytes"
	"io"
	"iter"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// maxHeld is about the most of an outgoing envelope that is in memory at a time.
const maxHeld = 1 << 20

// payload is the body of a POST; the zero value is the empty one. A long
// envelope is encoded once to learn its size, and again as it is sent.
type payload struct {
	size   int64
	whole  []byte
	pieces iter.Seq[[]byte] // nil if it is held whole
}

func newPayload(envelope soap.Envelope) payload { return payloadOf(soap.Pieces(envelope, maxHeld)) }

// payloadOf holds a single piece, and otherwise only counts. pieces must yield the same each time.
func payloadOf(pieces iter.Seq[[]byte]) (p payload) {
	for piece := range pieces {
		if p.size == 0 {
			p.whole = piece
		} else {
			p.whole = nil
			p.pieces = pieces
		}
		p.size += int64(len(piece))
	}
	return p
}

func (p payload) open() io.ReadCloser {
	if p.pieces == nil {
		return io.NopCloser(bytes.NewReader(p.whole))
	}
	next, stop := iter.Pull(p.pieces)
	return &pieceReader{next: next, stop: stop}
}

type pieceReader struct {
	next   func() ([]byte, bool)
	stop   func()
	unread []byte
}

func (r *pieceReader) Read(buffer []byte) (int, error) {
	if len(r.unread) == 0 {
		var more bool
		if r.unread, more = r.next(); !more {
			return 0, io.EOF
		}
	}
	n := copy(buffer, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *pieceReader) Close() error {
	r.stop()
	return nil
}
