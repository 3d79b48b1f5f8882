package tr135

import (
	"fmt"
	"strconv"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// These bound the sampler's work and memory.
const (
	minSampleSeconds = 10
	maxReportSamples = 1440
	maxMainStreams   = 8
	// maxMetrics is for each stream.
	maxMetrics = 4
)

const (
	monitoringObject = "ServiceMonitoring."
	monitoringPath   = Path + monitoringObject
	forceSamplePath  = monitoringPath + "ForceSample"
	sampleStatePath  = monitoringPath + "SampleState"
)

// By default the report covers a day.
var (
	sampleEnable   = datamodel.BoolSetting(monitoringPath+"SampleEnable", false)
	sampleInterval = datamodel.DurationSetting(monitoringPath+"SampleInterval", positive, time.Second, 15*time.Minute)
	reportSamples  = datamodel.NumberSetting(monitoringPath+"ReportSamples", positive, 96)
	fetchSamples   = datamodel.NumberSetting(monitoringPath+"FetchSamples", unsigned, 0)
	timeReference  = datamodel.TimeSetting(monitoringPath + "TimeReference")
)

type sampleSettings struct {
	enabled   bool
	interval  time.Duration
	reference time.Time
	count     int
	// fetch is zero if SampleState never triggers.
	fetch int64
}

// sampleSettingsIn keeps to the limits even if another release stored the values.
func sampleSettingsIn(source datamodel.Source) sampleSettings {
	settings := sampleSettings{
		enabled:   sampleEnable.In(source),
		interval:  max(sampleInterval.In(source), minSampleSeconds*time.Second),
		reference: timeReference.In(source),
		count:     int(min(reportSamples.In(source), maxReportSamples)),
	}
	if fetch := fetchSamples.In(source); fetch <= int64(settings.count) {
		settings.fetch = fetch
	}
	return settings
}

// checkSampleLimits is apart from the parameters' Spec, because a player that samples has limits of its own.
func checkSampleLimits(changes []datamodel.Change) (rejection datamodel.Rejection) {
	for _, change := range changes {
		number, _ := strconv.ParseInt(change.Value, 10, 64) // Both are canonical numbers.
		var detail string
		switch {
		case change.Path == sampleInterval.Path && number < minSampleSeconds:
			detail = fmt.Sprintf("expected at least %d seconds", minSampleSeconds)
		case change.Path == reportSamples.Path && number > maxReportSamples:
			detail = fmt.Sprintf("expected at most %d samples", maxReportSamples)
		default:
			continue
		}
		rejection = append(rejection, &datamodel.Error{Path: change.Path, Reason: datamodel.BadValue, Detail: detail})
	}
	return rejection
}

// playerSamples reports whether the box's software does the sampling itself. It says
// so by giving any of the settings or the state. That holds until the agent stops, or
// writes that are meant for a player which has crashed would seem to succeed.
func (s *Sampler) playerSamples() bool {
	for _, p := range serviceMonitoring.params {
		if _, isGiven := s.service.given(monitoringObject, p.name); isGiven {
			s.isPlayers.Store(true)
		}
	}
	return s.isPlayers.Load()
}
