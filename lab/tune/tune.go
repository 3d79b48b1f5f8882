// Package tune finds the rate that an ACS sustains, plans a boot window from it,
// and tries the plan on a small storm. It is meant for an ACS that is in service.
package tune

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stbagent/stbagent/internal/redact"
	"github.com/stbagent/stbagent/lab/fleet"
	"github.com/stbagent/stbagent/lab/plan"
	"github.com/stbagent/stbagent/lab/report"
)

const (
	// MaxBoxes is the most that a run leaves in the ACS's database.
	MaxBoxes = 4000
	// HighestRate bounds Config.MaxRate.
	HighestRate = 20_000

	// No step of the ramp begins after rampTime, and all load ends at loadTime.
	rampTime = 90 * time.Second
	loadTime = 170 * time.Second
)

var errOutOfTime = errors.New("the ACS did not answer in the time that a run may take")

// Config describes a run. Start from DefaultConfig.
type Config struct {
	// Boxes says which ACS to call and as whom. Its agent has the fleet's current settings.
	Boxes fleet.Config
	// Site is the fleet to plan for. Its ACS is measured, but a RetryAfter in it
	// stands for that of an ACS which is never seen to refuse.
	Site plan.Site
	// MaxRate is the most sessions a second that the ACS is offered.
	MaxRate float64
}

// DefaultConfig lacks only Site.Devices and the ACS's URL.
func DefaultConfig() Config {
	config := Config{Boxes: fleet.DefaultConfig(), Site: plan.Site{Headroom: 15}, MaxRate: 2000}
	config.Boxes.Devices = MaxBoxes
	config.Boxes.Prefix = "TUNE"
	config.Boxes.Agent.Device.ProductClass = "Tune"
	return config
}

// Validate reports what would make a run useless, before the ACS is loaded.
func (c Config) Validate() error {
	if !(c.MaxRate >= 1 && c.MaxRate <= HighestRate) {
		return fmt.Errorf("max-rate must be from 1 to %d sessions a second, not %g", HighestRate, c.MaxRate)
	}
	best := c.Site
	best.Capacity = c.MaxRate
	_, err := plan.Recommend(best, plan.SettingsOf(&c.Boxes.Agent))
	return err
}

// tuner is one run.
type tuner struct {
	Config
	*generator
	result  Result
	started time.Time
}

// Run does the whole job. An error says what is left in the ACS's database.
func Run(ctx context.Context, config Config) (*Result, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	pool, err := fleet.NewPool(config.Boxes)
	if err != nil {
		return nil, err
	}
	return run(ctx, config, pool)
}

func run(ctx context.Context, config Config, boxes boxMaker) (*Result, error) {
	t := &tuner{Config: config, generator: newGenerator(boxes), started: time.Now()}
	ctx, cancel := context.WithTimeoutCause(ctx, loadTime, errOutOfTime)
	defer cancel()
	t.progressf("Loading %s for under 3 minutes, at up to %s sessions a second. Up to %s will stay in its database, from %s on.",
		redact.URL(t.Boxes.Agent.ACS.URL), report.Rate(t.MaxRate), report.Boxes(boxesFor(t.MaxRate, maxStepTime)), boxes.Serial(0))
	err := t.measureAndPlan(ctx)
	device := t.Boxes.Agent.Device
	t.result.Left = Left{
		Boxes: t.made, Sessions: t.sessions, OUI: string(device.OUI), ProductClass: device.ProductClass,
		FirstSerial: boxes.Serial(0), LastSerial: boxes.Serial(max(0, t.made-1)),
	}
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, t.result.Left)
	}
	t.result.ACS = redact.URL(t.Boxes.Agent.ACS.URL)
	t.result.Started = t.started.UTC().Truncate(time.Second)
	t.result.Seconds = time.Since(t.started).Seconds()
	t.result.recommend()
	return &t.result, nil
}

func (t *tuner) measureAndPlan(ctx context.Context) (err error) {
	site := t.Site
	if site.ACS, err = t.ramp(ctx); err != nil {
		return err
	}
	current := plan.SettingsOf(&t.Boxes.Agent)
	if site, err = t.prove(ctx, site, current); err != nil {
		return err
	}
	t.progressf("Simulating the whole storm.")
	t.result.Plan, err = plan.Make(site, current)
	return err
}

func (t *tuner) progressf(format string, args ...any) {
	if out := t.Boxes.Progress; out != nil {
		fmt.Fprintf(out, "%4.0f s  %s\n", time.Since(t.started).Seconds(), report.Printable(fmt.Sprintf(format, args...)))
	}
}
