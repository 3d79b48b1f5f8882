package dvb

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

var errNoLock = errors.New("the tuner has no lock")

// sharesTuningCache reports whether a kernel lets a query overwrite the parameters
// that it tunes with. Before Linux 4.6, FE_GET_PROPERTY and FE_GET_FRONTEND have
// the driver store there whatever the demodulator holds, which is junk until it locks.
func sharesTuningCache(release string) bool {
	var major, minor int
	_, err := fmt.Sscanf(release, "%d.%d", &major, &minor)
	return err != nil || major < 4 || major == 4 && minor < 6
}

func kernelRelease() string {
	var name unix.Utsname
	_ = unix.Uname(&name) // An empty release counts as an old one.
	return unix.ByteSliceToString(name.Release[:])
}

// lockGuard is a device on such a kernel. It asks for the lock right before
// each of those queries, since the player may retune in the middle of a reading.
type lockGuard struct {
	device
	// refused is set once a query was held back.
	refused bool
}

func (g *lockGuard) ioctl(request uintptr, argument unsafe.Pointer) error {
	switch request {
	case getInfo, readStatus, readBER, readStrength, readSNR, readBlocks:
	default:
		if locked, _ := isLocked(g.device); !locked {
			g.refused = true
			return errNoLock
		}
	}
	return g.device.ioctl(request, argument)
}

func isLocked(d device) (bool, error) {
	var status uint32
	if err := d.ioctl(readStatus, unsafe.Pointer(&status)); err != nil {
		return false, fmt.Errorf("FE_READ_STATUS: %w", err)
	}
	return status&hasLock != 0, nil
}
