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

// meter times and counts a transfer. net/http calls it from several goroutines.
type meter struct {
	files  fs.FS
	device string
	// Times are computed from one reading of the wall clock, which may step.
	wall, started time.Time

	mu      sync.Mutex
	figures TransferResult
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
	m.figures.TCPOpenRequest = dialed
	m.figures.TCPOpenResponse = m.now()
	return meteredConn{conn, m}, nil
}

func (m *meter) request(info httptrace.GotConnInfo) {
	local, _ := netip.ParseAddrPort(info.Conn.LocalAddr().String())
	m.mu.Lock()
	defer m.mu.Unlock()
	m.figures.ROM = m.now()
	m.figures.Test = Traffic{}
	m.figures.Source = local.Addr()
}

func (m *meter) begin() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.figures.BOM = m.now()
	m.figures.Total = m.interfaceTraffic()
}

func (m *meter) count(more Traffic) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.figures.Test.Received += more.Received
	m.figures.Test.Sent += more.Sent
}

func (m *meter) end() TransferResult {
	m.mu.Lock()
	defer m.mu.Unlock()
	t := m.figures
	t.EOM = m.now()
	after := m.interfaceTraffic()
	t.Total = Traffic{growth(t.Total.Received, after.Received), growth(t.Total.Sent, after.Sent)}
	return t
}

// growth allows for the 32-bit counters of some drivers.
func growth(before, after uint64) uint64 {
	if after < before {
		return uint64(uint32(after - before))
	}
	return after - before
}

// interfaceTraffic is zero if no interface is named or it cannot be read.
func (m *meter) interfaceTraffic() Traffic {
	if m.device == "" {
		return Traffic{}
	}
	read := func(counter string) uint64 {
		content, _ := fs.ReadFile(m.files, "sys/class/net/"+m.device+"/statistics/"+counter)
		n, _ := strconv.ParseUint(strings.TrimSpace(string(content)), 10, 64)
		return n
	}
	return Traffic{read("rx_bytes"), read("tx_bytes")}
}

type meteredConn struct {
	net.Conn
	meter *meter
}

func (c meteredConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.meter.count(Traffic{Received: uint64(n)})
	return n, err
}

// Write counts first, since the response may end the test before it returns.
func (c meteredConn) Write(p []byte) (int, error) {
	c.meter.count(Traffic{Sent: uint64(len(p))})
	return c.Conn.Write(p)
}
