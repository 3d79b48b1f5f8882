//go:build mips || mipsle || mips64 || mips64le || ppc64 || ppc64le

package dvb

// These CPUs give an ioctl's direction three bits, and its size one fewer.
const directionRead = 2 << 29 // _IOC(_IOC_READ, 0, 0, 0)
