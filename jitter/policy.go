package jitter

import (
	"fmt"
	"time"
)

// MaxWindow is the longest delay that a policy may ask for.
const MaxWindow = 24 * time.Hour

// Policy sets how widely a fleet spreads its reaction to an event that all its
// boxes see at once. A nil limit follows BootMax.
type Policy struct {
	BootMin       time.Duration  `key:"boot_min" max:"24h"`
	BootMax       time.Duration  `key:"boot_max" max:"24h"`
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

// Cause is something that many boxes notice together.
type Cause uint8

// The causes that have a window.
const (
	Boot Cause = iota
	NetworkBack
	AddressChange
	NewACS
	ClockStep
	Wakeup
	BrokerConnect
)

// Window returns the range of delays that follow cause.
func (p Policy) Window(cause Cause) Window {
	if own := *p.Limit(cause); own != nil {
		return Window{Max: *own}
	}
	return Window{Min: p.BootMin, Max: p.BootMax}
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
	}[cause]
}

// Validate checks the rule that involves two fields.
func (p Policy) Validate() error {
	if p.BootMin > p.BootMax {
		return fmt.Errorf("boot_min (%v) must not exceed boot_max (%v)", p.BootMin, p.BootMax)
	}
	return nil
}
