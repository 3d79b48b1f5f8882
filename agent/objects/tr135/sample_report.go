package tr135

import (
	"strconv"
	"strings"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// report shows the agent's samples to one walk. It copies them when they are first
// needed, so that the lists and their times agree even if an interval ends meanwhile.
type report struct {
	sampler *Sampler

	// lists is nil until the copy is made.
	lists      map[string][]uint32
	length     int
	state      string
	start, end time.Time
}

func (r *report) load() *report {
	if r.lists != nil {
		return r
	}
	s := r.sampler
	s.mu.Lock()
	defer s.mu.Unlock()
	r.lists, r.state = map[string][]uint32{}, "Disabled"
	if s.settings.enabled {
		r.state = "Enabled"
	}
	c := s.collection
	if c == nil {
		// This has no samples, but says which lists the player's totals would give.
		c = newCollection(s.service)
	}
	for path, l := range c.lists {
		r.lists[path] = l.stored
	}
	if r.length = len(c.starts); r.length > 0 {
		r.start = s.schedule.bootTime.Add(c.starts[0]).Round(time.Second)
		r.end = s.schedule.bootTime.Add(c.end).Round(time.Second)
	}
	return r
}

// declareControls declares the parameters of ServiceMonitoring itself.
func (r *report) declareControls(o *datamodel.Object) {
	writer := &r.sampler.writer
	o.Settings(writer, sampleEnable, sampleInterval, reportSamples, fetchSamples, timeReference)
	o.TriggerCommand("ForceSample")
	if o.IsFor(datamodel.CWMP) {
		o.Live("ForceSample", boolean, "false", writer)
	}
	read := func() (report, error) { return *r.load(), nil }
	datamodel.Group(o, read, func(loaded report) {
		o.Value("SampleState", sampleState, loaded.state)
		o.Time("ReportStartTime", loaded.start)
		o.Time("ReportEndTime", loaded.end)
	})
}

func (r *report) has(parent *datamodel.Object, at *object) bool {
	if at == &capabilities || at == &monitoringCapabilities || at == &serviceMonitoring {
		return true
	}
	object := parent.Path()[len(Path):] + at.name + "."
	if !strings.HasPrefix(object, mainStreamTable) {
		return false
	}
	for path := range r.load().lists {
		if strings.HasPrefix(path, object) {
			return true
		}
	}
	return false
}

func (r *report) read(o *datamodel.Object, at *object) (all readings) {
	switch at {
	case &capabilities, &serviceMonitoring:
		return nil
	case &monitoringCapabilities:
		return readings{
			{"MaxActiveMainStreams", strconv.Itoa(maxMainStreams)},
			{"MinSampleInterval", strconv.Itoa(minSampleSeconds)},
			{"MaxReportSamples", strconv.Itoa(maxReportSamples)},
		}
	}
	for _, p := range at.params {
		if !o.Wants(p.name) {
			continue
		}
		stored, exists := r.load().lists[o.Path()[len(Path):]+p.name]
		if !exists && at == &tunerSamples {
			// A tuner has every list, because only a lock shows what its driver measures.
			stored, exists = make([]uint32, r.length), true
		}
		if exists {
			all.add(p.name, formatSamples(stored, p.spec == &signedSamples))
		}
	}
	return all
}

// rows has the streams that are sampled, also once their player has gone, and their metrics.
func (r *report) rows(table string, _ *object) map[uint32]hardware {
	rows := map[uint32]hardware{}
	if !strings.HasPrefix(table, mainStreamTable) {
		return rows
	}
	for path := range r.load().lists {
		if rest, isBelow := strings.CutPrefix(path, table); isBelow {
			segment, _, _ := datamodel.Path(rest).Cut()
			number, _ := segment.Number()
			rows[number] = r
		}
	}
	return rows
}
