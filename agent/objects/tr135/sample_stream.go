package tr135

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
)

const mainStreamTable = monitoringObject + "MainStream."

// streamSampler turns the totals of one MainStream row into samples.
type streamSampler struct {
	service *service
	history *history
	// row is the path below the service. Other paths here start below row.
	row      string
	counters map[string]*counter

	serviceType string
	// channel tells one channel from another, and is empty until there has been one.
	channel string
	// isPlaying is as at the last observation.
	isPlaying bool
	// samplesGone counts the intervals that have ended since the row last had a value.
	samplesGone int
	metrics     []uint32
}

// observation is what one look at a stream has found.
type observation struct {
	*streamSampler
	isEnabled bool
	restarted bool
	// collected is the time that the stream has played since the last look.
	collected time.Duration
}

// observe adds what has happened since the last call. awake is the part of that
// time that the box spent neither in standby nor suspended.
func (s *streamSampler) observe(awake time.Duration) {
	if s.service.isGiven(s.row) {
		s.samplesGone = 0
	}
	// A stream of another type must not contribute to this row.
	if serviceType, _ := s.text("ServiceType"); serviceType != "" {
		if s.serviceType != "" && s.serviceType != serviceType {
			s.history.forget(s.row)
		}
		s.serviceType = serviceType
	}
	enable, _ := s.text("Enable")
	o := observation{streamSampler: s, isEnabled: enable != "false"}
	o.restarted = s.hasRestarted("Total.TotalSeconds") || s.hasRestarted("Total.ResetTime")
	o.rise("Total.ResetTime", o.restarted)
	if s.isPlaying {
		o.collected = awake
	}
	o.collected = o.addSeconds("", o.restarted)

	for _, category := range sampled.children {
		if !category.traits.has(table) {
			o.addCategory(category)
		}
	}
	o.addMetrics()
	o.addChannelChanges()

	state := s.streamValue("PVRState")
	timeShift := s.list("PVRTimeShift", highest)
	if o.isEnabled && state != "" && state != "Disabled" && state != "Stopped" {
		timeShift.add(1)
	}

	stream, namesStream := s.text("AVStream")
	hasStream := !namesStream || stream != "" && s.streamValue("Status") != "Disabled"
	s.isPlaying = o.isEnabled && hasStream && s.service.isGiven(s.row+"Total.")
}

// addSeconds takes a category's own count of seconds if it has one, and otherwise the stream's.
func (o *observation) addSeconds(category string, restarted bool) time.Duration {
	collected := o.collected
	if seconds, isCounted := o.rise("Total."+category+"TotalSeconds", restarted); isCounted {
		collected = time.Duration(seconds) * time.Second
	}
	o.list(category+"SampleSeconds", duration).add(collected.Round(time.Millisecond).Milliseconds())
	return collected
}

// addCategory samples each counter of an object such as RTPStats.
func (o *observation) addCategory(at *object) {
	category := at.name + "."
	if !o.service.isGiven(o.row + "Total." + category) {
		return
	}
	restarted := o.restarted || o.hasRestarted("Total."+category+"TotalSeconds")
	collected := o.addSeconds(category, restarted)
	for _, p := range at.params {
		source := "Total." + category + p.name
		switch p.name {
		case "MinimumVideoSystemResponse", "MaximumVideoSystemResponse":
			continue // An extreme since the last reset says nothing of one interval.
		case "FrameRate":
			o.addMeasured(source, category+p.name, latest, collected.Milliseconds())
			continue
		case "TSPacketsDrained":
			source = o.playback(p.name)
		}
		rise, isCounted := o.rise(source, restarted)
		if isCounted {
			o.list(category+p.name, sum).add(rise)
		}
		if p.name == "LossEvents" {
			o.addMeasured(o.playback("LossDistance"), category+"MinimumLossDistance", lowest, rise)
			o.addMeasured(o.playback("LossPeriod"), category+"MaximumLossPeriod", highest, rise)
		}
	}
}

