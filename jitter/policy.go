package jitter

import (
	"fmt"
	"time"
)

// MaxWindow is the longest delay that a policy may ask for.
const MaxWindow = 24 * time.Hour

// shortWindow is the default width of the window of a boot that is not part of a storm.
const shortWindow = 10 * time.Second

// Policy sets how widely a fleet spreads its reaction to an event that all its
// boxes see at once. A nil limit follows BootMax, but a nil RebootMax or
// BootstrapMax is at most 10 s above BootMin.
type Policy struct {
	BootMin       time.Duration  `key:"boot_min" max:"24h"`
	BootMax       time.Duration  `key:"boot_max" max:"24h"`
	RebootMax     *time.Duration `key:"reboot_max" max:"24h"`
	BootstrapMax  *time.Duration `key:"bootstrap_max" max:"24h"`
	NetworkMax    *time.Duration `key:"network_max" max:"24h"`
	AddressMax    *time.Duration `key:"address_max" max:"24h"`
	NewACSMax     *time.Duration `key:"new_acs_max" max:"24h"`
	ClockStepMax  *time.Duration `key:"clock_step_max" max:"24h"`
	WakeupMax     *time.Duration `key:"wakeup_max" max:"24h"`
	BrokerMax     *time.Duration `key:"broker_max" max:"24h"`
	RetryAfterMax time.Duration  `key:"retry_after_max" max:"24h"`
}

// DefaultPolicy waits 0 to 10 s.
func DefaultPolicy() Policy {
	return Policy{BootMax: 10 * time.Second, RetryAfterMax: time.Hour}
}

// Cause is something that many boxes may notice together.
type Cause uint8

// The causes that have a window.
const (
	// Boot is a boot that may be part of a storm, as after a power cut.
	Boot Cause = iota
	NetworkBack
	AddressChange
	NewACS
	ClockStep
	Wakeup
	BrokerConnect
	// Reboot is a boot that the ACS ordered or an upgrade caused.
	Reboot
	// Bootstrap is the boot of a box that has never registered.
	Bootstrap
)

// CauseOfBoot returns Reboot, Bootstrap or Boot.
func CauseOfBoot(ordered, hasRegistered bool) Cause {
	switch {
	case ordered:
		return Reboot
	case !hasRegistered:
		return Bootstrap
	}
	return Boot
}

// Window returns the range of delays that follow cause.
func (p Policy) Window(cause Cause) Window {
	own := *p.Limit(cause)
	isShortBoot := cause == Reboot || cause == Bootstrap
	switch {
	case own == nil && isShortBoot:
		return Window{Min: p.BootMin, Max: min(p.BootMin+shortWindow, p.BootMax)}
	case own == nil:
		return Window{Min: p.BootMin, Max: p.BootMax}
	case isShortBoot && p.BootMin <= *own:
		return Window{Min: p.BootMin, Max: *own}
	}
	return Window{Max: *own}
}

// DuringBoot returns the policy of a box that has not yet reported a boot with
// this cause. The windows that follow the boot window follow that of this boot,
// so a network that comes up late does not bring the long window back.
func (p Policy) DuringBoot(cause Cause) Policy {
	window := p.Window(cause)
	p.BootMin, p.BootMax = window.Min, window.Max
	return p
}

// Limit returns the field that gives cause a window of its own.
func (p *Policy) Limit(cause Cause) **time.Duration {
	return [...]**time.Duration{
		Boot:          new(*time.Duration),
		NetworkBack:   &p.NetworkMax,
		AddressChange: &p.AddressMax,
		NewACS:        &p.NewACSMax,
		ClockStep:     &p.ClockStepMax,
		Wakeup:        &p.WakeupMax,
		BrokerConnect: &p.BrokerMax,
		Reboot:        &p.RebootMax,
		Bootstrap:     &p.BootstrapMax,
	}[cause]
}

// Validate checks the rule that involves two fields.
func (p Policy) Validate() error {
	if p.BootMin > p.BootMax {
		return fmt.Errorf("boot_min (%v) must not exceed boot_max (%v)", p.BootMin, p.BootMax)
	}
	return nil
}
