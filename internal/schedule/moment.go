// Package schedule decides when the next session opens. Its instants are
// uptimes, which neither step nor stop in a suspend. It starts no timer.
package schedule

import (
	"math"
	"time"

	"github.com/stbagent/stbagent/jitter"
)

// Never is later than any uptime.
const Never = time.Duration(math.MaxInt64)

// Reason says why a session opens when it does.
type Reason string

// The reasons, besides the causes of spreading.
const (
	ForEvent          Reason = "event"
	ForRequest        Reason = "connection request"
	ForNotification   Reason = "active notification"
	ForRetry          Reason = "retry"
	ForOverload       Reason = "Retry-After"
	ForPeriodic       Reason = "periodic"
	ForHeartbeat      Reason = "heartbeat"
	ForReboot         Reason = "unless the box reboots"
	ForReady          Reason = "unless the box's software is ready sooner"
	ForRest           Reason = "rest of a full Inform"
	ForScheduleInform Reason = "ScheduleInform"
)

var spreadReasons = [...]Reason{
	jitter.Boot:          "boot delay",
	jitter.NetworkBack:   "network is back",
	jitter.AddressChange: "address changed",
	jitter.NewACS:        "new ACS",
	jitter.ClockStep:     "clock stepped",
	jitter.Wakeup:        "left standby",
	jitter.Reboot:        "boot delay",
	jitter.Bootstrap:     "boot delay",
}

// Moment is an uptime with its reason.
type Moment struct {
	At  time.Duration
	Why Reason
}

// Earlier returns whichever of m and other comes first.
func (m Moment) Earlier(other Moment) Moment {
	if other.At < m.At {
		return other
	}
	return m
}
