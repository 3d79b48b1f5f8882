//go:build !omit_diagnostics

package diagnostics

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/objects"
	storage "github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/internal/datetime"
	"github.com/stbagent/stbagent/internal/httpclient"
	"github.com/stbagent/stbagent/platform/sim"
	"github.com/stbagent/stbagent/test/conformance"
)

const (
	pingPath     = "Device.IP.Diagnostics.IPPing."
	tracePath    = "Device.IP.Diagnostics.TraceRoute."
	downloadPath = "Device.IP.Diagnostics.DownloadDiagnostics."
	uploadPath   = "Device.IP.Diagnostics.UploadDiagnostics."
	lookupPath   = "Device.DNS.Diagnostics.NSLookupDiagnostics."
)

type box struct {
	*parameters
	t         *testing.T
	model     *datamodel.Model
	acs       netip.Addr
	completed chan struct{}
}

// newBox has its ACS on loopback and resolves no name. The interface
// Device.IP.Interface.NAME is NAME.
func newBox(t *testing.T, root objects.Root) *box {
	b := &box{t: t, acs: netip.MustParseAddr("127.0.0.1"), completed: make(chan struct{}, 9)}
	made, _ := New(&feature.Host{
		Root: root, Box: sim.New("1"), Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
		HTTP: &httpclient.Client{Guard: httpclient.Guard{
			ACS:    func() netip.Addr { return b.acs },
			Lookup: func(context.Context, string, string) ([]netip.Addr, error) { return nil, errors.New("no such host") },
		}},
		Files:               fstest.MapFS{"etc/resolv.conf": {Data: []byte("# from DHCP\ndomain old\nsearch test other\nnameserver 127.0.0.1\nnameserver 192.0.2.9\n")}},
		DiagnosticsComplete: func() { b.completed <- struct{}{} },
	})
	b.parameters = made.(*parameters)
	b.service.linuxName = func(reference string) (string, bool) { return strings.CutPrefix(reference, "Device.IP.Interface.") }
	b.model = datamodel.New(storage.InMemory(), b.Declare)
	t.Cleanup(b.Close)
	return b
}

// write takes "Name=value Name=value".
func (b *box) write(object, assignments string) error {
	var requests []datamodel.Request
	for assignment := range strings.FieldsSeq(assignments) {
		name, value, _ := strings.Cut(assignment, "=")
		requests = append(requests, datamodel.Request{Change: datamodel.Change{Path: object + name, Value: value}})
	}
	_, err := b.model.Set(b.t.Context(), requests)
	return err
}

func (b *box) set(object, assignments string) {
	b.t.Helper()
	if err := b.write(object, assignments); err != nil {
		b.t.Fatal(err)
	}
}

func (b *box) diagnose(object, assignments string) {
	b.t.Helper()
	b.set(object, "DiagnosticsState=Requested "+assignments)
	b.startRequested(b.t.Context())
	<-b.completed
}

func (b *box) get(path string) (value string) {
	b.t.Helper()
	if err := b.model.Get(b.t.Context(), []string{path}, func(p *datamodel.Param) { value = p.Value }); err != nil {
		b.t.Error(err)
	}
	return value
}

func (b *box) number(path string) int {
	n, _ := strconv.Atoi(b.get(path))
	return n
}

func (b *box) expect(object, assignments string) {
	b.t.Helper()
	for assignment := range strings.FieldsSeq(assignments) {
		name, want, _ := strings.Cut(assignment, "=")
		if got := b.get(object + name); got != want {
			b.t.Errorf("%s%s is %q, want %q", object, name, got, want)
		}
	}
}

func TestParametersMatchTheStandards(t *testing.T) {
	for root, file := range map[objects.Root]conformance.File{objects.Device1: conformance.Device1, objects.Device2: conformance.Device2} {
		b, standard := newBox(t, root), conformance.Load(t, file)
		profiles := []string{"Download:1", "DownloadTCP:1", "Upload:1", "UploadTCP:1"}
		if root == objects.Device2 {
			profiles = append(profiles, "IPPing:1", "TraceRoute:1", "IPPingDetailed:1", "NSLookupDiag:1")
		}
		// The trial writes of a profile clear the tables.
		withRows := func() *datamodel.Model {
			b.tests[traceRoute] = &test{kind: traceRoute, result: result{state: Complete, route: TraceRouteResult{Hops: []Hop{{Times: []time.Duration{0}}}}}}
			b.tests[nsLookup] = &test{kind: nsLookup, result: result{state: Complete, lookup: LookupResult{Answers: []Answer{{Status: AnswerTimeout}}}}}
			return b.model
		}
		standard.ExpectMatch(t, withRows())
		standard.ExpectClaimable(t, withRows(), profiles...)
		// Device:1 forbids writing None only in prose, so its trial write would fail.
		standard.ExpectComplete(t, withRows(), "IPPing:1", "TraceRoute:1")
	}
}

