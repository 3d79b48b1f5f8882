package tr135

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/sim"
)

const (
	monitored = mainStreamTable + "1."
	total     = monitored + "Total."
	sample    = monitored + "Sample."
	lost      = "RTPStats.PacketsLost"
)

// sampledBox is a box whose agent does the sampling.
type sampledBox struct {
	*box
	clock *sim.Box
}

func newSampledBox(t testing.TB, clock *sim.Box, media platform.Media) *sampledBox {
	b := &sampledBox{&box{t: t, model: datamodel.New(state.InMemory())}, clock}
	b.sources = Sources{OUI: "00AB12", Media: media, External: &b.external}
	b.sources.Sampler = NewSampler(b.sources, b.model, clock)
	b.model.Add(New(b.sources))
	b.tell(feature.ApplySettings)
	t.Cleanup(b.sources.Sampler.Close)
	return b
}

// sampling runs a test on virtual time, which begins at midnight.
func sampling(t *testing.T, media platform.Media, test func(*sampledBox)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(newSampledBox(t, sim.New("A"), media)) })
}

func (b *sampledBox) tell(event feature.Event) { b.sources.Sampler.Handle(b.t.Context(), event) }

// configure sets NAME=VALUE entries of ServiceMonitoring, one after another.
func (b *sampledBox) configure(entries ...string) {
	b.t.Helper()
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		if err := b.set(monitoringObject+name, value); err != nil {
			b.t.Fatal(err)
		}
	}
}

func (b *sampledBox) everyMinute(entries ...string) {
	b.t.Helper()
	b.configure(append(entries, "SampleInterval=60", "SampleEnable=true")...)
}

func (b *sampledBox) pass(seconds int) {
	time.Sleep(time.Duration(seconds) * time.Second)
	synctest.Wait()
}

// is checks PATH=VALUE entries.
func (b *sampledBox) is(entries ...string) {
	b.t.Helper()
	for _, entry := range entries {
		path, value, _ := strings.Cut(entry, "=")
		b.expect(path, "="+value)
	}
}

func (b *sampledBox) reportRuns(from, to string) {
	b.t.Helper()
	b.is(monitoringObject+"ReportStartTime=2000-01-01T"+from+"Z", monitoringObject+"ReportEndTime=2000-01-01T"+to+"Z")
}

func TestSamplesAreTheRisesOfTotals(t *testing.T) {
	sampling(t, nil, func(b *sampledBox) {
		b.mustPublish(total+lost+"=5000", total+"VideoDecoderStats.FrameRate=25", total+"VideoResponseStats.MaximumVideoSystemResponse=900")
		b.is(sample+lost+"=", monitoringObject+"SampleState=Disabled", monitoringObject+"ReportEndTime="+datamodel.UnknownTime)
		b.everyMinute("ReportSamples=3")
		b.pass(30)
		b.mustPublish(total + lost + "=5007")
		b.is(sample+lost+"=", monitoringObject+"SampleState=Enabled")
		b.pass(60)
		b.mustPublish(total+"VideoDecoderStats.FrameRate=50", total+"DejitteringStats.Underruns=40")
		b.mustPublish(total + "DejitteringStats.Underruns=42")
		b.pass(30)
		b.expect(sample, "SampleSeconds=60,60", "SignificantChanges=0,0", "PVRTimeShift=0,0", "HighLevelMetricStatsNumberOfEntries=0",
			"RTPStats.SampleSeconds=60,60", lost+"=7,0", "VideoDecoderStats.SampleSeconds=60,60", "VideoDecoderStats.FrameRate=25,50",
			"DejitteringStats.SampleSeconds=0,60", "DejitteringStats.Underruns=0,2", "VideoResponseStats.SampleSeconds=60,60")
		b.reportRuns("00:00:00", "00:02:00")

		b.pass(120)
		b.is(sample + "DejitteringStats.Underruns=2,0,0")
		b.reportRuns("00:01:00", "00:04:00")
		b.configure("ReportSamples=1")
		b.reportRuns("00:03:00", "00:04:00")
		b.configure("ReportSamples=5", "SampleEnable=true")
		b.pass(60)
		b.reportRuns("00:03:00", "00:05:00")

		b.configure("SampleEnable=false", "ForceSample=true")
		b.pass(600)
		b.is(sample+lost+"=0,0", monitoringObject+"SampleState=Disabled")
	})
}

