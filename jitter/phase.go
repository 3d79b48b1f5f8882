package jitter

import "time"

// OwnReference returns a box's own reference time for a recurring report,
// uniform over the interval. It depends only on its arguments, so it survives
// reboots without being stored, and the boxes stay spread out after a power cut.
func OwnReference(identity, purpose string, interval time.Duration) time.Time {
	stable := NewSource(identity+"\x00"+purpose, 0)
	return time.UnixMilli(stable.Int64N(max(1, interval.Milliseconds())))
}

// UntilSlot returns the time from now to the next instant reference +
// j*interval, for a whole j of either sign. It is above zero and at most
// interval. Milliseconds hold years 1 to 9999, which a Duration cannot.
func UntilSlot(now, reference time.Time, interval time.Duration) time.Duration {
	period := max(1, interval.Milliseconds())
	past := (now.UnixMilli() - reference.UnixMilli()) % period
	if past < 0 {
		past += period
	}
	return time.Duration(period-past)*time.Millisecond - time.Duration(now.Nanosecond())%time.Millisecond
}
