package dvb

import (
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/unix"
)

// driver answers as the kernel does: one unknown property fails the whole call.
type driver struct {
	name         string
	kind         uint32
	status       uint32
	capabilities uint32
	properties   map[uint32][]byte
	// legacy has the answers to the calls of DVBv3. The others are not supported.
	legacy map[uintptr]uint32
	opens  int
	closes int
}

type stat struct {
	scale byte
	value int64
}

func number(n uint32) []byte { return binary.NativeEndian.AppendUint32(nil, n) }

func stats(all ...stat) []byte {
	union := []byte{byte(len(all))}
	for _, s := range all {
		union = binary.NativeEndian.AppendUint64(append(union, s.scale), uint64(s.value))
	}
	return union
}

func counter(n int64) []byte { return stats(stat{scaleCounter, n}) }

func buffer(data ...byte) []byte {
	return append(append(data, make([]byte, 32-len(data))...), number(uint32(len(data)))...)
}

// terrestrialDriver is locked to a DVB-T multiplex.
func terrestrialDriver() *driver {
	return &driver{name: "Sony CXD2837ER", kind: 2, status: 0x1f, properties: map[uint32][]byte{
		propSystems: buffer(3, 16, 1, 200), propSystem: number(3), propFrequency: number(505_999_900),
		propModulation: number(3), propBandwidth: number(8e6), propSymbolRate: number(6_900_000), propInnerFEC: number(9),
		propCodeRateHP: number(2), propGuardInterval: number(3), propTransmissionMode: number(1),
		propStrength:     stats(stat{scaleRelative, 40000}, stat{scaleDecibel, -52_250}),
		propCNR:          stats(stat{scaleDecibel, 27_400}),
		propErrorsBefore: counter(2000), propBitsBefore: counter(1e6),
		propErrorsAfter: counter(1), propBitsAfter: counter(1e6),
		propErrorBlocks: counter(7),
	}}
}

func (d *driver) tuner() *tuner {
	return &tuner{open: func(string) (device, error) {
		d.opens++
		return d, nil
	}}
}

func (d *driver) close() { d.closes++ }

func (d *driver) ioctl(request uintptr, argument unsafe.Pointer) error {
	answer, supported := d.legacy[request]
	switch {
	case request == getInfo:
		info := (*frontendInfo)(argument)
		copy(info.name[:], d.name)
		info.kind = d.kind
		info.capabilities = d.capabilities
	case request == readStatus:
		*(*uint32)(argument) = d.status
	case request == getProperty:
		list := (*propertyList)(argument)
		all := unsafe.Slice(list.first, list.count)
		for i := range all {
			union, known := d.properties[all[i].command]
			if !known {
				return unix.EINVAL
			}
			copy(all[i].union[:], union)
		}
	case !supported:
		return unix.EOPNOTSUPP
	case request == getFrontend:
		*(*legacyParameters)(argument) = legacyParameters{frequency: answer, symbolRate: 22_000_000}
	case request == readSNR, request == readStrength:
		*(*uint16)(argument) = uint16(answer)
	default:
		*(*uint32)(argument) = answer
	}
	return nil
}
