package tr135

import (
	"slices"
	"strconv"

	"github.com/stbagent/stbagent/platform"
)

// readings are the hardware's values for the parameters of one object.
type readings []reading

type reading struct{ name, value string }

// value leaves out what TR-135 has no word for, such as 256QAM.
func (all readings) value(p *param) (string, bool) {
	for _, r := range all {
		if r.name == p.name {
			return r.value, p.spec.Enum == nil || slices.Contains(p.spec.Enum, r.value)
		}
	}
	return "", false
}

func (all *readings) add(name, value string) { *all = append(*all, reading{name, value}) }

func (all *readings) flag(name string, value bool) { all.add(name, strconv.FormatBool(value)) }

// text adds nothing for the empty string.
func (all *readings) text(name, value string) {
	if value != "" {
		all.add(name, value)
	}
}

// setting adds nothing for zero.
func (all *readings) setting(name string, value uint32) {
	all.unsigned(name, platform.Measure{Value: int64(value), Known: value != 0})
}

// unsigned wraps, as TR-106 counters do.
func (all *readings) unsigned(name string, m platform.Measure) {
	if m.Known {
		all.add(name, strconv.FormatUint(uint64(uint32(m.Value)), 10))
	}
}

func (all *readings) signed(name string, m platform.Measure) {
	if m.Known && int64(int32(m.Value)) == m.Value {
		all.add(name, strconv.FormatInt(m.Value, 10))
	}
}

// thousands rounds to a unit that is 1000 times as large, and stops at zero.
func thousands(m platform.Measure) platform.Measure {
	m.Value = max(m.Value+500, 0) / 1000
	return m
}