func TestSettingsThatDiscardTheSamples(t *testing.T) {
	for _, change := range [][]string{{"SampleEnable=false", "SampleEnable=true"}, {"SampleInterval=20"}, {"TimeReference=2030-01-01T00:00:10Z"}} {
		sampling(t, nil, func(b *sampledBox) {
			b.mustPublish(total + lost + "=0")
			b.everyMinute()
			b.pass(70)
			b.mustPublish(total + lost + "=9")
			b.configure(change...)
			b.is(sample + lost + "=")
			b.pass(5)
			b.configure("ForceSample=true")
			b.is(sample + lost + "=0")
			b.reportRuns("00:01:10", "00:01:15")
		})
	}
}

func TestTotalsThatWrapOrRestart(t *testing.T) {
	const bytes, seconds = "TCPStats.BytesReceived", "TotalSeconds"
	for name, c := range map[string]struct {
		// Each step is the bytes and the seconds, or "" for a player that has gone.
		steps         []string
		want, changes string
	}{
		"wrap":                           {[]string{"4294967290 100", "4 101"}, "10", "0"},
		"several wraps":                  {[]string{"4000000000 1", "100 2", "4000000000 3", "100 4"}, "4294967295", "0"},
		"restart":                        {[]string{"900 100", "950 101", "20 1"}, "70", "1"},
		"restart that looks like a wrap": {[]string{"4294967290 100", "4 1"}, "4", "1"},
		"restart that has caught up":     {[]string{"10 100", "30 1"}, "30", "1"},
		"only the counter restarts":      {[]string{"3000000000 100", "7 101"}, "7", "0"},
		"the counter comes first":        {[]string{"900 100", "7 100", "7 1"}, "7", "1"},
		"the seconds come first":         {[]string{"900 100", "900 1", "7 1"}, "7", "1"},
		"the player reconnects":          {[]string{"900 100", "", "905 102"}, "5", "0"},
		"the player crashes":             {[]string{"900 100", "903 101", "", "5 1"}, "8", "1"},
	} {
		t.Run(name, func(t *testing.T) {
			sampling(t, nil, func(b *sampledBox) {
				b.everyMinute()
				for _, step := range c.steps {
					if count, age, isThere := strings.Cut(step, " "); isThere {
						b.mustPublish(total+bytes+"="+count, total+seconds+"="+age)
					} else {
						b.external.Withdraw(b.model, Path)
					}
				}
				b.pass(60)
				b.is(sample+bytes+"="+c.want, sample+"SignificantChanges="+c.changes)
			})
		})
	}
}

func TestSecondsAreThePlayersIfItCountsThem(t *testing.T) {
	sampling(t, nil, func(b *sampledBox) {
		publish := func(stream, video int) {
			b.mustPublish(fmt.Sprint(total, "TotalSeconds=", stream), fmt.Sprint(total, "VideoDecoderStats.TotalSeconds=", video),
				total+"VideoDecoderStats.FrameRate=25", total+lost+"=0")
		}
		publish(0, 0)
		b.everyMinute()
		b.pass(50)
		publish(50, 20)
		b.pass(60) // The picture is frozen, and the player hangs after that.
		publish(115, 20)
		b.pass(70)
		b.is(sample+"SampleSeconds=50,60,0", sample+"RTPStats.SampleSeconds=50,60,0",
			sample+"VideoDecoderStats.SampleSeconds=20,0,0", sample+"VideoDecoderStats.FrameRate=25,0,0")
	})
}

func TestSamplesOutlastThePlayer(t *testing.T) {
	sampling(t, nil, func(b *sampledBox) {
		b.mustPublish(total + lost + "=0")
		b.everyMinute("ReportSamples=3")
		b.pass(20)
		b.mustPublish(total + lost + "=300")
		b.external.Withdraw(b.model, Path)
		b.pass(160)
		b.is(sample+lost+"=300,0,0", sample+"SampleSeconds=20,0,0")
		b.pass(60)
		b.is(monitoringObject + "MainStreamNumberOfEntries=0")
	})
}

