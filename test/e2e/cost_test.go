package e2e

import (
	"bufio"
	"bytes"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent/control"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/digest"
	"github.com/stbagent/stbagent/internal/httpclient"
	"github.com/stbagent/stbagent/lab/acstest"
)

// afterCleanUp is longer than the agent's wait before it returns memory.
const afterCleanUp = 700 * time.Millisecond

// timedACS notes how long the box takes over each request: from the end of one
// response to the end of the next POST, which leaves the ACS's own work out.
type timedACS struct {
	acstest.ACS
	answered      time.Time
	responseTimes chan time.Duration
}

func (a *timedACS) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // A broken body fails the session.
	if bytes.Contains(body[:min(len(body), 1024)], []byte("Response")) {
		a.responseTimes <- time.Since(a.answered)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	a.ACS.ServeHTTP(w, r)
	a.answered = time.Now()
}

// costBench is the distributed binary on this machine's real /proc and /sys.
type costBench struct {
	*box
	acs        *timedACS
	requestURL string
	sessions   int
}

func newCostBench(b *testing.B, target string, secure bool, sections ...string) *costBench {
	c := &costBench{acs: &timedACS{responseTimes: make(chan time.Duration, 1000)}}
	listener := httptest.NewUnstartedServer(c.acs)
	b.Cleanup(listener.Close)
	c.box = newBox(b, "")
	c.command = []string{distributed(b, target)}
	caFile := ""
	if secure {
		listener.StartTLS()
		caFile = c.path("ca.pem")
		writeFile(b, caFile, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: listener.Certificate().Raw})))
	} else {
		listener.Start()
	}
	c.configure("", append(sections,
		fmt.Sprintf("acs: {url: %q, ca_file: %q}", listener.URL, caFile),
		"device: {manufacturer: Acme, oui: 00AB12, product_class: Box, serial: SN1}", "platform: {root: /}",
		"connection_request: {listen: '127.0.0.1:0', username: acs, password: ring, max_per_minute: 0}")...)
	return c
}

func (c *costBench) finishSession() acstest.Session {
	session := c.acs.Next(c.t)
	c.sessions++
	c.awaitLog("msg=session", c.sessions)
	return session
}

// boot starts the agent with no state, and returns the time to its Inform.
func (c *costBench) boot() time.Duration {
	c.kill()
	must(c.t, os.RemoveAll(c.path("state")))
	began := time.Now()
	c.start()
	session := c.finishSession()
	c.requestURL, _ = session.Value(server + "ConnectionRequestURL")
	return session.Time.Sub(began)
}

// requestSession makes a connection request, and returns the time from its first, unsigned GET to the Inform.
func (c *costBench) requestSession(requests ...soap.Message) (time.Duration, acstest.Session) {
	c.acs.Queue(requests...)
	client := httpclient.Client{Guard: httpclient.Guard{
		Dial: new(net.Dialer).DialContext, Lookup: net.DefaultResolver.LookupNetIP, ACS: func() netip.Addr { return netip.MustParseAddr("127.0.0.1") },
	}}
	began := time.Now()
	response, err := client.Do(c.t.Context(), httpclient.Request{URL: c.requestURL, Credentials: digest.Credentials{Username: "acs", Password: "ring"}})
	must(c.t, err)
	must(c.t, response.Body.Close())
	session := c.finishSession()
	return session.Time.Sub(began), session
}

// call returns the median time of a request, and the last reply.
func (c *costBench) call(times int, request func(round int) soap.Message) (time.Duration, soap.Message) {
	var reply soap.Message
	return median(times, func(round int) time.Duration {
		_, session := c.requestSession(request(round))
		if fault, refused := session.Replies[0].(*soap.Fault); refused {
			c.t.Fatal(fault)
		}
		reply = session.Replies[0]
		return <-c.acs.responseTimes
	}), reply
}

func median(times int, measure func(round int) time.Duration) time.Duration {
	all := make([]time.Duration, times)
	for i := range all {
		all[i] = measure(i)
	}
	slices.Sort(all)
	return all[times/2]
}

func (c *costBench) cpu() time.Duration { return time.Duration(c.procTotal("task/*/schedstat", "")) }

