package platform

import (
	"context"
	"errors"
	"strconv"
)

// Media is the television hardware of a box. Its methods, and those of its
// tuners, are safe for concurrent use.
type Media interface {
	// Tuners lists the tuners, in rising order of number, and opens none.
	Tuners() []Tuner
	// HDMIOutputs reads the HDMI connectors, always in the same order.
	HDMIOutputs() []HDMIOutput
}

// Player stands in for a box's player where there is none to publish values, as
// on the simulated box. Its paths start below the TR-135 service and end in a
// dot, like "Components.AudioOutput.1.". A vendor name has no OUI, like X_PlayState.
type Player interface {
	// Below reports whether an object exists and, for a table, its rows.
	Below(object string) (rows []uint32, exists bool)
	// Value returns a parameter of an object, in canonical form.
	Value(object, name string) (value string, ok bool)
}

// ErrTunerBusy means that the tuner shares hardware with another one that is in use.
var ErrTunerBusy = errors.New("the tuner's hardware is in other use")

// Tuner is a broadcast receiver that the agent watches but never controls. Its
// methods return soon even if the driver does not.
type Tuner interface {
	// Number is at least 1, and stays with the tuner while the agent runs.
	Number() uint32
	// Device says where the tuner is.
	Device() string
	// Info asks the hardware only until it has answered once.
	Info(ctx context.Context) (TunerInfo, error)
	// Reception asks the hardware every time.
	Reception(ctx context.Context) (Reception, error)
}

// TunerInfo is what never changes about a tuner. Systems may be incomplete until
// a Reception has found it locked.
type TunerInfo struct {
	Name    string
	Systems []DeliverySystem
}

// DeliverySystem is a broadcast standard by its usual name, such as DVB-S2.
type DeliverySystem string

// IsDVBT reports whether s is either generation of DVB-T.
func (s DeliverySystem) IsDVBT() bool { return s == "DVB-T" || s == "DVB-T2" }

// Measure is a number that not all hardware reports.
type Measure struct {
	Value int64
	Known bool
}

// Measured returns a known Measure.
func Measured(value int64) Measure { return Measure{value, true} }

// Tuning is what a tuner is set to. What is unknown, or does not apply to the
// delivery system, is empty or zero.
type Tuning struct {
	System DeliverySystem
	// FrequencyKHz is, for satellite, the frequency after the LNB.
	FrequencyKHz uint32
	BandwidthHz  uint32
	SymbolRate   uint32
	// These are spelled as in TR-135: 64QAM, 2/3, 1/32, 8k.
	Modulation, CodeRate, GuardInterval, TransmissionMode string
}

// Reception is a tuner's state at one moment.
type Reception struct {
	Tuning
	Locked bool

	StrengthMilliDBm, SNRMilliDB Measure
	// These run from 0 to 65535 on a scale of the driver's own.
	RelativeStrength, RelativeSNR Measure
	// Bit errors per 10^9 bits since the previous reading, before and after the inner code.
	ErrorsBeforeFEC, ErrorsAfterFEC Measure
	// LegacyBER is what a driver without bit counters reports. It has no unit.
	LegacyBER         Measure
	UncorrectedBlocks Measure
}

// HDMIOutput is an HDMI connector at one moment.
type HDMIOutput struct {
	Name    string
	Enabled bool
	// Connected is set if a display is known to be plugged in.
	Connected bool
	// Mode is zero if the kernel does not tell it.
	Mode VideoMode
	// EDID is as the display sent it, unchecked.
	EDID []byte
}

// VideoMode is a picture format.
type VideoMode struct {
	// Width includes repeated pixels, so 576i is 1440 wide. Rate is in whole
	// hertz, and counts fields when Interlaced.
	Width, Height, Rate uint16
	Interlaced          bool
}

// String spells the mode as TR-135 does, for example 1920x1080i/50Hz.
func (m VideoMode) String() string {
	width := strconv.Itoa(int(m.Width))
	if m.Width == 1440 && (m.Interlaced && m.Height <= 576 || m.Height <= 288) {
		width = "720(1440)"
	}
	scan := "p"
	if m.Interlaced {
		scan = "i"
	}
	return width + "x" + strconv.Itoa(int(m.Height)) + scan + "/" + strconv.Itoa(int(m.Rate)) + "Hz"
}
