package linux

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

const maxUBootEnvironment = 2 << 20

// ubootArea is where one copy of the environment is stored.
type ubootArea struct {
	device string
	offset int64 // From the end if negative.
	size   int64
}

// ubootCopy is a copy of the environment whose CRC is right.
type ubootCopy struct {
	generation byte
	variables  []byte
}

func (b *Box) ubootVariable(name string) (string, error) {
	config, err := b.readFwEnvConfig()
	if err != nil {
		return "", err
	}
	// Half-written, the environment would look like one that was never saved.
	lock, err := os.Open(b.root.Path(config.lockFile))
	if unlessMissingOrDenied(err) != nil {
		return "", err
	}
	if err == nil {
		defer lock.Close()
		if errors.Is(unix.Flock(int(lock.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK) {
			return "", errors.New("another program has locked the environment")
		}
	}
	var current *ubootCopy
	for _, area := range config.areas {
		image, err := area.read(b.root)
		if unlessAbsent(err) != nil {
			return "", err
		}
		if saved := parseUBootCopy(image); saved != nil && (current == nil || saved.newerThan(current)) {
			current = saved
		}
	}
	if current == nil {
		return "", absence("no saved environment with a right CRC")
	}
	return current.variable(name), nil
}

func (a ubootArea) read(root Root) ([]byte, error) {
	if a.size > maxUBootEnvironment {
		return nil, fmt.Errorf("fw_env.config gives %s an environment of more than %d bytes", a.device, maxUBootEnvironment)
	}
	path, err := devicePath(root, a.device)
	if err != nil {
		return nil, err
	}
	device, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer device.Close()
	whence := io.SeekStart
	if a.offset < 0 {
		whence = io.SeekEnd
	}
	if _, err := device.Seek(a.offset, whence); err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(device, a.size))
}

// parseUBootCopy tries both byte orders, with and without the redundant layout's
// generation byte. It returns nil if the CRC is wrong in all of them.
func parseUBootCopy(image []byte) *ubootCopy {
	const singleHeader, redundantHeader = 4, 5
	if len(image) <= redundantHeader {
		return nil
	}
	fits := func(header int) bool {
		sum := crc32.ChecksumIEEE(image[header:])
		return sum == binary.LittleEndian.Uint32(image) || sum == binary.BigEndian.Uint32(image)
	}
	switch {
	case fits(singleHeader):
		return &ubootCopy{variables: image[singleHeader:]}
	case fits(redundantHeader):
		return &ubootCopy{generation: image[singleHeader], variables: image[redundantHeader:]}
	}
	return nil
}

func (c *ubootCopy) newerThan(other *ubootCopy) bool {
	if min(c.generation, other.generation) == 0 && max(c.generation, other.generation) == 0xFF {
		return c.generation == 0 // The counter has wrapped.
	}
	return c.generation > other.generation
}

func (c *ubootCopy) variable(name string) (value string) {
	prefix := []byte(name + "=")
	for entry := range bytes.SplitSeq(c.variables, []byte{0}) {
		if len(entry) == 0 {
			break
		}
		if found, ok := bytes.CutPrefix(entry, prefix); ok {
			value = string(found)
		}
	}
	return value
}
