// Command qemu leaves the user at the console of an emulated box that talks to
// `stblab acs`. Its tests, under the build tag qemu, drive the same box.
// scripts/qemu.mk builds what both need.
package main

import (
	"bufio"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"

	"github.com/stbagent/stbagent/internal/testkit/ports"
)

func main() {
	all := boards(".")
	chosen := slices.IndexFunc(all, func(b board) bool { return len(os.Args) == 2 && b.name == os.Args[1] })
	if chosen < 0 {
		fmt.Fprintln(os.Stderr, "usage: make qemu [BOARD=arm|mips]")
		os.Exit(2)
	}
	if err := openConsole(all[chosen]); err != nil {
		fmt.Fprintln(os.Stderr, "qemu:", err)
		os.Exit(1)
	}
}

func openConsole(board board) error {
	folder, err := os.MkdirTemp("", "qemu-box")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	maker, err := newVendor(board, folder)
	if err != nil {
		return err
	}
	first, firstErr := maker.release("1.0", nil)
	second, secondErr := maker.release("2.0", nil)
	broken, brokenErr := maker.releaseBroken("3.0")
	reserved, portErr := ports.Reserve()
	if err := errors.Join(firstErr, secondErr, brokenErr, portErr); err != nil {
		return err
	}
	defer reserved.Release()
	port := int(reserved.Port())
	box, err := newMachine(board, folder, first)
	if err != nil {
		return err
	}
	defer box.close()
	address, stopACS, err := startBenchACS(maker)
	if err != nil {
		return err
	}
	defer stopACS()

	box.forwardOut(443, address)
	// The box names 127.0.0.1 and this port in its ConnectionRequestURL, which is
	// where the host can reach it.
	listen := ":" + strconv.Itoa(port)
	box.forwardIn(port, boxAddress+listen)
	qemu, err := box.command("STBAGENT_PLATFORM_INTERFACE=lo", "STBAGENT_CONNECTION_REQUEST_LISTEN="+listen)
	if err != nil {
		return err
	}

	fmt.Printf(`From a second terminal:

  bin/stblab acs get %[1]s Device.DeviceInfo.
  bin/stblab acs reboot %[1]s
  bin/stblab acs upgrade %[1]s %[2]s
  bin/stblab acs upgrade %[1]s %[3]s    # does not boot, and rolls back

`, boxSerial, second, broken)
	qemu.Stdin, qemu.Stdout, qemu.Stderr = os.Stdin, os.Stdout, os.Stderr
	return qemu.Run()
}

// startBenchACS shows what arrives at the ACS among the lines of the console.
func startBenchACS(maker *vendor) (address string, stop func(), err error) {
	acs := exec.Command("bin/stblab", "acs", "--listen", "127.0.0.1:0", "--tls-cert", maker.path("acs.pem"), "--tls-key", maker.path("acs.key"))
	acs.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	acs.Stderr = os.Stderr
	output, err := acs.StdoutPipe()
	if err != nil {
		return "", nil, err
	}
	if err := acs.Start(); err != nil {
		return "", nil, err
	}
	stop = func() {
		_ = acs.Process.Signal(syscall.SIGTERM) // It may have ended by itself.
		_ = acs.Wait()
	}
	lines := bufio.NewScanner(output)
	lines.Scan()
	location, err := url.Parse(lines.Text())
	if err != nil || location.Host == "" {
		stop()
		return "", nil, errors.New("stblab acs did not start")
	}
	go func() {
		for lines.Scan() {
			fmt.Printf("\r\n[ACS] %s\r\n", lines.Text()) // QEMU has put the terminal in raw mode.
		}
	}()
	return location.Host, stop, nil
}
