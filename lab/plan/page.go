package plan

import (
	"fmt"
	"slices"

	"github.com/stbagent/stbagent/cwmpclient"
	"github.com/stbagent/stbagent/lab/report"
)

// Page presents the plan.
func (p *Plan) Page() report.Page {
	page := p.Overview()
	page.Sections = append(page.Sections,
		report.Section{Heading: "What was assumed", Items: slices.Concat(p.DescribeACS(), p.Assumptions())},
		report.Section{Heading: "Recommended lines for agent.yaml", Code: p.Config},
	)
	return page
}

// Overview is the first part of the page: the conclusion, the outcome and the cost.
func (p *Plan) Overview() report.Page {
	page := report.Page{
		Title: fmt.Sprintf("Power cut: %s at %s sessions a second", report.Boxes(p.Devices), report.Rate(p.Capacity)),
		Conclusion: fmt.Sprintf("With a boot window of %s, %s.",
			report.Seconds(p.BootMaxSeconds), p.Recommended.describe()),
		Summary: fmt.Sprintf("With the current boot delay (%s), %s. At its capacity, the ACS could take all of them in %s.",
			report.Window(p.Current.BootMinSeconds, p.Current.BootMaxSeconds), p.Current.describe(), report.Seconds(p.LimitSeconds)),
	}
	page.Sections = slices.Concat([]report.Section{p.outcomeSection()}, p.chartSections(), []report.Section{p.costSection()})
	if p.ChangesInterval() {
		page.Warnings = append(page.Warnings, fmt.Sprintf("%s That leaves too little for a storm, so the recommendation lengthens the interval to %s.",
			p.describePeriodic(p.Current.IntervalSeconds), report.Seconds(p.IntervalSeconds)))
	}
	return page
}

// ChangesInterval reports whether the recommendation includes a longer periodic interval.
func (p *Plan) ChangesInterval() bool { return p.IntervalSeconds != p.Current.IntervalSeconds }

func (o Outcome) describe() string {
	failures := report.Quantity(o.Refusals, "refusal", "refusals")
	if o.Refusals == 0 {
		failures = "no refusals"
	}
	if o.Timeouts > 0 {
		failures += " and " + report.Quantity(o.Timeouts, "time-out", "time-outs")
	}
	if o.AllInSeconds == nil {
		return fmt.Sprintf("some boxes are still not back %s after a power cut, with %s", report.Seconds(float64(len(o.In))), failures)
	}
	return fmt.Sprintf("every box is back %s after a power cut, with %s", report.Seconds(*o.AllInSeconds), failures)
}

func (o Outcome) timeUntil(seconds *float64) string {
	if seconds == nil {
		return "over " + report.Seconds(float64(len(o.In)))
	}
	return report.Seconds(*seconds)
}

func (p *Plan) eachOutcome(visit func(name string, o Outcome)) {
	visit("No delay", p.NoDelay)
	visit("Current", p.Current)
	visit("Recommended", p.Recommended)
}

// outcomeSection compares the three simulations.
func (p *Plan) outcomeSection() report.Section {
	table := &report.Table{Columns: []string{"Config", "Boot delay", "Peak a second", "Refusals", "99% in", "All in"}}
	if p.Queue != 0 {
		table.Columns[3] = "Refusals and time-outs"
	}
	p.eachOutcome(func(name string, o Outcome) {
		table.Add(name, report.Window(o.BootMinSeconds, o.BootMaxSeconds),
			report.Count(o.PeakRate), report.Count(o.Refusals+o.Timeouts), o.timeUntil(o.MostInSeconds), o.timeUntil(o.AllInSeconds))
	})
	return report.Section{
		Heading: "Outcome", Table: table,
		Note: "These are simulated, and times count from when the first box has booted. A box is in once it has had a session. One that the ACS refuses tries again.",
	}
}

// chartSections show the course of the three simulations.
func (p *Plan) chartSections() []report.Section {
	arrivals := &report.Chart{
		XLabel: "Time since the first box booted", YLabel: "Attempts a second", Step: 1, Timed: true,
		Logarithmic: true, Limit: p.Capacity, LimitName: "Capacity",
	}
	progress := &report.Chart{XLabel: arrivals.XLabel, YLabel: "Boxes in", Step: 1, Timed: true}
	p.eachOutcome(func(name string, o Outcome) {
		arrivals.Series = append(arrivals.Series, report.Counts(name, o.Arrivals))
		progress.Series = append(progress.Series, report.Counts(name, o.In))
	})
	return []report.Section{{Heading: "Load on the ACS", Chart: arrivals}, {Heading: "Recovery", Chart: progress}}
}

