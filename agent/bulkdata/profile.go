package bulkdata

import (
	"strconv"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/internal/sample"
	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/jitter"
)

// profile is one row's settings at one moment. They are canonical, so
// converting them cannot fail.
type profile struct {
	text              [settingCount]string
	references, query []sample.Reference
}

func rowPath(table string, number uint32) string {
	return table + strconv.FormatUint(uint64(number), 10) + "."
}

func (r *Reporter) stored(path string) string {
	value, _ := r.Model.Stored(path)
	return value
}

func (r *Reporter) readProfile(row string) *profile {
	p := &profile{references: r.readReferences(row + "Parameter."), query: r.readReferences(row + "HTTP.RequestURIParameter.")}
	for id, s := range settings() {
		path := row + s.name
		if s.object != "" {
			path = row + s.object + "." + s.name
		}
		value, chosen := r.Model.Stored(path)
		if !chosen {
			value = s.factory
		}
		p.text[id] = value
	}
	return p
}

func (r *Reporter) readReferences(table string) (references []sample.Reference) {
	for _, number := range r.Model.StoredRows(table) {
		row := rowPath(table, number)
		if path := r.stored(row + "Reference"); path != "" {
			references = append(references, sample.Reference{Path: path, Name: r.stored(row + "Name"), Exclude: r.stored(row+"Exclude") == "true"})
		}
	}
	return references
}

func (p *profile) is(id settingID) bool { return p.text[id] == "true" }

func (p *profile) number(id settingID) int64 {
	n, _ := strconv.ParseInt(p.text[id], 10, 64)
	return n
}

func (p *profile) seconds(id settingID) time.Duration {
	return time.Duration(p.number(id)) * time.Second
}

func (p *profile) rhythm() schedule.Rhythm {
	rhythm := schedule.Rhythm{Interval: p.seconds(interval)}
	// Earlier years are Unknown Time, or a time since boot (TR-106 3.2.1).
	if reference, _ := datamodel.ParseTime(p.text[timeReference]); reference.Year() >= 1000 {
		rhythm.Reference = reference
	}
	return rhythm
}

func (p *profile) retry() jitter.Retry {
	return jitter.Retry{MinimumWait: p.seconds(retryWait), Multiplier: uint32(p.number(retryMultiplier))}
}
