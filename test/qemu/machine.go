package main

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	boxSerial  = "QEMU00000001"
	boxAddress = "10.0.2.15"
	slotSize   = 32 << 20
)

// machine is one box: two slots, a data disk, and the chip that knows its serial.
type machine struct {
	board  board
	folder string
	// dataDisk is QEMU's name for the disk.
	dataDisk string
	// forwards are the only ways in and out of the box's network.
	forwards []string

	factory     net.Listener
	serialAsked atomic.Pointer[time.Time]
}

// newMachine flashes image into the first slot.
func newMachine(board board, folder, image string) (*machine, error) {
	m := &machine{board: board, folder: folder}
	m.dataDisk = m.path("data")
	firmware, err := os.ReadFile(image)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(
		os.WriteFile(m.path("slot-a"), firmware, 0o600), os.Truncate(m.path("slot-a"), slotSize),
		os.WriteFile(m.path("slot-b"), nil, 0o600), os.Truncate(m.path("slot-b"), slotSize),
		m.formatDataDisk("32M"),
	); err != nil {
		return nil, err
	}
	if m.factory, err = net.Listen("unix", m.path("uart")); err != nil {
		return nil, err
	}
	go m.answerSerialQueries()
	return m, nil
}

func (m *machine) formatDataDisk(size string) error {
	// By its path, because Debian's users do not have /sbin in theirs.
	return runTool("/sbin/mke2fs", "-q", "-F", "-t", "ext4", "-b", "4096", "-E", "lazy_itable_init=0", m.dataDisk, size)
}

func (m *machine) path(name string) string { return filepath.Join(m.folder, name) }

func (m *machine) close() { m.factory.Close() }

func (m *machine) answerSerialQueries() {
	for {
		uart, err := m.factory.Accept()
		if err != nil {
			return
		}
		for requests := bufio.NewReader(uart); err == nil; {
			var request string
			if request, err = requests.ReadString('\r'); strings.HasSuffix(request, "SN?\r") {
				m.serialAsked.Store(new(time.Now()))
				fmt.Fprintf(uart, "SN=%s\r", boxSerial)
			}
		}
		uart.Close()
	}
}

// forwardOut lets the box reach the host's address at a port of acsAddress.
func (m *machine) forwardOut(port int, hostAddress string) {
	m.forwards = append(m.forwards, fmt.Sprintf("guestfwd=tcp:%s:%d-cmd:socat - TCP:%s", acsAddress, port, hostAddress))
}

// forwardIn lets the host reach an address of the box at a port of 127.0.0.1.
func (m *machine) forwardIn(hostPort int, address string) {
	m.forwards = append(m.forwards, fmt.Sprintf("hostfwd=tcp:127.0.0.1:%d-%s", hostPort, address))
}

// command switches the box on, with its console on standard input and output.
// The loader passes variables, each NAME=VALUE, to init and so to the agent.
func (m *machine) command(variables ...string) (*exec.Cmd, error) {
	// They go at the end of a slot, because Malta cuts the kernel's command line
	// short and has no PCI slot left for another disk.
	slot, err := os.OpenFile(m.path("slot-a"), os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	_, err = slot.WriteAt(fmt.Appendf(nil, "%-4096s", strings.Join(variables, "\n")), slotSize-4096)
	if err := errors.Join(err, slot.Close()); err != nil {
		return nil, err
	}
	return m.emulator("-m", "128", "-kernel", m.board.built("kernel"), "-initrd", m.board.built("initrd"),
		"-append", "quiet panic=-1 console="+m.board.console), nil
}

// emulator has the box's UARTs, network and disks, and after them what the arguments add.
func (m *machine) emulator(arguments ...string) *exec.Cmd {
	args := slices.Concat(m.board.machine[1:], []string{
		"-nodefaults", "-display", "none", "-rtc", "base=1970-01-01T00:00:00,clock=vm",
		"-serial", "mon:stdio", "-chardev", "socket,id=factory,path=" + m.path("uart"),
		"-netdev", strings.Join(append([]string{"user,id=lan,restrict=on,ipv6=off"}, m.forwards...), ","),
		"-device", "virtio-net-pci,netdev=lan,romfile=",
	}, m.board.secondUART)
	for i, disk := range []string{m.path("slot-a"), m.path("slot-b"), m.dataDisk} {
		args = append(args,
			"-drive", fmt.Sprintf("if=none,id=disk%d,format=raw,file=%s", i, disk),
			"-device", fmt.Sprintf("virtio-blk-pci,drive=disk%d", i))
	}
	qemu := exec.Command(m.board.machine[0], append(args, arguments...)...)
	qemu.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return qemu
}
