package client

import (
	"io"
	"net"
	"time"
)

const (
	// A server that floods is read no faster than this, so that it cannot keep the
	// processor busy. TCP then holds the server back.
	bytesPerSecond = 64 << 10
	// elementCost is the bytes that each element counts for on top of its own.
	elementCost = 1 << 10
)

// pacedReader allows a burst of one second's bytes.
type pacedReader struct {
	source io.Reader
	closed <-chan struct{}
	// paidAt is when all that was read would have arrived at bytesPerSecond.
	paidAt time.Time
}

func (p *pacedReader) Read(buffer []byte) (int, error) {
	n, err := p.source.Read(buffer)
	if err != nil {
		return n, err
	}
	return n, p.charge(n)
}

// charge counts bytes, and waits while they are ahead of the rate.
func (p *pacedReader) charge(bytes int) error {
	if now := time.Now(); p.paidAt.Before(now) {
		p.paidAt = now
	}
	p.paidAt = p.paidAt.Add(time.Duration(bytes) * time.Second / bytesPerSecond)
	wait := time.Until(p.paidAt) - time.Second
	if wait <= 0 {
		return nil
	}
	select {
	case <-time.After(wait):
		return nil
	case <-p.closed:
		return net.ErrClosed
	}
}
