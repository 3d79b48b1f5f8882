package tune

import (
	"fmt"
	"strings"

	"github.com/stbagent/stbagent/lab/plan"
	"github.com/stbagent/stbagent/lab/report"
)

// Page presents the result.
func (r *Result) Page() report.Page {
	page := r.Overview()
	page.Title = "Boot window for " + report.Boxes(r.Devices)
	atLeast := ""
	if r.LimitedBy != LimitACS {
		atLeast = "at least "
	}
	page.Summary = fmt.Sprintf("The ACS at %s sustains %s%s sessions a second, as measured on %s. %s",
		r.ACS, atLeast, report.Rate(r.Capacity), report.Date(r.Started), page.Summary)
	page.Warnings = append(page.Warnings, r.warnings()...)
	page.Sections = append(page.Sections,
		r.rampSection(), r.proofSection(), r.assumptionSection(),
		report.Section{Heading: "Left in the ACS's database", Note: r.Left.String()},
		report.Section{Heading: "Lines for agent.yaml", Code: r.Config},
		r.parameterSection(),
	)
	return page
}

func (r *Result) warnings() (warnings []string) {
	const longer = " The ACS may sustain more, so the window may be longer than it needs to be."
	switch r.LimitedBy {
	case LimitCeiling:
		warnings = append(warnings, "The load reached its ceiling, --max-rate, with no sign of overload."+longer)
	case LimitGenerator:
		warnings = append(warnings, "The generator was the limit, not the ACS: this machine ran short of CPU, files, ports or simulated boxes."+longer)
	case LimitTime:
		warnings = append(warnings, "The time for raising the load ran out with no sign of overload."+longer)
	}
	if r.Queue == plan.UnlimitedQueue {
		warnings = append(warnings, "The ACS refused nothing at these rates, so it is taken never to refuse. If it does under more load, "+
			"the figures for the current delay and for no delay may be far off: give its Retry-After with --retry-after.")
	}
	if !r.Proven {
		warnings = append(warnings, "The window is not proven: no trial storm passed, and this one is wider than any that was tried. Try again when the ACS is quieter, or with a lower --max-rate.")
	}
	return warnings
}

func (r *Result) rampSection() report.Section {
	table := &report.Table{Columns: []string{"Sessions a second", "Session time", "Failed", "Verdict"}}
	for _, step := range r.Steps {
		table.Add(report.Rate(step.Rate), report.Seconds(step.SessionMS/1000), report.Count(step.Failed), string(step.Verdict))
	}
	items := r.DescribeACS()
	if r.Queue != 0 {
		items = append(items, "The capacity is the best step's rate, or what the ACS finished when overloaded if that is less. Each trial storm that fails lowers it by a fifth, and the next is played at the whole of it.")
	}
	return report.Section{
		Heading: "What was measured", Items: items, Table: table,
		Note: "Real agents on simulated boxes booted at an even pace, for a few seconds at each rate.",
	}
}

func (r *Result) proofSection() report.Section {
	table := &report.Table{Columns: []string{"Window", "Sessions a second", "Boots", "Failed", "Took", "Verdict"}}
	for _, proof := range r.Proofs {
		table.Add(report.Seconds(proof.BootMaxSeconds), report.Rate(proof.Rate), report.Count(proof.Boots),
			report.Count(proof.Failed), report.Seconds(proof.Seconds), proof.verdict())
	}
	return report.Section{
		Heading: "Trial storm", Table: table,
		Note: "Boxes booted at random, after a rest, at the rate of the planned storm's busiest part or above. It passes if the ACS keeps up and no boot fails, or at most one in a thousand if the ACS has a fixed limit.",
	}
}

func (r *Result) assumptionSection() report.Section {
	return report.Section{Heading: "What was assumed", Items: append(r.Assumptions(),
		"Real boxes cost the ACS what the simulated ones did. They may cost more: its scripts may treat their product class differently, "+
			"and a few boxes that boot again and again stay in its caches.",
		"The ACS's other work stays as it was during the measurement. If the fleet was calling it then, "+
			"its periodic Informs are counted twice, which lengthens the window.",
	)}
}

func (r *Result) parameterSection() report.Section {
	var lines strings.Builder
	for _, parameter := range r.Parameters {
		fmt.Fprintf(&lines, "%s = %d\n", parameter.Name, parameter.Value)
	}
	return report.Section{
		Heading: "Parameters for boxes in the field", Code: lines.String(),
		Note: fmt.Sprintf("Set these in one request. %s stands for the OUI of the real boxes. Leave RebootMaxMs and BootstrapMaxMs alone. "+
			"Upgrade first any box that lacks those two, since it would wait the whole window after every boot. "+
			"A USP controller has the same Jitter object under Device.LocalAgent.", r.Left.OUI),
	}
}
