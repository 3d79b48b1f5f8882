package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/stbagent/stbagent/lab/report"
)

// Page presents the result.
func (r *Result) Page() report.Page {
	page := report.Page{
		Title:      fmt.Sprintf("Fleet: %s, %s", report.Boxes(r.Devices), r.Scenario),
		Conclusion: r.conclusion(),
		Summary: fmt.Sprintf("Simulated boxes ran for %s against %s, on %s. %s",
			report.Seconds(r.Seconds), r.ACS, report.Date(r.Started), r.describeScenario()),
	}
	if r.Shard != nil {
		page.Summary += fmt.Sprintf(" This is shard %d of %d, which 'stblab merge' joins from their JSON.", r.Shard.Index, r.Shard.Count)
	}
	if r.Shards > 0 {
		page.Summary += fmt.Sprintf(" Merged from %s. The peak in flight is the sum of theirs.", report.Quantity(r.Shards, "shard", "shards"))
	}
	if r.Generator.Bottleneck != "" {
		page.Warnings = []string{"The generator was the bottleneck, not " + r.server() + ". " + r.Generator.Bottleneck}
	}
	add := func(section report.Section) { page.Sections = append(page.Sections, section) }
	add(report.Section{Heading: "Sessions", Note: "A box is in once it has had a successful session.", Table: &report.Table{
		Columns: []string{"Succeeded", "Failed", "Unfinished", "Peak a second", "Peak in flight", "Boxes in", "99% in", "All in"},
		Rows: [][]string{{
			report.Count(r.Succeeded), report.Count(r.Failed), report.Count(r.Unfinished), report.Count(r.PeakRate),
			report.Count(r.PeakInFlight), report.Count(r.DevicesIn), formatTimeUntil(r.MostInSeconds), formatTimeUntil(r.AllInSeconds),
		}},
	}})
	if len(r.NotIn) > 0 {
		add(report.Section{Heading: "Boxes not yet in", Table: countsTable("Why", "Boxes", r.NotIn)})
	}
	if r.Failed > 0 {
		add(r.failureSection())
	}
	if r.Succeeded > 0 {
		add(r.responseSection())
	}
	add(report.Section{Heading: "Load", Chart: &report.Chart{
		XLabel: "Time since the start", YLabel: "Sessions", Step: 1, Timed: true,
		Series: []report.Series{
			report.Counts("Arrivals a second", r.Arrivals), report.Counts("Failures a second", r.FailedArrivals),
			report.Counts("Successes a second", r.Successes), report.Counts("Peak in flight", r.InFlight),
		},
	}})
	add(report.Section{Heading: "Generator", Note: fmt.Sprintf("It used %s of CPU time on %d CPUs, and %.0f kB for each idle agent.",
		report.Seconds(r.Generator.CPUSeconds), r.Generator.CPUs, float64(r.Generator.BytesPerAgent)/1000)})
	return page
}

func (r *Result) conclusion() string {
	outcome := fmt.Sprintf("%s of %s got in", report.Count(r.DevicesIn), report.Boxes(r.Devices))
	if r.AllInSeconds != nil {
		outcome = "Every box was in after " + report.Seconds(*r.AllInSeconds)
	}
	return fmt.Sprintf("%s, with %s; at its busiest %s sustained %s sessions a second.",
		outcome, report.Quantity(r.Failed, "failed session", "failed sessions"), r.server(), report.Rate(r.SustainedRate))
}

func commonestFirst(counts map[string]int) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
}

func countsTable(name, unit string, counts map[string]int) *report.Table {
	table := &report.Table{Columns: []string{name, unit}}
	for _, key := range commonestFirst(counts) {
		table.Add(key, report.Count(counts[key]))
	}
	return table
}

func (r *Result) describeScenario() string {
	text := "No periodic Informs."
	if r.Protocol == protocolUSP {
		text = "Over USP, a session is an attempt to connect, and succeeds once the Connect record is sent."
	}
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
	section := report.Section{Heading: "Failures", Table: countsTable("Cause", "Sessions", r.Failures)}
	if r.FirstError != "" {
		section.Note = "The first: " + r.FirstError
	}
	return section
}

func (r *Result) responseSection() report.Section {
	times := &report.Table{Columns: []string{"From connecting until", "Min", "Mean", "p99", "Max"}}
	response := "InformResponse"
	if r.Protocol == protocolUSP {
		response = "Connect record"
	}
	times.Add(append([]string{response}, r.Response.Cells()...)...)
	if r.Protocol != protocolUSP {
		times.Add(append([]string{"End of session"}, r.Session.Cells()...)...)
	}
	histogram := &report.Chart{XLabel: response + " within, ms", YLabel: "Sessions"}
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
