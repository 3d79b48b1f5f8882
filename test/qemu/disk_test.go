//go:build qemu

package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"testing"
)

const pageSize = 4096

// The parts of the NBD protocol that QEMU needs for a plain disk.
const (
	nbdOldStyleMagic = 0x00420281861253
	nbdReplyMagic    = 0x67446698
	nbdCanFlush      = 1<<0 | 1<<2
	nbdRead          = 0
	nbdWrite         = 1
	nbdFlush         = 3
)

var errNoPower = errors.New("the power is off")

// disk has a write cache that loses its content with the power. Killing QEMU
// over a plain file would keep every write that the guest had issued, flushed or not.
type disk struct {
	mu     sync.Mutex
	random *rand.Rand
	// visible is what a read returns, and flash is what outlasts the power.
	visible, flash []byte
	cached         []page
	// fuse counts writes and flushes down to the cut. It is 0 if none is planned.
	fuse  int
	blown chan struct{}
	off   bool
	// dropped counts the cached pages that cuts have lost.
	dropped int
}

type page struct {
	offset  int
	content []byte
}

func newDisk(content []byte, random *rand.Rand) *disk {
	return &disk{random: random, visible: content, flash: slices.Clone(content)}
}

// cutAt fails the nth write or flush from now, and all that follows it.
func (d *disk) cutAt(n int) <-chan struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.fuse, d.blown = n, make(chan struct{})
	return d.blown
}

// restorePower finds that each cached page has reached the flash, or not, by chance.
func (d *disk) restorePower() {
	d.mu.Lock()
	defer d.mu.Unlock()
	cached := len(d.cached)
	d.cached = slices.DeleteFunc(d.cached, func(page) bool { return d.random.IntN(2) == 0 })
	d.dropped += cached - len(d.cached)
	d.flush()
	copy(d.visible, d.flash)
	d.off = false
}

func (d *disk) flush() {
	for _, page := range d.cached {
		copy(d.flash[page.offset:], page.content)
	}
	d.cached = nil
}

// perform fills data for a read, and keeps it for a write.
func (d *disk) perform(command uint16, offset int, data []byte) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if command != nbdRead && d.fuse > 0 {
		if d.fuse--; d.fuse == 0 {
			d.off = true
			close(d.blown)
		}
	}
	switch {
	case d.off:
		return errNoPower
	case command == nbdRead:
		copy(data, d.visible[offset:])
	case command == nbdWrite:
		for content := range slices.Chunk(data, pageSize) {
			d.cached = append(d.cached, page{offset, content})
			offset += copy(d.visible[offset:], content)
		}
	case command == nbdFlush:
		d.flush()
	default:
		return errors.ErrUnsupported
	}
	return nil
}

func (d *disk) serve(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		// Without power it stays silent, since an error would be news to the guest.
		if errors.Is(d.serveNBD(conn), errNoPower) {
			_, _ = io.Copy(io.Discard, conn)
		}
		conn.Close()
	}
}

func (d *disk) serveNBD(conn net.Conn) error {
	err := binary.Write(conn, binary.BigEndian, struct {
		Name        [8]byte
		Magic, Size uint64
		Flags       uint32
		_           [124]byte
	}{Name: [8]byte([]byte("NBDMAGIC")), Magic: nbdOldStyleMagic, Size: uint64(len(d.visible)), Flags: nbdCanFlush})
	for err == nil {
		err = d.answerNBD(conn)
	}
	return err
}

func (d *disk) answerNBD(conn net.Conn) error {
	var request struct {
		Magic          uint32
		Flags, Command uint16
		Cookie, Offset uint64
		Length         uint32
	}
	if err := binary.Read(conn, binary.BigEndian, &request); err != nil {
		return err
	}
	data := make([]byte, request.Length)
	if request.Command == nbdWrite {
		if _, err := io.ReadFull(conn, data); err != nil {
			return err
		}
	}
	if err := d.perform(request.Command, int(request.Offset), data); err != nil {
		return err
	}
	reply := binary.BigEndian.AppendUint64(nil, nbdReplyMagic<<32) // The error code is 0.
	reply = binary.BigEndian.AppendUint64(reply, request.Cookie)
	if request.Command == nbdRead {
		reply = append(reply, data...)
	}
	_, err := conn.Write(reply)
	return err
}

func TestDiskLosesOnlyWhatWasNotFlushed(t *testing.T) {
	const half = 32 * pageSize
	d, ones := newDisk(make([]byte, 2*half), rand.New(rand.NewPCG(1, 1))), bytes.Repeat([]byte{1}, half)
	d.cutAt(4)
	must(t, errors.Join(d.perform(nbdWrite, 0, ones), d.perform(nbdFlush, 0, nil), d.perform(nbdWrite, half, ones)))
	if err := d.perform(nbdFlush, 0, nil); !errors.Is(err, errNoPower) {
		t.Fatalf("the flush at the cut gave %v", err)
	}
	d.restorePower()
	got := make([]byte, 2*half)
	must(t, d.perform(nbdRead, 0, got))
	if lost := bytes.Count(got[half:], []byte{0}); !bytes.Equal(got[:half], ones) || lost == 0 || lost == half {
		t.Errorf("lost %d of %d unflushed bytes, and kept the flushed ones: %v", lost, half, bytes.Equal(got[:half], ones))
	}
}
