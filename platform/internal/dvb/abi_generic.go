//go:build !(mips || mipsle || mips64 || mips64le || ppc64 || ppc64le)

package dvb

const directionRead = 2 << 30 // _IOC(_IOC_READ, 0, 0, 0)
