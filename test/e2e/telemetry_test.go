//go:build !omit_mqttstatus

package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/agent/bulkdata"
	"github.com/stbagent/stbagent/agent/diagnostics"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/mqttstatus"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/mqtt"
	"github.com/stbagent/stbagent/internal/testkit/brokertest"
	"github.com/stbagent/stbagent/lab/relay"
	"github.com/stbagent/stbagent/platform/sim"
)

// presence is like "true" or "false standby", and empty for a box that is not known.
func presence(answer relay.Answer) string {
	if answer.Online == nil {
		return ""
	}
	return strings.TrimSpace(fmt.Sprint(*answer.Online, " ", answer.Reason))
}

func TestStatusFromDaemonToRelay(t *testing.T) {
	var brokers []string
	for _, server := range brokertest.ForTest(t, 2, brokertest.Open) {
		brokers = append(brokers, "mqtt://"+server.Address())
	}
	command := exec.Command(program(t, "stblab"), "relay", "--listen", "127.0.0.1:0", "--brokers", strings.Join(brokers, ","))
	stdout, err := command.StdoutPipe()
	must(t, err)
	must(t, command.Start())
	defer func() {
		must(t, command.Process.Signal(syscall.SIGTERM))
		must(t, command.Wait())
	}()
	line, err := bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	address := strings.Replace(strings.Fields(line)[2], "<OUI>-<serial>", "00AB12-"+boxSerial, 1)
	await := func(want string, boot uint32) (answer relay.Answer) {
		t.Helper()
		eventually(t, fmt.Sprintf("%q in boot %d", want, boot), func() bool {
			response, err := http.Get(address)
			must(t, err)
			defer response.Body.Close()
			answer = relay.Answer{}
			must(t, json.NewDecoder(response.Body).Decode(&answer))
			return presence(answer) == want && answer.Groups["all"].Boot == boot
		})
		return answer
	}

	acs, url := startACS(t)
	b := newBox(t, url, "hooks: {reboot: ['true']}", "connection_request: {listen: '127.0.0.1:0', username: u, password: hunter2}",
		"status: {brokers: ["+strings.Join(brokers, ", ")+"], groups: {all: [Device.]}}")
	b.start()
	requestURL, _ := acs.Next(t).Value(server + "ConnectionRequestURL")
	await("true", 1)
	b.mustCLI("standby")
	values := string(await("false standby", 1).Groups["all"].Values)
	if !strings.Contains(values, `"Device.DeviceInfo.SoftwareVersion":"1.0"`) || strings.Contains(values, "hunter2") || strings.Contains(values, requestURL) {
		t.Errorf("published %s", values)
	}
	b.mustCLI("wake")
	await("true", 1)
	b.kill()
	await("false lost", 1)
	b.reboot()
	await("true", 2)
	b.awaitLog("msg=session", 2)

	acs.Queue(&soap.Reboot{})
	b.mustCLI("inform")
	await("false reboot", 2)
	b.reboot()
	await("true", 3)
	b.stop()
	await("false shutdown", 3)
}

func TestBulkDataOrderedByTheACSWithADeadBroker(t *testing.T) {
	needFeatures(t, "bulkdata")
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer silent.Close()
	reports := make(chan string, 10)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		reports <- r.URL.RawQuery + " " + string(body)
	}))
	defer collector.Close()

	const table = "Device.BulkData.Profile."
	acs, url := startACS(t)
	b := newBox(t, url, "status: {brokers: ['mqtt://"+silent.Addr().String()+"']}")
	b.start()
	expectEvents(t, acs.Next(t), "0 BOOTSTRAP", "1 BOOT")
	b.awaitLog("msg=session", 1)
	acs.Queue(&soap.AddObject{ObjectName: table}, &soap.AddObject{ObjectName: table + "1.Parameter."}, setValues(
		"Device.BulkData.Enable", "1", table+"1.Enable", "1", table+"1.HTTP.URL", collector.URL,
		table+"1.ReportingInterval", "10", table+"1.TimeReference", time.Now().Add(2*time.Second).UTC().Format(time.RFC3339),
		table+"1.JSONEncoding.ReportTimestamp", "None",
		table+"1.Parameter.1.Name", "Version", table+"1.Parameter.1.Reference", "Device.DeviceInfo.SoftwareVersion"))
	b.mustCLI("inform")
	select {
	case got := <-reports:
		if want := "oui=00AB12&pc=Box&sn=" + boxSerial + ` {"Report":[{"Version":"1.0"}]}`; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	case <-time.After(waitLimit):
		t.Fatal("no report came")
	}
	b.stop()
}

// fleetBox is a real agent in this process, whose power can be cut.
type fleetBox struct {
	*agent.Agent
	id  string
	mu  sync.Mutex
	cut bool
	// conns are all that it has opened.
	conns []net.Conn
}

