package datetime

import (
	"testing"
	"time"
)

func TestFormatAndParse(t *testing.T) {
	for _, c := range []struct {
		instant     time.Time
		want, local string
	}{
		{time.Time{}, "0001-01-01T00:00:00Z", "0001-01-01T00:00:00Z"},
		{SinceBoot(25*time.Hour + time.Millisecond), "0001-01-02T01:00:00.001", "0001-01-02T01:00:00"},
		{time.Date(2026, 5, 1, 14, 0, 0, 1000, time.FixedZone("", 7200)), "2026-05-01T12:00:00.000001Z", "2026-05-01T14:00:00+02:00"},
	} {
		if got, local := Format(c.instant), FormatLocal(c.instant); got != c.want || local != c.local {
			t.Errorf("got %s and %s, want %s and %s", got, local, c.want, c.local)
		}
		if parsed, err := Parse(c.want); err != nil || !parsed.Equal(c.instant) {
			t.Errorf("%s reads as %v, %v", c.want, parsed, err)
		}
	}
}