func TestChannelChangesAndTimeShift(t *testing.T) {
	const stream, inbound = "AVStreams.AVStream.2.", "Components.FrontEnd.101.IP.Inbound.1"
	sampling(t, nil, func(b *sampledBox) {
		b.mustPublish(total+lost+"=0", monitored+"AVStream=.AVStreams.AVStream.2", stream+"Name=One", stream+"Inbound="+Path+inbound)
		b.everyMinute()
		b.mustPublish(stream + "Name=Two")
		b.mustPublish(inbound + ".URI=rtp://233.252.0.3:5000")
		b.mustPublish(stream + "PVRState=Disabled")
		b.pass(70)
		b.mustPublish(stream + "PVRState=Paused")
		b.pass(60)
		b.mustPublish(stream+"PVRState=Stopped", stream+"Status=Disabled")
		b.pass(110)
		b.is(sample+"SignificantChanges=2,0,0,0", sample+"PVRTimeShift=0,1,1,0", sample+"SampleSeconds=60,60,10,0")
	})
}

func TestMeasurementsOfEvents(t *testing.T) {
	const given, metric = monitored + "X_00AB12_Playback.", sample + "HighLevelMetricStats.1."
	sampling(t, nil, func(b *sampledBox) {
		b.mustPublish(given+"ChannelChanges=4", given+"VideoSystemResponse=9999", total+"RTPStats.LossEvents=0",
			given+"LossDistance=1", given+"LossPeriod=99", metric+"X_00AB12_Metric=0")
		b.everyMinute()
		b.pass(15)
		b.mustPublish(given+"ChannelChanges=5", given+"VideoSystemResponse=400", metric+"X_00AB12_Metric=1000")
		b.mustPublish(given + "ChannelChanges=6")
		b.mustPublish(given+"ChannelChanges=7", given+"VideoSystemResponse=1300")
		b.mustPublish(total+"RTPStats.LossEvents=1", given+"LossDistance=70", given+"LossPeriod=8")
		b.mustPublish(total+"RTPStats.LossEvents=2", given+"LossDistance=90", given+"LossPeriod=3", metric+"X_00AB12_Metric=5000")
		b.pass(105)
		b.expect(sample+"VideoResponseStats.", "SampleSeconds=60,60",
			"AverageVideoSystemResponse=700,0", "MinimumVideoSystemResponse=400,0", "MaximumVideoSystemResponse=1300,0")
		b.is(sample+"SignificantChanges=3,0", sample+"RTPStats.MinimumLossDistance=70,0", sample+"RTPStats.MaximumLossPeriod=8,0",
			metric+"Metric1=4000,5000", metric+"SampleSeconds=60,60")
	})
}

func TestAStreamThatIsDisabledOrOfAnotherType(t *testing.T) {
	sampling(t, nil, func(b *sampledBox) {
		b.mustPublish(total+lost+"=0", monitored+"ServiceType=IPTV", monitored+"Enable=true")
		b.claim(monitored)
		b.everyMinute("MainStream.1.Enable=false")
		b.mustPublish(total + lost + "=8")
		b.pass(90)
		b.configure("MainStream.1.Enable=true")
		b.mustPublish(total + lost + "=9")
		b.pass(30)
		b.is(sample+lost+"=0,1", sample+"SampleSeconds=0,30")
		b.configure("MainStream.1.ServiceType=VoD")
		b.is(sample + lost + "=0,0")
	})
}

func TestForceSampleIsAPreview(t *testing.T) {
	sampling(t, nil, func(b *sampledBox) {
		b.mustPublish(total + lost + "=0")
		b.everyMinute("ReportSamples=2")
		b.pass(130)
		b.mustPublish(total + lost + "=1")
		b.configure("ForceSample=false")
		b.is(sample + lost + "=0,0")
		b.configure("ForceSample=true")
		b.pass(10)
		b.mustPublish(total + lost + "=3")
		b.is(sample+lost+"=0,1", sample+"SampleSeconds=60,10", monitoringObject+"ForceSample=false")
		b.reportRuns("00:01:00", "00:02:10")
		b.configure("ForceSample=true")
		b.is(sample+lost+"=0,3", sample+"SampleSeconds=60,20")
		b.pass(40)
		b.is(sample+lost+"=0,3", sample+"SampleSeconds=60,60")
		b.reportRuns("00:01:00", "00:03:00")
	})
}

// triggers returns the minutes and seconds at which SampleState has triggered.
func (b *sampledBox) triggers() func() string {
	var mu sync.Mutex
	var times []string
	b.model.Subscribe(func(update datamodel.Update) {
		mu.Lock()
		defer mu.Unlock()
		if update.Kind == datamodel.ValuesPulsed {
			times = append(times, b.clock.Now().UTC().Format("04:05"))
		}
	})
	return func() string {
		mu.Lock()
		defer mu.Unlock()
		return strings.Join(times, " ")
	}
}

