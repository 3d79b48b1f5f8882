package fleet

import (
	"slices"
	"time"
)

// Result is what a run measured. Sessions still open at its end are left out.
type Result struct {
	// Protocol is empty for CWMP. With "usp", ACS is the WebSocket server or the broker.
	Protocol        string    `json:"protocol,omitzero"`
	ACS             string    `json:"acs"`
	Scenario        Scenario  `json:"scenario"`
	Devices         int       `json:"devices"`
	BootMinSeconds  float64   `json:"boot_min_seconds"`
	BootMaxSeconds  float64   `json:"boot_max_seconds"`
	IntervalSeconds float64   `json:"interval_seconds"`
	OutageSeconds   float64   `json:"outage_seconds,omitzero"`
	Seconds         float64   `json:"duration_seconds"`
	Started         time.Time `json:"started"`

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
	// SustainedRate is the successes a second over the busiest sustainedSeconds.
	SustainedRate float64 `json:"sustained_rate"`
	PeakRate      int     `json:"peak_rate"`
	PeakInFlight  int     `json:"peak_in_flight"`

	// DevicesIn have had a successful session. MostInSeconds and AllInSeconds
	// are when 99% and 100% had, or nil.
	DevicesIn     int      `json:"devices_in"`
	MostInSeconds *float64 `json:"seconds_until_99_percent"`
	AllInSeconds  *float64 `json:"seconds_until_all"`
	// NotIn counts the other boxes by what they were doing at the end.
	NotIn map[string]int `json:"not_in"`

	// These have one entry for each second.
	Arrivals       []int `json:"arrivals_per_second"`
	Successes      []int `json:"successes_per_second"`
	FailedArrivals []int `json:"failures_per_second"`
	InFlight       []int `json:"peak_in_flight_per_second"`

	Generator Generator `json:"generator"`

	// Shard is set in the result of one shard, and Shards in a merged one.
	Shard  *Shard `json:"shard,omitzero"`
	Shards int    `json:"shards,omitzero"`
}

const sustainedSeconds = 5

// Tallies is what a result's percentiles and times are worked out from. Those of shards can be added up.
type Tallies struct {
	Responses    timeHistogram `json:"responses"`
	Sessions     timeHistogram `json:"sessions"`
	FirstAttempt time.Duration `json:"first_attempt_ns"`
	LastSuccess  time.Duration `json:"last_success_ns"`
	// LatestIn has, in order, when the last boxes had their first session.
	LatestIn []time.Duration `json:"latest_in_ns"`
}

// stragglers is how many of so many boxes may still be out when 99% are in.
func stragglers(devices int) int { return devices / 100 }

// trimmed keeps as much of LatestIn as can decide when 99% of a fleet of devices were in.
func (t *Tallies) trimmed(devices int) *Tallies {
	kept := *t
	kept.LatestIn = t.LatestIn[max(0, len(t.LatestIn)-stragglers(devices)-1):]
	return &kept
}

// summarise works out the figures that follow from the counts and the series.
func (r *Result) summarise(t *Tallies, devices int) {
	r.Response = t.Responses.summary()
	r.Session = t.Sessions.summary()
	r.PeakRate = slices.Max(r.Arrivals)
	r.PeakInFlight = slices.Max(r.InFlight)
	busy := (t.LastSuccess - t.FirstAttempt).Seconds()
	if busy > 0 {
		r.SessionsPerSecond = float64(r.Succeeded) / busy
	}
	r.SustainedRate = r.SessionsPerSecond
	if busy > sustainedSeconds {
		r.SustainedRate = 0
		for second := range len(r.Successes) - sustainedSeconds + 1 {
			r.SustainedRate = max(r.SustainedRate, float64(sum(r.Successes[second:second+sustainedSeconds]))/sustainedSeconds)
		}
	}
	if beyond := r.DevicesIn - (devices - stragglers(devices)); beyond >= 0 {
		r.MostInSeconds = new(t.LatestIn[len(t.LatestIn)-1-beyond].Seconds())
	}
	if r.DevicesIn == devices {
		r.AllInSeconds = new(t.LatestIn[len(t.LatestIn)-1].Seconds())
	}
}
