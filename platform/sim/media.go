package sim

import (
	"context"
	"net/netip"
	"time"

	"github.com/stbagent/stbagent/platform"
)

// media implements platform.Media, platform.Multicast and platform.Player. Its
// values follow from the box's serial and uptime, so it has no state.
type media struct{ box *Box }

// Media returns two tuners, an HDMI output with a television, and a player.
func (b *Box) Media() platform.Media { return media{b} }

func (m media) Tuners() []platform.Tuner {
	return []platform.Tuner{tuner{m, terrestrialTuner}, tuner{m, satelliteTuner}}
}

func (m media) HDMIOutputs() []platform.HDMIOutput {
	return []platform.HDMIOutput{{
		Name: "Simulated HDMI output", Enabled: true, Connected: true, EDID: []byte(television),
		Mode: platform.VideoMode{Width: 1920, Height: 1080, Rate: 50},
	}}
}

// channelGroup is the multicast group of the channel that the box shows.
const channelGroup = "233.252.0.1"

func (media) IGMP() (platform.IGMP, error) {
	return platform.IGMP{
		Version: 3, Robustness: 2, MaxGroups: 20, UnsolicitedReportInterval: time.Second,
		Memberships: []platform.Membership{{Group: netip.MustParseAddr(channelGroup), Link: "eth0", Version: 3}},
	}, nil
}

// television is the EDID of "SIM Simulated TV", which takes modes from 576p to 2160p.
const television = "" +
	"\x00\xff\xff\xff\xff\xff\xff\x00\x4d\x2d\x01\x00\x00\x00\x00\x00\x01\x22\x01\x03\x80\x10\x09\x78\x0e\xee\x91\xa3\x54\x4c\x99\x26" +
	"\x0f\x50\x54\x20\x00\x00\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x02\x3a\x80\xd0\x72\x38\x2d\x40\x10\x2c" +
	"\x45\x80\xa0\x5a\x00\x00\x00\x1e\x00\x00\x00\xfc\x00\x53\x69\x6d\x75\x6c\x61\x74\x65\x64\x20\x54\x56\x0a\x00\x00\x00\xfd\x00\x17" +
	"\x3d\x0f\x88\x3c\x00\x0a\x20\x20\x20\x20\x20\x20\x00\x00\x00\x10\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x01\xae" +
	"\x02\x03\x19\x00\x49\x1f\x10\x14\x13\x04\x12\x01\x60\x61\x6a\x03\x0c\x00\x10\x00\x00\x3c\x80\x15\x0b\x00\x00\x00\x00\x00\x00\x00" +
	"\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" +
	"\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" +
	"\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x06"

func (m media) seconds() int64 { return int64(m.box.Uptime() / time.Second) }

// pick returns a number below limit that depends on the serial, a topic and a step in time.
func (m media) pick(topic string, step, limit int64) int64 {
	const fnvPrime = 1099511628211
	hash := uint64(step)
	for _, text := range [...]string{m.box.serial, topic} {
		for i := range len(text) {
			hash = (hash ^ uint64(text[i])) * fnvPrime
			hash ^= hash >> 29
		}
	}
	return int64(hash % uint64(limit))
}

const (
	terrestrialTuner = 1
	satelliteTuner   = 2
)

type tuner struct {
	media
	number uint32
}

func (t tuner) Number() uint32 { return t.number }

func (t tuner) Device() string { return source }

func (t tuner) Info(context.Context) (platform.TunerInfo, error) {
	if t.number == satelliteTuner {
		return platform.TunerInfo{Name: "Simulated satellite tuner", Systems: []platform.DeliverySystem{"DVB-S", "DVB-S2"}}, nil
	}
	return platform.TunerInfo{Name: "Simulated terrestrial and cable tuner", Systems: []platform.DeliverySystem{"DVB-T", "DVB-T2", "DVB-C"}}, nil
}

// Reception gives each home an aerial of its own quality, which the weather varies.
func (t tuner) Reception(context.Context) (platform.Reception, error) {
	seconds, which := t.seconds(), int64(t.number)
	channel := uint32(t.pick("channel", which, 28))
	marginMilliDB := t.pick("aerial", which, 8000) + t.pick("weather", seconds/5+which, 2000)
	r := platform.Reception{
		Tuning: platform.Tuning{
			System: "DVB-T", FrequencyKHz: 474_000 + 8000*channel, BandwidthHz: 8e6,
			Modulation: "64QAM", CodeRate: "2/3", GuardInterval: "1/32", TransmissionMode: "8k",
		},
		Locked:            true,
		StrengthMilliDBm:  platform.Measured(-70_000 + 2*marginMilliDB),
		RelativeStrength:  platform.Measured(35_000 + 3*marginMilliDB),
		SNRMilliDB:        platform.Measured(21_000 + marginMilliDB),
		ErrorsBeforeFEC:   platform.Measured(4_000_000 >> (marginMilliDB / 1000)),
		ErrorsAfterFEC:    platform.Measured(2000 >> (marginMilliDB / 1000)),
		UncorrectedBlocks: platform.Measured(seconds / (600 + t.pick("aerial", which, 8000))),
	}
	if t.number == satelliteTuner {
		r.Tuning = platform.Tuning{
			System: "DVB-S2", FrequencyKHz: 1_000_000 + 39_000*channel, SymbolRate: 27_500_000, Modulation: "8PSK", CodeRate: "3/4",
		}
		r.SNRMilliDB.Value -= 12_000
	}
	return r, nil
}
