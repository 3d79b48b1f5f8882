package dvb

import (
	"encoding/binary"
	"errors"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/stbagent/stbagent/platform"
)

// device is an open front end.
type device interface {
	ioctl(request uintptr, argument unsafe.Pointer) error
	close()
}

type descriptor int

// openNode opens read-only, which allows only queries. On old kernels even those need a lockGuard.
func openNode(path string) (device, error) {
	for {
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err == nil {
			return descriptor(fd), nil
		}
		if !errors.Is(err, unix.EINTR) {
			return nil, &os.PathError{Op: "open", Path: path, Err: err}
		}
	}
}

func (d descriptor) ioctl(request uintptr, argument unsafe.Pointer) error {
	for {
		switch _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(d), request, uintptr(argument)); errno {
		case 0:
			return nil
		case unix.EINTR:
		default:
			return errno
		}
	}
}

func (d descriptor) close() { _ = unix.Close(int(d)) }

// properties are the answers to one FE_GET_PROPERTY.
type properties []property

// getProperties returns nil if the kernel does not know one of the commands.
func getProperties(d device, commands ...uint32) properties {
	all := make(properties, len(commands))
	for i, command := range commands {
		all[i].command = command
	}
	err := d.ioctl(getProperty, unsafe.Pointer(&propertyList{uint32(len(all)), &all[0]}))
	if err != nil && getWideProperty != getProperty {
		err = getWideProperties(d, all)
	}
	if err != nil {
		return nil
	}
	return all
}

// getParameters is DVBv3's FE_GET_FRONTEND. It returns zeros if that fails.
func getParameters(d device) legacyParameters {
	var answer longParameters
	if d.ioctl(getFrontend, unsafe.Pointer(&answer)) != nil && d.ioctl(getLongFrontend, unsafe.Pointer(&answer)) != nil {
		return legacyParameters{}
	}
	return answer.legacyParameters
}

// union is all zeros for a command that was not answered.
func (all properties) union(command uint32) []byte {
	for i := range all {
		if all[i].command == command {
			return all[i].union[:]
		}
	}
	return make([]byte, propertySize)
}

func (all properties) number(command uint32) uint32 {
	return binary.NativeEndian.Uint32(all.union(command))
}

func (all properties) buffer(command uint32) []byte {
	union := all.union(command)
	return union[:min(binary.NativeEndian.Uint32(union[bufferSize:]), bufferSize)]
}

// supports reports whether the driver keeps a statistic, even if it has no value now.
func (all properties) supports(command uint32) bool { return all.union(command)[0] > 0 }

// maxMilliDB is beyond any real level. Without a signal, vidtv reports millions of dB.
const maxMilliDB = 200_000

// statistic returns the first value in the given scale. Drivers may report one in each.
func (all properties) statistic(command uint32, scale byte) platform.Measure {
	union := all.union(command)
	for i := range min(int(union[0]), maxStatistics) {
		if entry := union[firstStatistic+i*statisticSize:]; entry[0] == scale {
			value := int64(binary.NativeEndian.Uint64(entry[statisticValue:]))
			if scale == scaleDecibel && (value < -maxMilliDB || value > maxMilliDB) {
				break
			}
			return platform.Measured(value)
		}
	}
	return platform.Measure{}
}

func readLegacy[T uint16 | uint32](d device, request uintptr) platform.Measure {
	var value T
	if d.ioctl(request, unsafe.Pointer(&value)) != nil {
		return platform.Measure{}
	}
	return platform.Measured(int64(value))
}
