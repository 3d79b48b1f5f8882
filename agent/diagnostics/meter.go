package diagnostics

import (
	"context"
	"io/fs"
	"net"
	"net/http/httptrace"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/stbagent/stbagent/platform"
)

// transfer is the result of a download or upload test. After a redirect it is
// that of the last request.
type transfer struct {
	dialed, connected, requested, began, ended time.Time
	// test counts the TCP payload, and total all that crossed the interface.
	test, total traffic
}

type traffic struct{ received, sent uint64 }

// meter times and counts a transfer. net/http calls it from several goroutines.
type meter struct {
	files  fs.FS
	device string
	// Times are reckoned from one reading of the wall clock, which may step.
	wall, started time.Time

	mu      sync.Mutex
	figures transfer
	source  netip.Addr
}

func newMeter(clock platform.Clock, files fs.FS, device string) *meter {
	return &meter{files: files, device: device, wall: clock.Now(), started: time.Now()}
}

func (m *meter) now() time.Time { return m.wall.Add(time.Since(m.started)) }

func (m *meter) dial(ctx context.Context, dialer *net.Dialer, network, address string) (net.Conn, error) {
	dialed := m.now()
	conn, err := dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.figures.dialed = dialed
	m.figures.connected = m.now()
	return meteredConn{conn, m}, nil
}

func (m *meter) request(info httptrace.GotConnInfo) {
	local, _ := netip.ParseAddrPort(info.Conn.LocalAddr().String())
	m.mu.Lock()
	defer m.mu.Unlock()
	m.figures.requested = m.now()
	m.figures.test = traffic{}
	m.source = local.Addr()
}

func (m *meter) begin() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.figures.began = m.now()
	m.figures.total = m.interfaceTraffic()
}

func (m *meter) count(more traffic) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.figures.test.received += more.received
	m.figures.test.sent += more.sent
}

func (m *meter) end() (transfer, netip.Addr) {
	m.mu.Lock()
	defer m.mu.Unlock()
	t := m.figures
	t.ended = m.now()
	after := m.interfaceTraffic()
	t.total = traffic{growth(t.total.received, after.received), growth(t.total.sent, after.sent)}
	return t, m.source
}

// growth allows for the 32-bit counters of some drivers.
func growth(before, after uint64) uint64 {
	if after < before {
		return uint64(uint32(after - before))
	}
	return after - before
}

// interfaceTraffic is zero if no interface is named or it cannot be read.
func (m *meter) interfaceTraffic() traffic {
	if m.device == "" {
		return traffic{}
	}
	read := func(counter string) uint64 {
		content, _ := fs.ReadFile(m.files, "sys/class/net/"+m.device+"/statistics/"+counter)
		n, _ := strconv.ParseUint(strings.TrimSpace(string(content)), 10, 64)
		return n
	}
	return traffic{read("rx_bytes"), read("tx_bytes")}
}

type meteredConn struct {
	net.Conn
	meter *meter
}

func (c meteredConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.meter.count(traffic{received: uint64(n)})
	return n, err
}

// Write counts first, since the response may end the test before it returns.
func (c meteredConn) Write(p []byte) (int, error) {
	c.meter.count(traffic{sent: uint64(len(p))})
	return c.Conn.Write(p)
}
