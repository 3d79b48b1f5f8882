// Package tr181 binds the operating system's readings to TR-181 (Device:2):
// memory, processes, temperatures, time, language, interfaces and the DNS client.
package tr181

import (
	"math"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/external"
	"github.com/stbagent/stbagent/platform"
)

// Sources is where the values come from.
type Sources struct {
	System platform.System
	Clock  platform.Clock
	// External lets the box's own software correct values and take writes. It may be nil.
	External *external.Values
}

// New returns the part. It reads nothing until a request asks for it.
func New(sources Sources) datamodel.Part {
	sensors := newSensors(sources)
	return func(device *datamodel.Object) {
		device.Object("DeviceInfo", func(info *datamodel.Object) {
			sources.declareMemory(info)
			info.Object("ProcessStatus", sources.declareProcesses)
			info.Object("TemperatureStatus", sensors.declare)
		})
		device.Object("Time", func(o *datamodel.Object) {
			sources.declareTimeStatus(o)
			sources.DeclareTime(o)
		})
		device.Object("UserInterface", sources.DeclareUserInterface)
		n := &network{Sources: sources}
		n.declareStack(device)
		device.Object("Ethernet", n.declareEthernet)
		device.Object("WiFi", n.declareWiFi)
		device.Object("IP", n.declareIP)
		device.Object("DNS", n.declareDNS)
	}
}

// group declares parameters from a reading that cannot fail.
func group[T any](o *datamodel.Object, read func() T, declare func(T)) {
	datamodel.Group(o, func() (T, error) { return read(), nil }, declare)
}

// rows declares a table from a list that cannot fail.
func rows[T any](o *datamodel.Object, name string, list func() []T, row func(datamodel.Table, int, T)) {
	datamodel.Rows(o, name, func() ([]T, error) { return list(), nil }, row)
}

// Saturate fits a quantity that is not a counter into an unsignedInt.
func Saturate(n uint64) uint32 { return uint32(min(n, math.MaxUint32)) }

// Seconds is a duration as an unsignedInt.
func Seconds(d time.Duration) uint32 { return Saturate(uint64(max(d, 0) / time.Second)) }