func TestIntervalsAndTriggersKeepToTheReference(t *testing.T) {
	for settings, want := range map[string][2]string{
		"FetchSamples=2": {"60,60,60,60", "02:10 04:10"},
		"FetchSamples=2 TimeReference=9000-01-01T00:00:00Z": {"50,60,60,60", "02:00 04:00"},
		"FetchSamples=3 TimeReference=1970-01-01T00:01:00Z": {"50,60,60,60", "01:00 04:00"},
		"FetchSamples=3 ReportSamples=2":                    {"60,60", ""},
		"FetchSamples=0":                                    {"60,60,60,60", ""},
	} {
		sampling(t, nil, func(b *sampledBox) {
			triggers := b.triggers()
			b.mustPublish(total + lost + "=0")
			b.pass(10)
			b.everyMinute(strings.Fields(settings)...)
			b.pass(240)
			b.is(sample+"SampleSeconds="+want[0], monitoringObject+"SampleState=Enabled")
			if got := triggers(); got != want[1] {
				t.Errorf("%s: triggers at %q, want %q", settings, got, want[1])
			}
		})
	}
}

func TestClockSteps(t *testing.T) {
	sampling(t, nil, func(b *sampledBox) {
		midnight := b.clock.Now()
		step := func(to time.Duration) {
			b.clock.SetClock(midnight.Add(to), true)
			b.tell(feature.ClockOrNetworkChanged)
		}
		b.clock.SetClock(time.Unix(17, 0), false)
		b.mustPublish(total + lost + "=0")
		b.everyMinute("TimeReference=2020-01-01T00:00:00Z")
		b.pass(70)
		b.is(sample+"SampleSeconds=60", monitoringObject+"ReportEndTime=0001-01-01T00:01:00")

		step(12*time.Hour + 45*time.Second)
		b.pass(85)
		b.is(sample + "SampleSeconds=60,25,60")
		b.reportRuns("11:59:35", "12:02:00")

		step(time.Hour + 30*time.Second)
		b.pass(30)
		b.is(sample + "SampleSeconds=60,25,60,40")
		b.reportRuns("00:57:55", "01:01:00")
	})
}

func TestStandbyAndSuspend(t *testing.T) {
	sampling(t, nil, func(b *sampledBox) {
		triggers := b.triggers()
		b.mustPublish(total + lost + "=0")
		b.everyMinute("ReportSamples=5", "FetchSamples=2")
		b.pass(20)
		b.tell(feature.Standby)
		b.pass(70)
		b.tell(feature.Online)
		b.pass(10)
		b.mustPublish(total + lost + "=1")
		b.clock.Suspend(2 * time.Minute)
		b.mustPublish(total + lost + "=5")
		b.tell(feature.ClockOrNetworkChanged)
		b.pass(20)
		b.is(sample+lost+"=0,1,0,4", sample+"SampleSeconds=20,10,0,20")

		b.clock.Suspend(366 * 24 * time.Hour)
		b.tell(feature.ClockOrNetworkChanged)
		b.is(sample+lost+"=0,0,0,0,0", monitoringObject+"ReportStartTime=2000-12-31T23:59:00Z", monitoringObject+"ReportEndTime=2001-01-01T00:04:00Z")
		if got := triggers(); got != "03:40 04:00 04:00" {
			t.Errorf("triggers at %s", got)
		}
	})
}

// weather is a tuner whose reception depends on the seconds since midnight.
type weather struct {
	*fakeMedia
	at       func(second int) (platform.Reception, error)
	mu       sync.Mutex
	readings int
}

func (w *weather) Tuners() []platform.Tuner { return []platform.Tuner{w} }

func (w *weather) Reception(context.Context) (platform.Reception, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.readings++
	now := time.Now().UTC()
	return w.at(now.Minute()*60 + now.Second())
}

func (w *weather) expectReadings(t testing.TB, want int) {
	t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.readings != want {
		t.Errorf("%d readings, want %d", w.readings, want)
	}
}

func TestABusyTunerIsSeldomOpened(t *testing.T) {
	media := &weather{fakeMedia: terrestrialTuner(), at: func(int) (platform.Reception, error) { return platform.Reception{}, platform.ErrTunerBusy }}
	sampling(t, media, func(b *sampledBox) {
		b.everyMinute()
		b.pass(310)
		media.expectReadings(b.t, 2)
	})
}

