package plan

import (
	"fmt"

	"github.com/stbagent/stbagent/lab/report"
)

// Page presents the plan.
func (p *Plan) Page() report.Page {
	table := &report.Table{Columns: []string{"Config", "Boot delay", "Peak a second", "Refusals", "99% in", "All in"}}
	arrivals := &report.Chart{
		XLabel: "Seconds since power returned", YLabel: "Attempts a second", Step: 1,
		Logarithmic: true, Limit: float64(p.Capacity), LimitName: "Capacity",
	}
	progress := &report.Chart{XLabel: arrivals.XLabel, YLabel: "Boxes in", Step: 1}
	add := func(name string, o Outcome) {
		table.Add(name, report.Window(o.BootMinSeconds, o.BootMaxSeconds),
			report.Count(o.PeakRate), report.Count(o.Refusals), formatTimeUntil(o.MostInSeconds, o), formatTimeUntil(o.AllInSeconds, o))
		arrivals.Series = append(arrivals.Series, report.Counts(name, o.Arrivals))
		progress.Series = append(progress.Series, report.Counts(name, o.In))
	}
	add("No delay", p.NoDelay)
	add("Current", p.Current)
	add("Recommended", p.Recommended)

	page := report.Page{
		Title: fmt.Sprintf("Power cut: %s boxes at %s sessions a second", report.Count(p.Devices), report.Count(p.Capacity)),
		Summary: fmt.Sprintf("The ACS needs at least %s to admit every box. %s",
			report.Seconds(p.LimitSeconds), p.describeRefusal()),
		Sections: []report.Section{
			{Heading: "Outcome", Table: table},
			{Heading: "Attempts a second", Chart: arrivals},
			{Heading: "Boxes in", Chart: progress},
			{Heading: "Recommended lines for agent.yaml", Code: p.Config},
		},
	}
	if interval := p.Current.IntervalSeconds; interval > 0 {
		periodic := fmt.Sprintf("Periodic Informs every %s take %.0f%% of the capacity.",
			report.Seconds(interval), 100*p.LimitSeconds/interval)
		if p.IntervalSeconds == interval {
			page.Summary += " " + periodic
		} else {
			page.Warnings = append(page.Warnings, fmt.Sprintf("%s That leaves too little for a storm, so the recommendation lengthens the interval to %s.",
				periodic, report.Seconds(p.IntervalSeconds)))
		}
	}
	return page
}

func (p *Plan) describeRefusal() string {
	if p.RetryAfterSeconds == 0 {
		return "It refuses without Retry-After."
	}
	return fmt.Sprintf("It refuses with Retry-After: %g.", p.RetryAfterSeconds)
}

func formatTimeUntil(seconds *float64, o Outcome) string {
	if seconds == nil {
		return "over " + report.Seconds(float64(len(o.In)))
	}
	return report.Seconds(*seconds)
}
