// Package event keeps the Inform events that the ACS has not yet confirmed
// (TR-069 3.7.1.5).
package event

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Code is an Inform event code.
type Code string

// The standard codes that the agent raises.
const (
	Bootstrap                  Code = "0 BOOTSTRAP"
	Boot                       Code = "1 BOOT"
	Periodic                   Code = "2 PERIODIC"
	Scheduled                  Code = "3 SCHEDULED"
	ValueChange                Code = "4 VALUE CHANGE"
	ConnectionRequest          Code = "6 CONNECTION REQUEST"
	TransferComplete           Code = "7 TRANSFER COMPLETE"
	DiagnosticsComplete        Code = "8 DIAGNOSTICS COMPLETE"
	AutonomousTransferComplete Code = "10 AUTONOMOUS TRANSFER COMPLETE"
	DUStateChangeComplete      Code = "11 DU STATE CHANGE COMPLETE"
	Wakeup                     Code = "13 WAKEUP"
	Heartbeat                  Code = "14 HEARTBEAT"
	MReboot                    Code = "M Reboot"
	MDownload                  Code = "M Download"
	MScheduleDownload          Code = "M ScheduleDownload"
	MUpload                    Code = "M Upload"
	MScheduleInform            Code = "M ScheduleInform"
	MChangeDUState             Code = "M ChangeDUState"
)

// maxPerInform is the size of the Inform's event list (TR-069 A.3.3.1).
const maxPerInform = 64

// Event is one entry of an Inform's event list.
type Event struct {
	Code       Code   `json:"code"`
	CommandKey string `json:"command_key,omitempty"`
}

// isMultiple reports whether each occurrence gets an entry of its own (TR-069 Table 8).
func (e Event) isMultiple() bool { return strings.HasPrefix(string(e.Code), "M ") }

// List makes an Inform's event list: single events once, in the order of their
// numbers, then the M events.
func List(events []Event) []Event {
	var single, multiple []Event
	for _, e := range events {
		if e.isMultiple() {
			multiple = append(multiple, e)
		} else if !slices.Contains(single, e) {
			single = append(single, e)
		}
	}
	slices.SortStableFunc(single, func(a, b Event) int { return cmp.Compare(a.number(), b.number()) })
	return append(single, multiple...)
}

// number is the one that a standard code begins with. A vendor's code comes after all of those.
func (e Event) number() int {
	digits, _, _ := strings.Cut(string(e.Code), " ")
	if number, err := strconv.Atoi(digits); err == nil {
		return number
	}
	return math.MaxInt
}
