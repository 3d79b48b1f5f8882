package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/stbagent/stbagent/lab/report"
)

// Result is what a run measured. Sessions still open at its end are left out.
type Result struct {
	ACS             string   `json:"acs"`
	Scenario        Scenario `json:"scenario"`
	Devices         int      `json:"devices"`
	BootMinSeconds  float64  `json:"boot_min_seconds"`
	BootMaxSeconds  float64  `json:"boot_max_seconds"`
	IntervalSeconds float64  `json:"interval_seconds"`
	OutageSeconds   float64  `json:"outage_seconds,omitzero"`
	Seconds         float64  `json:"duration_seconds"`

	Succeeded int            `json:"succeeded"`
	Failed    int            `json:"failed"`
	Failures  map[string]int `json:"failures"`
	// FirstError is the text of the first failure that the scenario did not cause.
	FirstError string `json:"first_error,omitzero"`
	// Unfinished sessions were still open at the end.
	Unfinished int `json:"unfinished"`
	// Refusals are the failures with status 503 or 429.
	Refusals int `json:"refusals"`
	// Response runs from before connecting until the InformResponse, and Session
	// until the end of a successful session.
	Response Times `json:"response_ms"`
	Session  Times `json:"session_ms"`
	// SessionsPerSecond is Succeeded over the time from the first attempt to the last success.
	SessionsPerSecond float64 `json:"sessions_per_second"`
	PeakRate          int     `json:"peak_rate"`
	PeakInFlight      int     `json:"peak_in_flight"`

	// DevicesIn have had a successful session. MostInSeconds and AllInSeconds
	// are when 99% and 100% had, or nil.
	DevicesIn     int      `json:"devices_in"`
	MostInSeconds *float64 `json:"seconds_until_99_percent"`
	AllInSeconds  *float64 `json:"seconds_until_all"`

	// These have one entry for each second.
	Arrivals       []int `json:"arrivals_per_second"`
	FailedArrivals []int `json:"failures_per_second"`
	InFlight       []int `json:"peak_in_flight_per_second"`

	Generator Generator `json:"generator"`
}

// Page presents the result.
func (r *Result) Page() report.Page {
	page := report.Page{
		Title:   fmt.Sprintf("Fleet: %s boxes, %s", report.Count(r.Devices), r.Scenario),
		Summary: fmt.Sprintf("Ran for %s against %s. %s", report.Seconds(r.Seconds), r.ACS, r.describeScenario()),
	}
	if r.Generator.Bottleneck != "" {
		page.Warnings = []string{"The generator was the bottleneck, not the ACS. " + r.Generator.Bottleneck}
	}
	add := func(section report.Section) { page.Sections = append(page.Sections, section) }
	add(report.Section{Heading: "Sessions", Table: &report.Table{
		Columns: []string{"Succeeded", "Failed", "Unfinished", "Peak a second", "Peak in flight", "Boxes in", "99% in", "All in"},
		Rows: [][]string{{
			report.Count(r.Succeeded), report.Count(r.Failed), report.Count(r.Unfinished), report.Count(r.PeakRate),
			report.Count(r.PeakInFlight), report.Count(r.DevicesIn), formatTimeUntil(r.MostInSeconds), formatTimeUntil(r.AllInSeconds),
		}},
	}})
	if r.Failed > 0 {
		add(r.failureSection())
	}
	if r.Succeeded > 0 {
		add(r.responseSection())
	}
	add(report.Section{Heading: "Load", Chart: &report.Chart{
		XLabel: "Seconds since the start", YLabel: "Sessions", Step: 1,
		Series: []report.Series{
			report.Counts("Arrivals a second", r.Arrivals), report.Counts("Failures a second", r.FailedArrivals),
			report.Counts("Peak in flight", r.InFlight),
		},
	}})
	add(report.Section{Heading: "Generator", Note: fmt.Sprintf("It used %s of CPU time on %d CPUs, and %.0f kB for each idle agent.",
		report.Seconds(r.Generator.CPUSeconds), r.Generator.CPUs, float64(r.Generator.BytesPerAgent)/1000)})
	return page
}

func (r *Result) describeScenario() string {
	text := "No periodic Informs."
	if r.IntervalSeconds > 0 {
		text = "Periodic Informs every " + report.Seconds(r.IntervalSeconds) + "."
	}
	switch r.Scenario {
	case PowerCut:
		return "Boot delay: " + report.Window(r.BootMinSeconds, r.BootMaxSeconds) + ". " + text
	case Outage:
		return "The ACS was unreachable for the first " + report.Seconds(r.OutageSeconds) + ". " + text
	}
	return text
}

func (r *Result) failureSection() report.Section {
	section := report.Section{Heading: "Failures", Table: &report.Table{Columns: []string{"Cause", "Sessions"}}}
	if r.FirstError != "" {
		section.Note = "The first: " + r.FirstError
	}
	commonestFirst := func(a, b string) int { return cmp.Or(r.Failures[b]-r.Failures[a], cmp.Compare(a, b)) }
	for _, cause := range slices.SortedFunc(maps.Keys(r.Failures), commonestFirst) {
		section.Table.Add(cause, report.Count(r.Failures[cause]))
	}
	return section
}

func (r *Result) responseSection() report.Section {
	times := &report.Table{Columns: []string{"From connecting until", "Min", "Mean", "p99", "Max"}}
	times.Add(append([]string{"InformResponse"}, r.Response.Cells()...)...)
	times.Add(append([]string{"End of session"}, r.Session.Cells()...)...)
	histogram := &report.Chart{XLabel: "InformResponse within, ms", YLabel: "Sessions"}
	var counts []int
	for _, bucket := range r.Response.Histogram {
		histogram.Categories = append(histogram.Categories, fmt.Sprint(bucket.UpTo))
		counts = append(counts, bucket.Count)
	}
	histogram.Series = []report.Series{report.Counts("Sessions", counts)}
	return report.Section{Heading: "Response time", Table: times, Chart: histogram}
}

func formatTimeUntil(seconds *float64) string {
	if seconds == nil {
		return "not reached"
	}
	return report.Seconds(*seconds)
}
