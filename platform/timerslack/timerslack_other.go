//go:build !linux

package timerslack

// Usual calls start. Only Linux has a timer slack.
func Usual(start func() error) error { return start() }
