package bulkdata

import (
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/internal/sample"
	"github.com/stbagent/stbagent/internal/datetime"
	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/jitter"
)

// profile is one row's settings at one moment.
type profile struct {
	datamodel.Snapshot
	references, query []sample.Reference
}

func (r *Reporter) readProfile(row string) *profile {
	stored := r.Model.Snapshot(row)
	return &profile{stored, readReferences(stored.Rows("Parameter.")), readReferences(stored.Rows("HTTP.RequestURIParameter."))}
}

func readReferences(rows []datamodel.Snapshot) (references []sample.Reference) {
	for _, row := range rows {
		if path := reference.In(row); path != "" {
			references = append(references, sample.Reference{Path: path, Name: referenceName.In(row), Exclude: exclude.In(row)})
		}
	}
	return references
}

func (p *profile) period() schedule.Period {
	period := schedule.Period{Interval: interval.In(p)}
	if instant := timeReference.In(p); datetime.IsAbsolute(instant) {
		period.Reference = instant
	}
	return period
}

func (p *profile) retry() jitter.Retry {
	return jitter.Retry{MinimumWait: retryWait.In(p), Multiplier: uint32(retryMultiplier.In(p))}
}
