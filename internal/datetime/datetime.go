// Package datetime reads and writes the dateTime of TR-106 3.2.1. Until its
// clock is set, a box gives a time since boot, which counts from the year 1 and
// has no zone (TR-069 A.2.1). The zero Time is the Unknown Time.
package datetime

import (
	"errors"
	"strings"
	"time"

	"github.com/stbagent/stbagent/platform"
)

const (
	secondsLayout      = "2006-01-02T15:04:05"
	microsecondsLayout = secondsLayout + ".999999"
)

// SinceBoot returns the time that stands for an uptime.
func SinceBoot(uptime time.Duration) time.Time { return time.Time{}.Add(uptime) }

// IsAbsolute is false for a time since boot and for the Unknown Time.
func IsAbsolute(instant time.Time) bool { return instant.Year() >= 1000 }

// Now is the clock's time, or the time since boot until the clock is set.
func Now(clock platform.Clock) time.Time {
	if clock.ClockTrusted() {
		return clock.Now()
	}
	return SinceBoot(clock.Uptime())
}

// Format writes a parameter's value: in UTC, and to the microsecond.
func Format(instant time.Time) string { return format(instant.UTC(), microsecondsLayout) }

// FormatLocal writes whole seconds, and keeps the instant's zone.
func FormatLocal(instant time.Time) string { return format(instant, secondsLayout) }

func format(instant time.Time, layout string) string {
	if IsAbsolute(instant) || instant.IsZero() {
		layout += "Z07:00"
	}
	return instant.Format(layout)
}

// Parse takes a dateTime without a zone to be in UTC. It also takes the other
// spellings that scripts print: a space for the T, and an offset such as +0800 or +08.
func Parse(text string) (time.Time, error) {
	text = strings.ToUpper(text)
	for _, layout := range [...]string{secondsLayout, time.DateTime, "20060102T150405"} {
		for _, zone := range [...]string{"Z07:00", "", "Z0700", "Z07", " Z07:00", " Z0700"} {
			instant, err := time.Parse(layout+zone, text)
			if err != nil {
				continue
			}
			if year := instant.UTC().Year(); year < 1 || year > 9999 {
				return instant, errors.New("the year is not between 1 and 9999")
			}
			return instant, nil
		}
	}
	return time.Time{}, errors.New("expected a date and time, such as 2026-05-01T12:00:00Z")
}