// addMetrics averages each high-level metric over the time that the stream plays.
func (o *observation) addMetrics() {
	const metrics = "HighLevelMetricStats."
	for _, number := range o.service.givenRows(o.row + "Sample." + metrics) {
		row := datamodel.RowPath(metrics, number)
		source := "Sample." + row + o.service.nameOf("Metric", vendor)
		isNew := !slices.Contains(o.metrics, number)
		if _, isMeasured := o.number(source); !isMeasured || isNew && len(o.metrics) == maxMetrics {
			continue
		}
		if isNew {
			o.metrics = append(o.metrics, number)
		}
		o.list(row+"SampleSeconds", duration).add(o.collected.Milliseconds())
		o.addMeasured(source, row+"Metric1", mean, o.collected.Milliseconds())
	}
}

// addChannelChanges takes the player's count, or else sees the channel change
// itself. Totals that start again count as one disruptive event.
func (o *observation) addChannelChanges() {
	changes, isCounted := o.rise(o.playback("ChannelChanges"), o.restarted)
	const category = "VideoResponseStats."
	response := o.playback("VideoSystemResponse")
	if _, isMeasured := o.number(response); isMeasured && !o.service.isGiven(o.row+"Total."+category) {
		o.addSeconds(category, o.restarted)
	}
	o.addMeasured(response, category+"AverageVideoSystemResponse", mean, min(changes, 1))
	o.addMeasured(response, category+"MinimumVideoSystemResponse", lowest, changes)
	o.addMeasured(response, category+"MaximumVideoSystemResponse", highest, changes)

	if stream, _ := o.text("AVStream"); stream != "" {
		uri, _ := o.service.referenced(o.streamValue("Inbound"), "URI")
		channel := strings.Join([]string{stream, o.streamValue("Name"), uri}, "\x00")
		if !isCounted && o.isEnabled && o.channel != "" && channel != o.channel {
			changes = 1
		}
		o.channel = channel
	}
	if o.restarted && o.isEnabled {
		changes = max(changes, 1)
	}
	o.list("SignificantChanges", sum).add(changes)
}

// addMeasured adds a value as it stands, if the player gives it.
func (s *streamSampler) addMeasured(source, name string, by method, weight int64) {
	if value, isMeasured := s.number(source); isMeasured {
		s.list(name, by).addWeighted(int64(value), weight)
	}
}

// rise returns how far a total has moved, and whether the player gives it. A total
// that is withdrawn is remembered, since a player that reconnects goes on from there.
func (o *observation) rise(source string, restarted bool) (rise int64, isCounted bool) {
	total, isCounted := o.number(source)
	if !isCounted {
		return 0, false
	}
	if o.counters[source] == nil {
		o.counters[source] = new(counter)
	}
	rise = o.counters[source].advance(total, restarted)
	if !o.isEnabled {
		rise = 0
	}
	return rise, true
}

func (s *streamSampler) hasRestarted(source string) bool {
	total, isCounted := s.number(source)
	return isCounted && s.counters[source] != nil && s.counters[source].hasRestarted(total)
}

func (s *streamSampler) list(name string, by method) *list {
	return s.history.list(s.row+"Sample."+name, by)
}

func (s *streamSampler) playback(name string) string {
	return s.service.nameOf(playback.name, playback.traits) + "." + name
}

func (s *streamSampler) text(path string) (string, bool) {
	object, name := datamodel.Path(path).Split()
	return s.service.given(s.row+object, name)
}

func (s *streamSampler) number(path string) (uint32, bool) {
	text, isGiven := s.text(path)
	if !isGiven {
		return 0, false
	}
	number, err := strconv.ParseUint(text, 10, 32)
	return uint32(number), err == nil
}

// streamValue returns a parameter of the AVStream that is being monitored, or "".
func (s *streamSampler) streamValue(name string) string {
	stream, _ := s.text("AVStream")
	value, _ := s.service.referenced(stream, name)
	return value
}