func row(what, format string, args ...any) {
	fmt.Printf("| %s | "+format+" |\n", append([]any{what}, args...)...)
}

func ms(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1e3) }

func readAll(int) soap.Message { return &soap.GetParameterValues{ParameterNames: []string{"Device."}} }

func setCode(round int) soap.Message {
	return setValues("Device.DeviceInfo.ProvisioningCode", strconv.Itoa(round))
}

// The Cost benchmarks print rows of docs/benchmarks.md. Run them with -benchtime 1x.

func BenchmarkCostRequests(b *testing.B) {
	c := newCostBench(b, "linux-amd64", false)
	c.boot()
	for _, rpc := range []struct {
		name    string
		request func(int) soap.Message
	}{
		{"GetParameterValues, one", func(int) soap.Message {
			return &soap.GetParameterValues{ParameterNames: []string{"Device.DeviceInfo.UpTime"}}
		}},
		{"GetParameterNames, whole tree", func(int) soap.Message { return &soap.GetParameterNames{} }},
		{"GetParameterAttributes, whole tree", func(int) soap.Message { return &soap.GetParameterAttributes{ParameterNames: []string{""}} }},
		{"GetRPCMethods", func(int) soap.Message { return &soap.GetRPCMethods{} }},
		{"SetParameterAttributes, one, synced", func(round int) soap.Message {
			return &soap.SetParameterAttributes{ParameterList: []soap.AttributeChange{{Name: server + "URL", NotificationChange: true, Notification: round % 2}}}
		}},
		{"AddObject, synced", func(int) soap.Message { return &soap.AddObject{ObjectName: "Device.BulkData.Profile."} }},
		{"DeleteObject, synced", func(round int) soap.Message {
			return &soap.DeleteObject{ObjectName: fmt.Sprintf("Device.BulkData.Profile.%d.", round+1)}
		}},
		{"ScheduleInform, synced", func(int) soap.Message { return &soap.ScheduleInform{DelaySeconds: 3600, CommandKey: "k"} }},
	} {
		times := 25
		if strings.Contains(rpc.name, "Object") {
			times = 7 // The table is small.
		}
		took, _ := c.call(times, rpc.request)
		row(rpc.name, "%s", ms(took))
	}

	socket, err := control.Dial(b.Context(), control.SocketPath(c.path("state")))
	must(b, err)
	defer socket.Close()
	timed := func(do func()) string {
		return ms(median(25, func(int) time.Duration { began := time.Now(); do(); return time.Since(began) }))
	}
	row("Control socket, get one", "%s", timed(func() { _, err := socket.Get(b.Context(), "Device.DeviceInfo.UpTime"); must(b, err) }))
	row("`stbagent status`, whole process", "%s", timed(func() { c.mustCLI("status") }))
}

func BenchmarkCostScale(b *testing.B) {
	for _, count := range []int{500, 5000, 50000} {
		c := newCostBench(b, "linux-amd64", false, "vendor: {objects: [{name: Device.X_00AB12_Big., command: [cat, $DIR/values]}], parameters: ["+
			"{name: 'Device.X_00AB12_Big.Row.{i}.Name'}, {name: 'Device.X_00AB12_Big.Row.{i}.Count', type: unsignedInt}]}")
		file, err := os.Create(c.path("values"))
		must(b, err)
		values := bufio.NewWriter(file)
		for i := range count / 2 {
			fmt.Fprintf(values, "Row.%[1]d.Name=channel %[1]d\nRow.%[1]d.Count=%[1]d\n", i+1)
		}
		must(b, errors.Join(values.Flush(), file.Close()))
		c.boot()
		took, reply := c.call(7, func(int) soap.Message {
			return &soap.GetParameterValues{ParameterNames: []string{"Device.X_00AB12_Big.Row."}}
		})
		if got := len(reply.(*soap.GetParameterValuesResponse).ParameterList); got != count {
			b.Fatalf("read %d of %d", got, count)
		}
		row(fmt.Sprintf("Read of %d parameters from a vendor command", count), "%s, peak RSS %d kB", ms(took), c.procTotal("status", "VmHWM:"))
		c.kill()
	}
}
