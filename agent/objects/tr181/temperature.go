package tr181

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/internal/datetime"
)

// noReading is below absolute zero: TR-181's value for "none yet".
const noReading = -274

// sensors remembers the extremes among the readings that were asked for.
// Nothing polls in between.
type sensors struct {
	Sources
	resetter datamodel.Writer

	mu sync.Mutex
	// histories is keyed by the row's path.
	histories map[string]history
}

type history struct {
	reset                   time.Time
	latest, lowest, highest sample
	failing                 bool
}

type sample struct {
	celsius int32
	taken   time.Time
}

func emptyHistory(reset time.Time) history {
	none := sample{celsius: noReading}
	return history{reset: reset, latest: none, lowest: none, highest: none}
}

func newSensors(sources Sources) *sensors {
	s := &sensors{Sources: sources}
	s.resetter = datamodel.Writer{Volatile: true, Apply: s.reset}
	return s
}

func (s *sensors) declare(status *datamodel.Object) {
	rows(status, "TemperatureSensor", s.System.Sensors, func(t datamodel.Table, _ int, sensor uint32) {
		t.Row(sensor+1, func(o *datamodel.Object) { s.declareSensor(o, sensor) })
	})
}

func (s *sensors) declareSensor(o *datamodel.Object, sensor uint32) {
	o.FunctionalKey("Name")
	o.AliasBy("Name")
	enable := datamodel.BoolSetting("Enable", true)
	o.Settings(&s.resetter, enable)
	o.TriggerCommand("Reset")
	if o.IsFor(datamodel.CWMP) {
		o.Live("Reset", boolean(), "false", &s.resetter)
	}
	group(o, func() string { return s.System.SensorName(sensor) }, func(name string) { o.String("Name", name) })

	enabled := enable.In(o)
	read := func() history {
		if !enabled {
			return emptyHistory(time.Time{})
		}
		return s.measure(o.Path(), sensor)
	}
	group(o, read, func(h history) {
		status := enabledIf(enabled)
		if h.failing {
			status = "Error"
		}
		o.String("Status", status)
		o.Time("ResetTime", h.reset)
		// The standard would let Value refuse active notification, but an
		// operator has a real use for it.
		o.Value("Value", datamodel.Spec{Type: datamodel.Int, Volatile: true}, strconv.Itoa(int(h.latest.celsius)))
		o.Value("LastUpdate", noActiveNotify(datamodel.DateTime), datetime.Format(h.latest.taken))
		o.Int("MinValue", h.lowest.celsius)
		o.Time("MinTime", h.lowest.taken)
		o.Int("MaxValue", h.highest.celsius)
		o.Time("MaxTime", h.highest.taken)
	})
}

func (s *sensors) measure(row string, sensor uint32) history {
	celsius, err := s.System.Celsius(sensor)
	now := s.now()
	s.mu.Lock()
	defer s.mu.Unlock()
	h, known := s.histories[row]
	if !known {
		h = emptyHistory(now)
	}
	h.failing = err != nil || celsius <= noReading
	if !h.failing {
		h.latest = sample{celsius, now}
		if h.lowest.celsius == noReading || celsius < h.lowest.celsius {
			h.lowest = h.latest
		}
		if celsius > h.highest.celsius {
			h.highest = h.latest
		}
	}
	if s.histories == nil {
		s.histories = map[string]history{}
	}
	s.histories[row] = h
	return h
}

// reset forgets the history of a sensor that is reset or disabled.
func (s *sensors) reset(_ context.Context, changes []datamodel.Change) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, change := range changes {
		row, name := datamodel.Path(change.Path).Split()
		if name == "Reset" && change.Value == "true" || name == "Enable" && change.Value == "false" {
			delete(s.histories, row)
		}
	}
	return nil
}
