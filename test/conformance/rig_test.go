package conformance_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/agent/agentlog"
	"github.com/stbagent/stbagent/agent/bulkdata"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/diagnostics"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/agent/softwaremodules"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/agent/xmpp"
	"github.com/stbagent/stbagent/internal/testkit/reference"
	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/hook"
	"github.com/stbagent/stbagent/platform/sim"
)

const (
	oui = "00AB12"
	// ownAddress is all that there is to reach in the test's network.
	ownAddress = "192.0.2.1"
)

var (
	update   = flag.Bool("update", false, "write docs/parameters.md")
	isolated = flag.Bool("isolated", false, "set by a test for the copy of itself that has its own network")
)

// inOwnNetwork runs test in a copy of this process that has an empty network
// namespace. Only a real run of a diagnostic gives its result table a row.
func inOwnNetwork(t *testing.T, test func()) {
	t.Helper()
	if *isolated {
		if err := raiseLoopback(); err != nil {
			t.Fatal(err)
		}
		test()
		return
	}
	self := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=1m", "-isolated", fmt.Sprint("-update=", *update))
	self.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if output, err := self.CombinedOutput(); self.Process == nil {
		reference.Missing(t, "cannot make a network namespace: %v", err)
	} else if err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	flags, _ := unix.NewIfreq("lo")
	flags.SetUint16(unix.IFF_UP)
	address, _ := unix.NewIfreq("lo:1")
	return errors.Join(
		address.SetInet4Addr(net.ParseIP(ownAddress).To4()),
		unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, flags),
		unix.IoctlIfreq(fd, unix.SIOCSIFADDR, address),
	)
}

// simulatedAgent returns a stopped agent with a row in each of its tables.
func simulatedAgent(t *testing.T, root objects.Root, more ...feature.Constructor) *agent.Agent {
	t.Helper()
	config := agent.DefaultConfig()
	config.ACS.URL, config.DataModel.Root = "http://"+ownAddress+"/", root
	config.Device.Manufacturer, config.Device.OUI, config.Device.ProductClass = "Acme", oui, "Box"
	config.Transfers.Modules.Command = platform.Command{"sh", "-c", "echo 11111111-1111-5111-8111-111111111111 guide 1.0"}
	box := sim.New("SIM0000001")
	box.Suspend(time.Hour)
	files := []transfer.Source{{Name: "sample", Content: func() ([]byte, error) { return nil, nil }}}
	log := agentlog.Log{Level: new(slog.LevelVar), Recent: files[0].Content}
	offline := func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("offline") }
	a, err := agent.New(t.Context(), &config, agent.Deps{
		Box: box, System: sim.NewSystem(box), Media: box.Media(), Store: state.InMemory(), Logs: files, Configs: files, Installer: hook.Detached{},
		Features: append([]feature.Constructor{diagnostics.New, bulkdata.New, xmpp.New, softwaremodules.New, agentlog.New(log)}, more...),
		Dial:     offline, Resolver: &net.Resolver{PreferGo: true, Dial: offline},
	})
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { a.Run(ctx) })
	defer running.Wait()
	defer stop()

	if root == objects.Device1 {
		diagnose(t, a, "Device.LAN.TraceRouteDiagnostics.", "Host="+ownAddress)
	} else {
		diagnose(t, a, "Device.IP.Diagnostics.TraceRoute.", "Host="+ownAddress)
		diagnose(t, a, "Device.DNS.Diagnostics.NSLookupDiagnostics.", "HostName=example.net", "DNSServer="+ownAddress, "NumberOfRepetitions=1")
		wifi := []datamodel.Change{{Path: "Device.WiFi.SSID.101.SSID", Value: "home"}, {Path: "Device.WiFi.SSID.101.BSSID", Value: "02:00:00:00:00:01"}}
		if _, err := a.External().Publish(ctx, a.Model(), wifi); err != nil {
			t.Fatal(err)
		}
	}
	addRows(t, a.Model().For(datamodel.CWMP), datamodel.RootPath)
	return a
}

func diagnose(t *testing.T, a *agent.Agent, object string, inputs ...string) {
	t.Helper()
	var requests []datamodel.Request
	for _, input := range append(inputs, "DiagnosticsState=Requested") {
		name, text, _ := strings.Cut(input, "=")
		requests = append(requests, datamodel.Request{Change: datamodel.Change{Path: object + name, Value: text}})
	}
	if err := a.Set(t.Context(), requests); err != nil {
		t.Fatal(err)
	}
	// Real sockets do not run on virtual time.
	for valueOf(t, a.Model(), object+"DiagnosticsState") == "Requested" {
		time.Sleep(5 * time.Millisecond)
	}
}

func valueOf(t *testing.T, m *datamodel.Model, path string) (text string) {
	t.Helper()
	if err := m.Get(t.Context(), []string{path}, func(p *datamodel.Param) { text = p.Value }); err != nil {
		t.Fatal(err)
	}
	return text
}

// addRows adds a row to every table below object that takes one, and so on below those rows.
func addRows(t *testing.T, m *datamodel.Model, object string) {
	t.Helper()
	names, err := m.Names(t.Context(), object, false)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		if name.Writable && name.Path != object && strings.HasSuffix(name.Path, ".") {
			number, err := m.AddRow(t.Context(), name.Path)
			if err != nil {
				t.Fatal(err)
			}
			addRows(t, m, fmt.Sprintf("%s%d.", name.Path, number))
		}
	}
}

// claimEverything stands in for box software that takes every write.
func claimEverything(t *testing.T, a *agent.Agent) {
	t.Helper()
	if _, err := a.External().Claim(datamodel.RootPath, func(context.Context, []datamodel.Change) error { return nil }); err != nil {
		t.Fatal(err)
	}
}

func parametersOf(t *testing.T, m *datamodel.Model) (params []datamodel.Param) {
	t.Helper()
	if err := m.Get(t.Context(), []string{""}, func(p *datamodel.Param) { params = append(params, *p) }); err != nil {
		t.Fatal(err)
	}
	return params
}
