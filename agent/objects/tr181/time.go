package tr181

import (
	"strings"
	"sync"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/internal/datetime"
	"github.com/stbagent/stbagent/platform"
)

// now is the time in whole seconds, which counts from boot until the clock is set.
func (s Sources) now() time.Time { return datetime.Now(s.Clock).Truncate(time.Second) }

func (s Sources) declareTimeStatus(o *datamodel.Object) {
	s.External.Writable(o, "Enable", boolean(), "true")
	knownSet := func() bool { return platform.ClockKnownSet(s.Clock) }
	group(o, knownSet, func(set bool) {
		status := "Unsynchronized"
		if set {
			status = "Synchronized"
		}
		s.External.Param(o, "Status", oneOf("Disabled", "Unsynchronized", "Synchronized", "Error"), status)
	})
}

// DeclareTime declares the parameters that Device.Time. has in both roots.
func (s Sources) DeclareTime(o *datamodel.Object) {
	group(o, s.System.TimeServers, func(servers []string) {
		for i, name := range [...]string{"NTPServer1", "NTPServer2"} {
			server := ""
			if i < len(servers) && len(servers[i]) <= 64 {
				server = servers[i]
			}
			s.External.Writable(o, name, text(64), server)
		}
	})
	readZone := sync.OnceValue(func() string {
		if zone, published := s.External.Value(o.Path() + "LocalTimeZone"); published {
			return zone
		}
		return s.System.TimeZone()
	})
	group(o, readZone, func(zone string) {
		s.External.Writable(o, "LocalTimeZone", text(256), zone)
	})
	group(o, func() time.Time { return localTime(s.Clock.Now(), readZone()) }, func(local time.Time) {
		o.Value("CurrentLocalTime", noActiveNotify(datamodel.DateTime), datetime.FormatLocal(local))
	})
}

func localTime(now time.Time, zone string) time.Time {
	local := now.In(posixLocation(zone))
	if _, offset := local.Zone(); offset%60 != 0 || max(offset, -offset) > 14*3600 {
		return local.UTC() // POSIX allows offsets that a dateTime cannot carry.
	}
	return local
}

// posixLocation has package time evaluate a TZ string, which it does only as
// the footer of a zone file (RFC 8536). One that it cannot parse gives UTC.
func posixLocation(zone string) *time.Location {
	// Both of the file's blocks have no transition and the one type UTC.
	const block = "TZif2" + "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" +
		"\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" + "\x00\x00\x00\x01" + "\x00\x00\x00\x04" +
		"\x00\x00\x00\x00\x00\x00" + "UTC\x00"
	// The example in TR-181 has a space that POSIX does not allow.
	footer := "\n" + strings.ReplaceAll(zone, " ", "") + "\n"
	location, err := time.LoadLocationFromTZData("", []byte(block+block+footer))
	if err != nil {
		return time.UTC
	}
	return location
}