func (b *fleetBox) cutPower() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cut = true
	for _, conn := range b.conns {
		conn.Close()
	}
}

func startStatusFleet(t *testing.T, cluster brokertest.Cluster, size int) (fleet []*fleetBox) {
	// DHCP never names an ACS, so there is never a session.
	config := agent.DefaultConfig()
	config.ACS.DHCPDiscovery = true
	config.Device.Manufacturer, config.Device.OUI, config.Device.ProductClass = "Acme", "00AB12", "Box"
	config.Jitter.BootMax = 2 * time.Second
	config.DownloadDir = t.TempDir()
	status := mqttstatus.DefaultConfig()
	status.Brokers = cluster.Brokers()
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	for i := range size {
		serial := fmt.Sprintf("SIM%06d", i)
		b, hardware := &fleetBox{id: "00AB12-" + serial}, sim.New(serial)
		var err error
		b.Agent, err = agent.New(t.Context(), &config, agent.Deps{
			Box: hardware, Store: state.InMemory(), System: sim.NewSystem(hardware), Media: hardware.Media(),
			Features: []feature.Constructor{diagnostics.New, bulkdata.New, mqttstatus.New(&status)},
			Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
				conn, err := cluster.Dial(ctx, network, address)
				b.mu.Lock()
				defer b.mu.Unlock()
				if err == nil && b.cut {
					conn.Close()
				} else if err == nil {
					b.conns = append(b.conns, conn)
				}
				return conn, err
			},
		})
		must(t, err)
		running.Go(func() { b.Run(t.Context()) })
		fleet = append(fleet, b)
	}
	return fleet
}

func TestStatusOfAFleetOnThreeBrokers(t *testing.T) {
	cluster := brokertest.ForTest(t, 3, brokertest.Open)
	fleet := startStatusFleet(t, cluster, 1000)
	newRelay := func(brokers ...mqtt.Broker) *relay.Relay {
		r, err := relay.New(relay.Config{Brokers: brokers, Dialer: mqtt.Dialer{Dial: cluster.Dial}, HalfLife: time.Hour, Log: slog.New(slog.DiscardHandler)})
		must(t, err)
		t.Cleanup(r.Close)
		return r
	}
	ask := func(r *relay.Relay, b *fleetBox) relay.Answer {
		answer, err := r.Ask(t.Context(), b.id)
		must(t, err)
		return answer
	}
	whole, single := newRelay(cluster.Brokers()...), map[*brokertest.Server]*relay.Relay{}
	for _, server := range cluster {
		single[server] = newRelay(server.Broker)
	}
	await := func(r *relay.Relay, b *fleetBox, want string) {
		t.Helper()
		eventually(t, fmt.Sprintf("%s to read %q", b.id, want), func() bool {
			answer := ask(r, b)
			return presence(answer) == want && len(answer.Groups) == 2*min(len(want), 1)
		})
	}
	expectOneCopy := func(boxes []*fleetBox) {
		t.Helper()
		for _, b := range boxes {
			for _, server := range cluster {
				want := ""
				if server == cluster.Choose(b.id)[0] {
					want = "true"
				}
				await(single[server], b, want)
			}
		}
	}
	expectOneCopy(fleet)
	groups := ask(whole, fleet[0]).Groups
	for group, want := range map[string]string{"device": "SoftwareVersion", "signal": "X_00AB12_Tuner.SignalStrength"} {
		if !strings.Contains(string(groups[group].Values), want) {
			t.Errorf("the group %s lacks %s: %s", group, want, groups[group].Values)
		}
	}

	killed, early, late := fleet[:100], fleet[100:200], fleet[200:300]
	for _, b := range killed {
		b.cutPower()
	}
	for _, b := range killed {
		await(whole, b, "false lost")
	}

	// Some leave before a broker stops and some after, so it comes back with older copies of those.
	for _, b := range early {
		must(t, b.Standby())
	}
	cluster[0].Stop()
	for _, b := range late {
		must(t, b.Standby())
	}
	for _, b := range fleet[100:300] {
		await(whole, b, "false standby")
	}
	must(t, cluster[0].Start())
	eventually(t, "the relays to reconnect", func() bool { return whole.Stats().Connected == 3 && single[cluster[0]].Stats().Connected == 1 })
	older := 0
	for _, b := range late {
		if got := ask(whole, b); presence(got) != "false standby" || got.Groups["signal"].Reason != "standby" {
			t.Errorf("an older copy of %s won: %+v", b.id, got)
		}
		if old := ask(single[cluster[0]], b); old.Known() && old.Reason != "standby" {
			older++
		}
	}
	if older == 0 {
		t.Error("the restarted broker holds no older copy, so nothing was tested")
	}

	for _, b := range fleet[100:300] {
		must(t, b.Wake())
	}
	expectOneCopy(fleet[100:])
}
