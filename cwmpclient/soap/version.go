package soap

import (
	"fmt"
	"strings"
)

// Version is a CWMP version. The zero value means "not stated".
type Version uint8

// The CWMP versions, in order.
const (
	V10 Version = iota + 1
	V11
	V12
	V13
	V14
	// OtherVersion stands for a UseCWMPVersion header that names none of the above.
	OtherVersion
)

const namespacePrefix = "urn:dslforum-org:cwmp-"

func (v Version) String() string {
	if v < V10 || v > V14 {
		return "unknown"
	}
	return [...]string{"1.0", "1.1", "1.2", "1.3", "1.4"}[v-V10]
}

// MarshalText implements encoding.TextMarshaler.
func (v Version) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText reads "1.0" to "1.4".
func (v *Version) UnmarshalText(text []byte) error {
	parsed := parseVersion(string(text))
	if parsed == 0 {
		return fmt.Errorf("%q is not a CWMP version from 1.0 to 1.4", text)
	}
	*v = parsed
	return nil
}

func parseVersion(text string) Version {
	for v := V10; v <= V14; v++ {
		if v.String() == strings.TrimSpace(text) {
			return v
		}
	}
	return 0
}

// namespace is the same for 1.2 and all later versions (TR-069 A.6).
func (v Version) namespace() string {
	switch v {
	case V10:
		return namespacePrefix + "1-0"
	case V11:
		return namespacePrefix + "1-1"
	}
	return namespacePrefix + "1-2"
}

func versionOfNamespace(namespace string) Version {
	return parseVersion(strings.Replace(strings.TrimPrefix(namespace, namespacePrefix), "-", ".", 1))
}

// HasMethod reports false for a method that a later version introduced.
func (v Version) HasMethod(method string) bool {
	switch method {
	case "GetAllQueuedTransfers", "AutonomousTransferComplete":
		return v >= V11
	case "ScheduleDownload", "CancelTransfer", "ChangeDUState", "DUStateChangeComplete", "AutonomousDUStateChangeComplete":
		return v >= V12
	}
	return true
}

// HasEvent reports false for an event code that a later version introduced.
func (v Version) HasEvent(code string) bool {
	switch code {
	case "10 AUTONOMOUS TRANSFER COMPLETE":
		return v >= V11
	case "11 DU STATE CHANGE COMPLETE", "12 AUTONOMOUS DU STATE CHANGE COMPLETE":
		return v >= V12
	case "13 WAKEUP":
		return v >= V13
	case "14 HEARTBEAT":
		return v >= V14
	}
	return v.HasMethod(strings.TrimPrefix(code, "M "))
}
