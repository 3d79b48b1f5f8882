package bulkdata

import (
	"strconv"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/internal/sample"
	"github.com/stbagent/stbagent/internal/datetime"
	"github.com/stbagent/stbagent/platform"
)

const (
	perRow    = "ParameterPerRow"
	hierarchy = "ObjectHierarchy"

	collectionTime = "CollectionTime"
)

// report is one interval's values.
type report struct {
	sample.Sample
	uptime time.Duration
	// time is zero if the clock was not set.
	time time.Time
}

// timestamp gives the time of collection. If the clock was not set then, it is
// computed from the uptime.
func (r *report) timestamp(format string, clock platform.Clock) sample.Value {
	instant := r.time
	if instant.IsZero() {
		instant = clock.Now().Add(r.uptime - clock.Uptime())
		if format == iso8601 && !clock.ClockTrusted() {
			instant = datetime.SinceBoot(r.uptime)
		}
	}
	if format == iso8601 {
		return sample.Value{Name: collectionTime, Text: datetime.Format(instant), Type: datamodel.DateTime}
	}
	return sample.Value{Name: collectionTime, Text: strconv.FormatInt(instant.Unix(), 10), Type: datamodel.Long}
}

// encode returns the reports, oldest first, with their Content-Type and BBF-Report-Format.
func (p *profile) encode(reports []*report, clock platform.Clock) (body []byte, contentType, format string) {
	if encodingType.In(p) == "CSV" {
		return p.encodeCSV(reports, clock), "text/csv; charset=UTF-8; header=present", csvFormat.In(p)
	}
	return p.encodeJSON(reports, clock), "application/json; charset=UTF-8", jsonFormat.In(p)
}

func (p *profile) encodeJSON(reports []*report, clock platform.Clock) []byte {
	out := []byte(`{"Report":[`)
	for i, r := range reports {
		if i > 0 {
			out = append(out, ',')
		}
		values := r.Values
		if format := jsonTimestamp.In(p); format != none {
			values = []sample.Value{r.timestamp(format, clock)}
			for _, v := range r.Values {
				if v.Name != collectionTime {
					values = append(values, v)
				}
			}
		}
		if jsonFormat.In(p) == hierarchy {
			out = sample.AppendNested(out, values)
		} else {
			out = sample.AppendFlat(out, values)
		}
	}
	return append(out, "]}"...)
}

func (p *profile) encodeCSV(reports []*report, clock platform.Clock) (out []byte) {
	dialect := sample.CSV{
		FieldSeparator: unescape(fieldSeparator.In(p)),
		RowSeparator:   unescape(rowSeparator.In(p)),
		Quote:          unescape(escapeCharacter.In(p)),
	}
	// row writes the header if r is nil.
	row := func(r *report, fields ...string) {
		if format := csvTimestamp.In(p); format != none {
			first := "ReportTimestamp"
			if r != nil {
				first = r.timestamp(format, clock).Text
			}
			fields = append([]string{first}, fields...)
		}
		out = dialect.AppendRow(out, fields...)
	}
	if csvFormat.In(p) == perRow {
		row(nil, "ParameterName", "ParameterValue", "ParameterType")
		for _, r := range reports {
			for _, v := range r.Values {
				row(r, v.Name, v.Text, v.Type.String())
			}
		}
		return out
	}

	// One header serves every report (N.3.4.2), though table rows come and go between them.
	var names []string
	columns := map[string]int{}
	for _, r := range reports {
		for _, v := range r.Values {
			if _, known := columns[v.Name]; !known {
				columns[v.Name] = len(names)
				names = append(names, v.Name)
			}
		}
	}
	row(nil, names...)
	for _, r := range reports {
		fields := make([]string, len(names))
		for _, v := range r.Values {
			fields[columns[v.Name]] = v.Text
		}
		row(r, fields...)
	}
	return out
}