func TestBadInputsAreRefused(t *testing.T) {
	b := newBox(t, objects.Device2)
	for assignments, object := range map[string]string{
		"DiagnosticsState=Complete":             pingPath,
		"DiagnosticsState=Requested":            pingPath,
		"Host=a NumberOfRepetitions=4294967295": pingPath,
		"Interface=eth0":                        tracePath,
		"Timeout=0":                             lookupPath,
		"DownloadURL=ftp://192.0.2.1/file":      downloadPath,
	} {
		var rejection datamodel.Rejection
		if err := b.write(object, assignments); !errors.As(err, &rejection) || rejection[0].Reason != datamodel.BadValue {
			t.Errorf("%s: %v", assignments, err)
		}
	}
	b.expect(pingPath, "DiagnosticsState=None Host=")
}

func TestWritesStopAndRestartATest(t *testing.T) {
	arrived, left := make(chan string), make(chan struct{}, 9)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if arrived <- r.URL.Path; r.URL.Path == "/endless" {
			<-r.Context().Done()
			left <- struct{}{}
		}
	}))
	defer server.Close()
	b := newBox(t, objects.Device2)
	for write, want := range map[string]Status{"DSCP=1": stateNone, "DiagnosticsState=Canceled": stateNone, "DiagnosticsState=Requested DownloadURL=" + server.URL + "/short": Complete} {
		b.set(downloadPath, "DiagnosticsState=Requested DownloadURL="+server.URL+"/endless")
		b.startRequested(t.Context())
		b.startRequested(t.Context())
		<-arrived
		b.expect(downloadPath, "DiagnosticsState=Requested")
		b.set(downloadPath, write)
		<-left
		if b.startRequested(t.Context()); want == Complete {
			<-arrived
			<-b.completed
		}
		b.running.Wait()
		if b.expect(downloadPath, "DiagnosticsState="+string(want)); len(b.completed) != 0 {
			t.Errorf("%s: a canceled test was reported", write)
		}
	}
}

func TestTransfers(t *testing.T) {
	const size = 3 << 20
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		received, _ := io.Copy(io.Discard, r.Body)
		switch {
		case r.URL.Path == "/cut":
			w.Header().Set("Content-Length", "10")
		case r.URL.Path == "/locked":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/mute":
			panic(http.ErrAbortHandler)
		case r.URL.Path != "/file", r.Method == http.MethodPut && received != size:
			http.NotFound(w, r)
		case r.Method == http.MethodGet:
			w.Header().Set("Content-Length", strconv.Itoa(size))
			_, _ = w.Write(make([]byte, size))
		}
	}))
	defer server.Close()
	b := newBox(t, objects.Device2)
	b.diagnose(downloadPath, "DownloadURL="+server.URL+"/file")
	b.diagnose(uploadPath, "TestFileLength=3145728 UploadURL="+server.URL+"/file")
	for object, counter := range map[string]string{downloadPath: "TestBytesReceived", uploadPath: "TestBytesSent"} {
		b.expect(object, "DiagnosticsState=Complete IPAddressUsed=127.0.0.1")
		var times []time.Time
		for name := range strings.FieldsSeq("TCPOpenRequestTime TCPOpenResponseTime ROMTime BOMTime EOMTime") {
			instant, _ := datetime.Parse(b.get(object + name))
			times = append(times, instant)
		}
		if headers := b.number(object+counter) - size; headers < 20 || headers > 300 || times[0].IsZero() || !slices.IsSortedFunc(times, time.Time.Compare) {
			t.Errorf("%s: %d bytes of headers, times %v", object, headers, times)
		}
	}

	for inputs, want := range map[string]Status{
		server.URL + "/cut": ErrorIncorrectSize, server.URL + "/locked": ErrorLogin, server.URL + "/mute": ErrorNoResponse,
		server.URL + "/missing": ErrorTransfer, "http://nowhere.test/": ErrorCannotResolve,
		server.URL + "/file ProtocolVersion=IPv6": ErrorInitConnection,
	} {
		b.set(downloadPath, "ProtocolVersion=Any")
		b.diagnose(downloadPath, "DownloadURL="+inputs)
		b.expect(downloadPath, "TestBytesReceived=0 DiagnosticsState="+string(want))
	}
	b.diagnose(uploadPath, "TestFileLength=1")
	b.expect(uploadPath, "DiagnosticsState=Error_NoTransferComplete")

	old := newBox(t, objects.Device1)
	old.diagnose("Device.UploadDiagnostics.", "TestFileLength=3145728 UploadURL="+server.URL+"/file")
	old.diagnose("Device.DownloadDiagnostics.", "DownloadURL=http://nowhere.test/")
	old.expect("Device.", "UploadDiagnostics.DiagnosticsState=Completed DownloadDiagnostics.DiagnosticsState=Error_InitConnectionFailed")
	if sent := old.number("Device.UploadDiagnostics.TotalBytesSent"); sent < size {
		t.Errorf("Device:1 counted %d bytes", sent)
	}
}

