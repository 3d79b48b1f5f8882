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

func TestParseTakesTheSpellingsOfScripts(t *testing.T) {
	want := time.Date(2026, 5, 1, 4, 0, 0, 0, time.UTC)
	for _, text := range []string{
		"2026-05-01T12:00:00+0800", "2026-05-01T12:00:00.000+0800", "2026-05-01T12:00:00+08", "2026-04-30T22:30:00-0530",
		"2026-05-01 12:00:00+08:00", "2026-05-01 12:00:00 +0800", "2026-05-01 04:00:00", "2026-05-01t04:00:00z", "20260501T040000Z",
	} {
		if got, err := Parse(text); err != nil || !got.Equal(want) {
			t.Errorf("%s reads as %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "2026-05-01", "2026-05-01T12:00:00+8", "2026-05-01T12:00:00 CST", "2026-02-30T12:00:00Z", "0001-01-01T00:00:00+0800"} {
		if got, err := Parse(text); err == nil {
			t.Errorf("%s reads as %v", text, got)
		}
	}
}
