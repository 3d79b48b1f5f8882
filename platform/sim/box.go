// Package sim is a simulated box, for demos, fleets and tests. It touches no
// hardware, and its time is that of package time, so it runs on virtual time too.
package sim

import (
	"context"
	"crypto/rand"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/stbagent/stbagent/platform"
)

const source = "simulated"

// Box implements platform.Box. Its other methods make things happen to it.
type Box struct {
	serial string

	mu         sync.Mutex
	bootID     string
	bootedAt   time.Time
	suspended  time.Duration
	clockError time.Duration
	clockUnset bool
	version    string
	address    netip.Addr
	watchers   []*func(platform.Change)
}

// New returns a box that has just booted, with its clock set.
func New(serial string) *Box {
	return &Box{serial: serial, bootID: rand.Text(), bootedAt: time.Now(), version: "1.0.0-simulated"}
}

// Identify implements platform.Identifier.
func (b *Box) Identify(context.Context) (platform.Finding, error) {
	return platform.Finding{Value: b.serial, Source: source}, nil
}

// Fingerprint implements platform.Identifier.
func (b *Box) Fingerprint() string { return source + ":" + b.serial }

// BootID implements platform.Box.
func (b *Box) BootID() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.bootID
}

// Describe implements platform.Box.
func (b *Box) Describe() platform.Description {
	b.mu.Lock()
	defer b.mu.Unlock()
	return platform.Description{
		Model:           platform.Finding{Value: "Simulated set-top box", Source: source},
		HardwareVersion: platform.Finding{Value: "simulated", Source: source},
		SoftwareVersion: platform.Finding{Value: b.version, Source: source},
	}
}

// Now implements platform.Clock.
func (b *Box) Now() time.Time {
	b.mu.Lock()
	defer b.mu.Unlock()
	return time.Now().Round(0).Add(b.clockError + b.suspended)
}

// ClockTrusted implements platform.Clock.
func (b *Box) ClockTrusted() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return !b.clockUnset
}

// Uptime implements platform.Clock.
func (b *Box) Uptime() time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	return time.Since(b.bootedAt) + b.suspended
}

// Address implements platform.Network. Until SetAddress it is loopback, where a
// local ACS can reach the box.
func (b *Box) Address(peer netip.Addr) (netip.Addr, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.address.IsValid():
		return b.address, nil
	case peer.Unmap().Is6():
		return netip.IPv6Loopback(), nil
	}
	return netip.AddrFrom4([4]byte{127, 0, 0, 1}), nil
}

// Watch implements platform.Box.
func (b *Box) Watch(ctx context.Context, notify func(platform.Change)) error {
	b.change(func() { b.watchers = append(b.watchers, &notify) })
	context.AfterFunc(ctx, func() {
		b.change(func() {
			b.watchers = slices.DeleteFunc(b.watchers, func(w *func(platform.Change)) bool { return w == &notify })
		})
	})
	return nil
}

// Reboot starts a new boot. The caller stops and starts the agent.
func (b *Box) Reboot() {
	b.change(func() {
		b.clockError += b.suspended
		b.bootID = rand.Text()
		b.bootedAt = time.Now()
		b.suspended = 0
	})
}

// SetSoftwareVersion is what a firmware upgrade does.
func (b *Box) SetSoftwareVersion(version string) { b.change(func() { b.version = version }) }

// SetAddress changes the box's IP address.
func (b *Box) SetAddress(address netip.Addr) {
	b.change(func() { b.address = address }, platform.NetworkChanged)
}

// SetClock steps the wall clock.
func (b *Box) SetClock(now time.Time, trusted bool) {
	b.change(func() {
		b.clockError = time.Until(now.Round(0)) - b.suspended
		b.clockUnset = !trusted
	}, platform.ClockChanged)
}

// Suspend lets time pass unseen by Go's timers, as on a suspended box.
func (b *Box) Suspend(length time.Duration) {
	b.change(func() { b.suspended += length }, platform.ClockChanged)
}

func (b *Box) change(apply func(), reports ...platform.Change) {
	b.mu.Lock()
	apply()
	watchers := slices.Clone(b.watchers)
	b.mu.Unlock()
	for _, report := range reports {
		for _, notify := range watchers {
			(*notify)(report)
		}
	}
}