func TestTimesHaveMicroseconds(t *testing.T) {
	b := newBox(t, objects.Device2)
	b.tests[download] = &test{kind: download, result: result{transfer: TransferResult{BOM: time.Date(2030, 1, 1, 0, 0, 1, 120_000_000, time.UTC)}}}
	b.expect(downloadPath, "BOMTime=2030-01-01T00:00:01.120000Z EOMTime=0001-01-01T00:00:00Z")
}

func TestEveryTargetGoesThroughTheGuard(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the server was reached") }))
	defer server.Close()
	b := newBox(t, objects.Device2)
	b.acs = netip.MustParseAddr("192.0.2.1")
	s, ctx := b.service, t.Context()
	s.dnsPort = uint16(server.Listener.Addr().(*net.TCPAddr).Port)
	echo := EchoRequest{Host: "127.0.0.1"}
	for name, err := range map[string]error{
		"ping":        errorOf(s.Ping(ctx, PingRequest{EchoRequest: echo, Repetitions: 1})),
		"trace route": errorOf(s.TraceRoute(ctx, TraceRouteRequest{EchoRequest: echo, Tries: 1, MaxHopCount: 1})),
		"look-up":     errorOf(s.LookUp(ctx, LookupRequest{HostName: "box.test", DNSServer: "127.0.0.1", Repetitions: 1})),
		"download":    errorOf(s.Download(ctx, TransferRequest{URL: server.URL})),
		"upload":      errorOf(s.Upload(ctx, TransferRequest{URL: server.URL})),
	} {
		if failure, ok := errors.AsType[*Error](err); !ok || failure.Status == Complete || !errors.Is(err, httpclient.ErrRefused) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func errorOf[Result any](_ Result, err error) error { return err }

func TestServiceRunsOneTestAtATimeAndLeavesTheParametersAlone(t *testing.T) {
	arrived, release := make(chan struct{}, 2), make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		arrived <- struct{}{}
		<-release
		_, _ = w.Write(make([]byte, 1000))
	}))
	defer server.Close()
	b := newBox(t, objects.Device2)
	var first sync.WaitGroup
	first.Go(func() {
		result, err := b.service.Download(t.Context(), TransferRequest{URL: server.URL})
		if err != nil || result.Test.Received < 1000 || !result.Source.IsLoopback() {
			t.Errorf("got %+v, %v", result, err)
		}
	})
	<-arrived
	// A ping of no packets would succeed at once, if it did not have to wait.
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if _, err := b.service.Ping(ctx, PingRequest{EchoRequest: EchoRequest{Host: "127.0.0.1"}}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a second test gave %v", err)
		}
	})
	close(release)
	first.Wait()
	b.expect(downloadPath, "DiagnosticsState=None TestBytesReceived=0")
	if len(b.completed) != 0 {
		t.Error("the ACS was told of a test that it did not request")
	}
}

func TestInterfaceCounters(t *testing.T) {
	counter := &fstest.MapFile{Data: []byte("4294967000\n")}
	m := newMeter(sim.New("1"), fstest.MapFS{"sys/class/net/eth0/statistics/rx_bytes": counter}, "eth0")
	m.begin()
	counter.Data = []byte("704\n")
	if figures := m.end(); figures.Total != (Traffic{Received: 1000}) {
		t.Errorf("over a 32-bit wrap: %+v", figures.Total)
	}
}