func TestTunerSamples(t *testing.T) {
	media := &weather{fakeMedia: terrestrialTuner(), at: func(second int) (platform.Reception, error) {
		r := platform.Reception{Locked: true, StrengthMilliDBm: platform.Measured(-50_000), UncorrectedBlocks: platform.Measured(1000)}
		switch {
		case second == 20:
			r.StrengthMilliDBm.Value, r.UncorrectedBlocks.Value = -71_500, 1030
		case second == 30 || second == 40:
			r = platform.Reception{StrengthMilliDBm: platform.Measured(-99_000)}
		case second == 100:
			return r, errors.New("no answer")
		case second > 40:
			r.UncorrectedBlocks.Value = 2
		}
		return r, nil
	}}
	sampling(t, media, func(b *sampledBox) {
		b.everyMinute()
		b.pass(125)
		b.tell(feature.Standby)
		b.pass(115)
		b.expect(tunerRow+"X_00AB12_TunerSample.", "SampleSeconds=60,50,5,0", "LockedSeconds=40,50,5,0", "LockLosses=1,1,0,0",
			"MinimumSignalStrength=-71500,-50000,-50000,0", "UncorrectedBlocks=32,0,0,0",
			"MinimumRelativeSignalStrength=0,0,0,0", "MinimumSNR=0,0,0,0", "MinimumRelativeSNR=0,0,0,0")
		media.expectReadings(b.t, 13)
		b.tell(feature.Online)
		b.pass(5)
		b.configure("SampleEnable=false")
		b.pass(600)
		media.expectReadings(b.t, 14)
		if b.sources.Sampler.timer != nil {
			t.Error("a timer is left")
		}
	})
}

func TestAPlayerThatSamplesKeepsDoingSo(t *testing.T) {
	sampling(t, terrestrialTuner(), func(b *sampledBox) {
		b.mustPublish(total + lost + "=0")
		taken := b.claim("")
		b.everyMinute()
		b.pass(60)
		b.mustPublish(sample + "RTPStats.MinimumLossDistance=77")
		b.expect(sample+"RTPStats.", "SampleSeconds=60", "PacketsLost=0", "MinimumLossDistance=77")

		b.mustPublish(monitoringObject+"SampleEnable=false", monitoringObject+"SampleInterval=5")
		b.configure("SampleInterval=1")
		b.expect(monitoringObject, "SampleEnable=false", "SampleInterval=1", "ForceSample=false", "MainStreamNumberOfEntries=1",
			"MainStream.1.Total.Reset=false", "MainStream.1.Total."+lost+"=0",
			"MainStream.1.Sample.RTPStats.MinimumLossDistance=77", "MainStream.1.Sample.HighLevelMetricStatsNumberOfEntries=0")
		if len(*taken) != 1 || b.sources.Sampler.timer != nil {
			t.Errorf("the player got %v, and the agent has the timer %v", *taken, b.sources.Sampler.timer)
		}
		b.external.Withdraw(b.model, Path)
		if err := b.set(monitoringObject+"SampleEnable", "true"); err == nil {
			t.Error("the agent took a write that is meant for the player")
		}
	})
}

func TestSamplingIsBounded(t *testing.T) {
	sampling(t, nil, func(b *sampledBox) {
		for name, value := range map[string]string{"SampleInterval": "9", "ReportSamples": "1441"} {
			if err := b.set(monitoringObject+name, value); reasonOf(err) != datamodel.BadValue {
				t.Errorf("%s=%s: %v", name, value, err)
			}
		}
		b.configure("SampleInterval=4294967295", "ReportSamples=1440", "FetchSamples=1440", "SampleEnable=true", "SampleInterval=10")
		stream := func(number int) string { return mainStreamTable + strconv.Itoa(number) + "." }
		for number := 1; number <= 20; number++ {
			b.mustPublish(stream(number)+"Total."+lost+"=0", stream(1)+"Sample.HighLevelMetricStats."+strconv.Itoa(number)+".X_00AB12_Metric=1")
		}
		b.external.Withdraw(b.model, Path+stream(2))
		b.clock.Suspend(24 * time.Hour)
		b.tell(feature.ClockOrNetworkChanged)
		b.is(stream(9) + "Sample." + lost + "=" + strings.Repeat("0,", maxReportSamples-1) + "0")
		if got, want := len(b.sources.Sampler.collection.lists), maxMainStreams*5+maxMetrics*2; got != want {
			t.Errorf("%d lists, want %d", got, want)
		}
	})
}
