package tune

import (
	"fmt"
	"time"

	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/lab/plan"
	"github.com/stbagent/stbagent/lab/report"
)

// Result is the plan, with the measurements behind it.
type Result struct {
	*plan.Plan
	// Parameters are the recommendation for boxes in the field.
	Parameters []Parameter `json:"parameters"`

	ACS       string    `json:"acs"`
	Started   time.Time `json:"started"`
	Seconds   float64   `json:"duration_seconds"`
	LimitedBy Limit     `json:"limited_by"`
	Steps     []Step    `json:"steps"`
	// Proven means that the last of the Proofs passed, with the recommended window.
	Proven bool    `json:"proven"`
	Proofs []Proof `json:"proofs"`
	Left   Left    `json:"left_in_acs"`
}

// Parameter is a value for SetParameterValues.
type Parameter struct {
	Name  string `json:"name"`
	Value int64  `json:"value"`
}

// Left describes the simulated boxes that the ACS may keep.
type Left struct {
	Boxes        int    `json:"boxes"`
	Sessions     int    `json:"sessions"`
	OUI          string `json:"oui"`
	ProductClass string `json:"product_class"`
	FirstSerial  string `json:"first_serial"`
	LastSerial   string `json:"last_serial"`
}

func (l Left) String() string {
	return fmt.Sprintf("The ACS may keep %s with OUI %s, product class %s and the serials %s to %s, and its records of %s. "+
		"They will not call again, and can be deleted.", report.Quantity(l.Boxes, "simulated box", "simulated boxes"),
		l.OUI, report.Printable(l.ProductClass), report.Printable(l.FirstSerial), report.Printable(l.LastSerial), report.Quantity(l.Sessions, "session", "sessions"))
}

// recommend completes the lines and the parameters. They leave the windows of ordered reboots
// and new boxes alone: those stay short by themselves, and an older agent would refuse their names.
func (r *Result) recommend() {
	const server = "Device.ManagementServer."
	windows := server + objects.VendorName(r.Left.OUI, "Jitter") + "."
	r.Parameters = []Parameter{{windows + "BootMinMs", 0}, {windows + "BootMaxMs", int64(r.BootMaxSeconds * 1000)}}
	if r.ChangesInterval() {
		r.Parameters = append(r.Parameters, Parameter{server + "PeriodicInformInterval", int64(r.IntervalSeconds)})
	}
	r.Config = fmt.Sprintf("# Ordered reboots wait up to %gs (reboot_max), new boxes %gs (bootstrap_max).\n"+
		"# If a whole district can be new at once, add bootstrap_max: %.0fs under jitter.\n%s",
		r.RebootMaxSeconds, r.BootstrapMaxSeconds, r.BootMaxSeconds, r.Config)
}