// costSection says what the recommended window means for a single box, and what it does not protect against.
func (p *Plan) costSection() report.Section {
	return report.Section{Heading: "What the window costs", Items: []string{
		fmt.Sprintf("A box that is switched on calls the ACS after %s on average, and %s at most. An ACS that knows its address can reach it sooner.",
			report.Seconds(p.BootMaxSeconds/2), report.Seconds(p.BootMaxSeconds)),
		"The same wait follows the network's return, a new address and leaving standby, unless those have windows of their own.",
		fmt.Sprintf("After an ordered reboot or an upgrade a box calls within %s (jitter.reboot_max), and a new box within %s (jitter.bootstrap_max).",
			report.Seconds(p.RebootMaxSeconds), report.Seconds(p.BootstrapMaxSeconds)),
		fmt.Sprintf("So the plan does not cover a whole district of new boxes, or a mass reboot. Of new boxes, switch on at most %s at once, or raise bootstrap_max to boot_max. Reboot at most %s at once.",
			report.Count(p.boxesWithin(p.BootstrapMaxSeconds)), report.Boxes(p.boxesWithin(p.RebootMaxSeconds))),
	}}
}

// boxesWithin is how many boxes can call within so many seconds, at the rate of the recommended storm.
func (p *Plan) boxesWithin(seconds float64) int {
	return max(1, int(float64(p.Devices)*seconds/max(p.BootMaxSeconds, p.BootSpreadSeconds)))
}

// DescribeACS says how the simulated ACS behaves.
func (p *Plan) DescribeACS() []string {
	capacity := report.Rate(p.Capacity)
	refusal := "without Retry-After"
	if p.RetryAfterSeconds > 0 {
		refusal = fmt.Sprintf("with Retry-After: %g", p.RetryAfterSeconds)
	}
	if p.Queue == 0 {
		return []string{fmt.Sprintf("The ACS admits %s sessions a second. It refuses the rest at once, %s.", capacity, refusal)}
	}
	limit := fmt.Sprintf("It refuses once %s are waiting, %s.", report.Count(p.Queue), refusal)
	if p.Queue == UnlimitedQueue {
		limit = "It never refuses."
	}
	whenIdle := ""
	if p.SessionSeconds > 0 {
		whenIdle = fmt.Sprintf(", and a session takes %s when it is idle", report.Seconds(p.SessionSeconds))
	}
	return []string{
		fmt.Sprintf("The ACS sustains %s sessions a second%s.", capacity, whenIdle),
		fmt.Sprintf("Beyond that, sessions wait their turn and it finishes %s a second. %s A box gives up after waiting %s.",
			report.Rate(p.OverloadedCapacity), limit, report.Seconds(cwmpclient.DefaultTimeout.Seconds())),
	}
}

// Assumptions lists what the simulation takes as given about the boxes.
func (p *Plan) Assumptions() []string {
	items := []string{fmt.Sprintf("Power returns to %s at one instant, in a fleet of %s. Each has registered with the ACS before.",
		report.Boxes(p.Devices), report.Count(p.Fleet))}
	if p.BootSpreadSeconds > 0 {
		items = append(items, fmt.Sprintf("Their boot times are spread evenly over %s.", report.Seconds(p.BootSpreadSeconds)))
	} else {
		items = append(items, "They all take equally long to boot, which is the worst case.")
	}
	if p.IntervalSeconds > 0 {
		items = append(items, p.describePeriodic(p.IntervalSeconds)+" Each costs the ACS as much as a boot.")
	}
	if p.HeadroomPercent > 0 {
		items = append(items, fmt.Sprintf("The window leaves at least %d%% of the capacity unused.", p.HeadroomPercent))
	}
	return items
}

func (p *Plan) describePeriodic(intervalSeconds float64) string {
	return fmt.Sprintf("The fleet's periodic Informs, every %s, take %.0f%% of the capacity.",
		report.Seconds(intervalSeconds), 100*float64(p.Fleet)/intervalSeconds/min(p.Capacity, p.OverloadedCapacity))
}
