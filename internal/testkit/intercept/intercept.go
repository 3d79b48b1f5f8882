//go:build amd64 || arm64

// Package intercept lets a test decide the outcome of a program's file
// operations, through seccomp_unotify(2). It needs Linux 5.19, and no privilege.
package intercept

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// linkDescriptor is the program's end of a socket to the test. Its children
// inherit it, so the socket closes when the last of them has exited.
const linkDescriptor = 20

// Call is a system call that waits for the test's decision.
type Call struct {
	// Thread is the caller. A signal to it reaches its process.
	Thread int
	Name   string
	// Path is the file that the call is about, or empty.
	Path string
	// Writes says that the call would change the file system.
	Writes bool
}

type kind struct {
	name string
	// byPath calls take a folder and a path, and the others a descriptor.
	byPath, writes bool
}

func kinds() map[int32]kind {
	return map[int32]kind{
		unix.SYS_OPENAT:     {name: "open", byPath: true},
		unix.SYS_NEWFSTATAT: {name: "stat", byPath: true},
		unix.SYS_MKDIRAT:    {name: "mkdir", byPath: true, writes: true},
		unix.SYS_RENAMEAT:   {name: "rename", byPath: true, writes: true},
		unix.SYS_RENAMEAT2:  {name: "rename", byPath: true, writes: true},
		unix.SYS_LINKAT:     {name: "link", byPath: true, writes: true},
		unix.SYS_UNLINKAT:   {name: "unlink", byPath: true, writes: true},
		unix.SYS_READ:       {name: "read"},
		unix.SYS_PREAD64:    {name: "read"},
		unix.SYS_GETDENTS64: {name: "readdir"},
		unix.SYS_FSTAT:      {name: "stat"},
		unix.SYS_FLOCK:      {name: "flock"},
		unix.SYS_WRITE:      {name: "write", writes: true},
		unix.SYS_PWRITE64:   {name: "write", writes: true},
		unix.SYS_FTRUNCATE:  {name: "truncate", writes: true},
		unix.SYS_FSYNC:      {name: "sync", writes: true},
		unix.SYS_FDATASYNC:  {name: "sync", writes: true},
		unix.SYS_GETRANDOM:  {name: "getrandom"},
	}
}

// Exec replaces this process, which Start has started, by the command.
func Exec(command []string) error {
	runtime.LockOSThread() // The filter belongs to one thread.
	filter := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}}
	for number := range kinds() {
		filter = append(filter,
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: uint32(number), Jf: 1},
			unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF})
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	// Without the second flag, a signal would restart a call that the test has already seen.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	listener, _, errno := unix.RawSyscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return os.NewSyscallError("seccomp", errno)
	}
	if err := unix.Sendmsg(linkDescriptor, []byte{0}, unix.UnixRights(int(listener)), nil, 0); err != nil {
		return err
	}
	return syscall.Exec(command[0], command, os.Environ())
}

// Start starts a command that calls Exec. Each call of the program and its
// children then goes to decide, on a goroutine of its own, which returns zero to
// let it through. gone is closed once they have all exited.
func Start(command *exec.Cmd, decide func(Call) syscall.Errno) (gone <-chan struct{}, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	link := pair[0]
	theirs := os.NewFile(uintptr(pair[1]), "link")
	command.ExtraFiles = append(make([]*os.File, linkDescriptor-3), theirs)
	if err := errors.Join(command.Start(), theirs.Close()); err != nil {
		return nil, errors.Join(err, unix.Close(link))
	}
	listener, err := receiveDescriptor(link)
	if err != nil {
		return nil, errors.Join(err, unix.Close(link))
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer unix.Close(link)
		defer listener.Close()
		serve(listener, link, decide)
	}()
	return done, nil
}

func receiveDescriptor(link int) (*os.File, error) {
	control := make([]byte, unix.CmsgSpace(4))
	_, size, _, _, err := unix.Recvmsg(link, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:size])
	if err != nil || len(messages) != 1 {
		return nil, errors.New("the kernel refused the seccomp filter")
	}
	descriptors, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(descriptors[0]), "seccomp"), nil
}

// notification is struct seccomp_notif.
type notification struct {
	id            uint64
	thread, flags uint32
	number        int32
	arch          uint32
	instruction   uint64
	args          [6]uint64
}

// response is struct seccomp_notif_resp.
type response struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

func serve(listener *os.File, link int, decide func(Call) syscall.Errno) {
	known := kinds()
	for {
		ready := []unix.PollFd{{Fd: int32(listener.Fd()), Events: unix.POLLIN}, {Fd: int32(link), Events: unix.POLLIN}}
		_, _ = unix.Poll(ready, -1) // After a signal, nothing is ready.
		if ready[1].Revents != 0 {
			return
		}
		var n notification
		if ready[0].Revents&unix.POLLIN == 0 || ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n)) != nil {
			continue
		}
		go func() {
			answer := response{id: n.id, errno: -int32(decide(n.call(known[n.number])))}
			if answer.errno == 0 {
				answer.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
			}
			_ = ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&answer)) // The caller may be dead.
		}()
	}
}

func ioctl(file *os.File, request uintptr, argument unsafe.Pointer) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	var errno syscall.Errno
	err = raw.Control(func(fd uintptr) { _, _, errno = unix.Syscall(unix.SYS_IOCTL, fd, request, uintptr(argument)) })
	if errno != 0 {
		return errno
	}
	return err
}

func (n *notification) call(k kind) Call {
	call := Call{Thread: int(n.thread), Name: k.name, Writes: k.writes}
	if n.number == unix.SYS_GETRANDOM {
		return call
	}
	if n.number == unix.SYS_OPENAT {
		call.Writes = n.args[2]&(unix.O_WRONLY|unix.O_RDWR) != 0
	}
	// A caller that has died leaves an empty path.
	call.Path, _ = os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", n.thread, int32(n.args[0])))
	if k.byPath {
		call.Path = filepath.Join(call.Path, n.text(n.args[1]))
	}
	return call
}

// text reads a string in the caller's memory.
func (n *notification) text(address uint64) string {
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", n.thread))
	if err != nil {
		return ""
	}
	defer memory.Close()
	buffer := make([]byte, unix.PathMax)
	_, _ = memory.ReadAt(buffer, int64(address)) // The mapping may end before the buffer does.
	text, _, _ := bytes.Cut(buffer, []byte{0})
	return string(text)
}
