package jitter_test

import (
	"testing"

	"github.com/stbagent/stbagent/jitter"
)

func TestACappedOrWidenedWindowStillSpreads(t *testing.T) {
	row := jitter.Window{Min: 40, Max: 80}
	for name, c := range map[string][2]jitter.Window{
		"no cap":        {row.Below(0), row},
		"a high cap":    {row.Below(80), row},
		"a cap inside":  {row.Below(60), {Min: 30, Max: 60}},
		"a cap below":   {row.Below(10), {Min: 5, Max: 10}},
		"a narrow peer": {row.AsWideAs(jitter.Window{Min: 100, Max: 110}), row},
		"a wide peer":   {row.AsWideAs(jitter.Window{Min: 100, Max: 200}), {Min: 40, Max: 140}},
	} {
		if c[0] != c[1] {
			t.Errorf("%s: got %v, want %v", name, c[0], c[1])
		}
	}
}
