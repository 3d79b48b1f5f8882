package linux

import (
	"time"

	"golang.org/x/sys/unix"
)

// ClockTrust says what makes the wall clock believable.
type ClockTrust string

const (
	// TrustDate believes a clock that was set, or that shows a plausible date.
	TrustDate ClockTrust = "date"
	// TrustSet believes only a clock that was set, for boxes that restore a
	// stale time at boot.
	TrustSet ClockTrust = "set"
)

// firstPlausibleYear is later than any power-on value and no later than this source.
const firstPlausibleYear = 2026

// Now implements platform.Clock.
func (*Box) Now() time.Time { return time.Now().Round(0) }

// Uptime implements platform.Clock.
func (*Box) Uptime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // Every kernel that Go runs on has it.
	return time.Duration(now.Nano())
}

// ClockTrusted implements platform.Clock.
func (b *Box) ClockTrusted() bool { return b.trusts(b.Now(), kernelClockSynchronized) }

func (b *Box) trusts(now time.Time, synchronized func() bool) bool {
	// The kernel withdraws its word some hours after the last NTP reply, but
	// the clock is no worse for that.
	if now.Year() >= firstPlausibleYear && (b.config.Platform.ClockTrust != TrustSet || b.clockWasSet.Load()) {
		return true
	}
	marker := b.config.Platform.ClockSetFile
	set := synchronized() || b.root.Exists("/run/systemd/timesync/synchronized") || marker != "" && Root("").Exists(marker)
	b.clockWasSet.Store(set)
	return set
}

func kernelClockSynchronized() bool {
	var query unix.Timex // With no mode bits it changes nothing.
	_, err := unix.Adjtimex(&query)
	return err == nil && query.Status&unix.STA_UNSYNC == 0
}
