package e2e

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stbagent/stbagent/internal/testkit/netns"
	"github.com/stbagent/stbagent/internal/testkit/reference"
	"github.com/stbagent/stbagent/lab/acstest"
)

// BusyBox's client and server exchange the identities, through the shipped script.
func TestGatewayAssociationUnderUdhcpc(t *testing.T) {
	const (
		gateway = "\x00\x00\x0d\xe9\x11\x04\x0600D09E\x05\x02G1\x06\x03Hub"
		device  = "\x7d\x20\x00\x00\x0d\xe9\x1b\x01\x0600AB12\x02\x0c" + boxSerial + "\x03\x03Box"
	)
	busybox := reference.Program(t, "busybox")
	script, err := filepath.Abs("../../scripts/udhcpc/stbagent.script")
	must(t, err)
	home, acs := netns.NewHome(t), new(acstest.ACS)
	b := newBox(t, acs.Start(t, home.Operator.Listen, "192.0.2.1:7547"))
	writeFile(t, b.path("bin/stbagent"), fmt.Sprintf("#!/bin/sh\nexec %s \"$@\" --config %s\n", b.command[0], b.path("agent.yaml")))
	writeFile(t, b.path("udhcpd.conf"), fmt.Sprintf(
		"interface lan\nstart 10.0.0.3\nend 10.0.0.9\nmax_leases 7\nlease_file %[1]s/leases\npidfile %[1]s/pid\noption 125 %x\n", b.dir, gateway))
	environment := fmt.Sprintf("export LEASE_DIR=%[1]s/run PATH=%[1]s/bin:$PATH; ", b.dir)

	// The test hears the client's broadcasts beside the server.
	var overheard net.PacketConn
	shared := net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) error {
		return socket.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1) })
	}}
	home.Router.Do(func() { overheard, err = shared.ListenPacket(context.Background(), "udp4", ":67") })
	must(t, err)
	defer overheard.Close()
	home.Router.Start(exec.Command(busybox, "udhcpd", "-f", "-a", "1", b.path("udhcpd.conf")))
	client := exec.Command("sh", "-c", environment+`exec "$0" udhcpc -f -T 1 -t 30 -i eth0 -s "$1" $("$1" options)`, busybox, script)
	home.Box.Start(client)
	request := make([]byte, 1500)
	must(t, overheard.SetDeadline(time.Now().Add(waitLimit)))
	if _, _, err := overheard.ReadFrom(request); err != nil || !bytes.Contains(request, []byte(device)) {
		t.Fatalf("the box's identity is not in its DHCPDISCOVER: %v\n%q", err, bytes.TrimRight(request, "\x00"))
	}

	awaitGateway := func(want string) {
		t.Helper()
		for got := "none"; got != want; {
			session := acs.Next(t)
			got = ""
			for _, name := range []string{"ManufacturerOUI", "SerialNumber", "ProductClass"} {
				value, listed := session.Value("Device.GatewayInfo." + name)
				got += fmt.Sprintf("%s %v;", value, listed)
			}
		}
	}
	b.command = append(home.Box.Prefix(), b.command...)
	b.start()
	awaitGateway("00D09E true;G1 true;Hub true;")

	// Another interface without a lease takes nothing away.
	home.Box.Shell(environment + `interface=wlan0; set -- deconfig; . ` + script + `; wait`)
	expectEqual(t, "the gateway", b.mustCLI("get", "Device.GatewayInfo.SerialNumber"), "Device.GatewayInfo.SerialNumber=G1\n")

	must(t, client.Process.Signal(syscall.SIGUSR2)) // It releases the lease.
	awaitGateway(" true; true; true;")
}
