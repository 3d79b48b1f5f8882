package linux

import (
	"time"

	"golang.org/x/sys/unix"
)

// ClockTrust says what makes the wall clock trusted.
type ClockTrust string

const (
	// TrustDate trusts a clock that was set, or that shows a plausible date.
	// Under either choice, only the first counts as known to be set.
	TrustDate ClockTrust = "date"
	// TrustSet trusts only a clock that was set, for boxes that restore a
	// stale time at boot.
	TrustSet ClockTrust = "set"
)

// firstPlausibleYear is later than any power-on value and no later than this release.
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
func (b *Box) ClockTrusted() bool { return b.trusts(b.Now(), b.ClockSet) }

func (b *Box) trusts(now time.Time, isSet func() bool) bool {
	return b.config.Platform.ClockTrust != TrustSet && isPlausible(now) || isSet()
}

// ClockSet implements platform.ClockSetReporter.
func (b *Box) ClockSet() bool { return b.clockSet(b.Now(), kernelClockState()) }

func (b *Box) clockSet(now time.Time, kernel *unix.Timex) bool {
	// The kernel calls the clock unsynchronized again some hours after the last
	// NTP reply, but it is still right.
	if isPlausible(now) && (b.clockWasSet.Load() || adjustedByNTP(kernel)) {
		return true
	}
	marker := b.config.Platform.ClockSetFile
	set := kernel.Status&unix.STA_UNSYNC == 0 ||
		b.root.Exists("/run/systemd/timesync/synchronized") ||
		marker != "" && Root("").Exists(marker)
	b.clockWasSet.Store(set)
	return set
}

func isPlausible(now time.Time) bool { return now.Year() >= firstPlausibleYear }

// adjustedByNTP recognises BusyBox's ntpd, which gives the kernel no error bounds,
// so that STA_UNSYNC is back within a second. STA_PLL lasts, but the reference
// ntpd turns it on before it has the time. The proof is a measured offset, or
// STA_FREQHOLD, which BusyBox sets with its first adjustments.
func adjustedByNTP(kernel *unix.Timex) bool {
	return kernel.Status&unix.STA_PLL != 0 && (kernel.Offset != 0 || kernel.Status&unix.STA_FREQHOLD != 0)
}

func kernelClockState() *unix.Timex {
	var state unix.Timex // With no mode bits the call changes nothing.
	if _, err := unix.Adjtimex(&state); err != nil {
		return &unix.Timex{Status: unix.STA_UNSYNC}
	}
	return &state
}
