//go:build !omit_diagnostics

package diagnostics

import (
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
)

func TestACommandReturnsItsResultAndLeavesTheParametersAlone(t *testing.T) {
	const command = "Device.IP.Diagnostics.DownloadDiagnostics()"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/locked" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = w.Write(make([]byte, 1000))
	}))
	defer server.Close()
	b := newBox(t, objects.Device2)
	var declared []string
	for _, output := range b.model.Nodes(t.Context(), command)[command].Command.Outputs {
		declared = append(declared, output.Path)
	}
	slices.Sort(declared)
	for path, want := range map[string]Status{"/file": Complete, "/locked": ErrorLogin} {
		call, err := b.model.For(datamodel.USP).Prepare(t.Context(), command, datamodel.Arguments{"DownloadURL": server.URL + path})
		if err != nil {
			t.Fatal(err)
		}
		outputs, err := call.Run(t.Context())
		if err != nil || Status(outputs["Status"]) != want || !slices.Equal(slices.Sorted(maps.Keys(outputs)), declared) {
			t.Errorf("%s: %v, %v; declared are %v", path, outputs, err, declared)
		}
	}
	b.expect(downloadPath, "DiagnosticsState=None DownloadURL= TestBytesReceived=0")
	if len(b.completed) > 0 {
		t.Error("the ACS was told of a controller's test")
	}
	if found := b.model.For(datamodel.USP).Resolve(t.Context(), downloadPath); found != nil {
		t.Errorf("a controller sees %v", found)
	}
}

func TestACommandNumbersTheRowsOfItsOutputs(t *testing.T) {
	b := newBox(t, objects.Device2)
	route := TraceRouteResult{Hops: []Hop{{Name: "a.test"}, {Name: "b.test", Times: []time.Duration{time.Millisecond, 2 * time.Millisecond}}}}
	outputs, err := b.outputsOf(t.Context(), traceRoute, result{state: Complete, route: route})
	if _, counted := outputs["RouteHopsNumberOfEntries"]; err != nil || counted || outputs["RouteHops.2.Host"] != "b.test" || outputs["RouteHops.2.RTTimes"] != "1,2" {
		t.Errorf("%v, %v", outputs, err)
	}
}

func TestACommandRefusesAnEmptyOrBadTarget(t *testing.T) {
	model := newBox(t, objects.Device2).model.For(datamodel.USP)
	for command, inputs := range map[string]datamodel.Arguments{
		"Device.IP.Diagnostics.IPPing()":               {"Host": ""},
		"Device.DNS.Diagnostics.NSLookupDiagnostics()": {"HostName": ""},
		"Device.IP.Diagnostics.DownloadDiagnostics()":  {"DownloadURL": ""},
		"Device.IP.Diagnostics.UploadDiagnostics()":    {"UploadURL": "ftp://192.0.2.1/"},
	} {
		_, err := model.Prepare(t.Context(), command, inputs)
		if _, refused := errors.AsType[datamodel.Rejection](err); !refused {
			t.Errorf("%s with %v: %v", command, inputs, err)
		}
	}
}
