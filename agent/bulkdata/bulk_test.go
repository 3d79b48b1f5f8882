//go:build !omit_bulkdata

package bulkdata_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/internal/featuretest"
	"github.com/stbagent/stbagent/internal/datetime"
	"github.com/stbagent/stbagent/internal/testkit/memnet"
	"github.com/stbagent/stbagent/test/conformance"
)

const (
	bulkData = "Device.BulkData."
	profiles = bulkData + "Profile."
)

type post struct {
	*http.Request
	at   time.Time
	body string
}

// collector records every request, and answers as its function says, or with 200.
type collector struct {
	memnet.Network
	mu     sync.Mutex
	posts  []post
	answer http.HandlerFunc
}

func newCollector(t *testing.T) *collector {
	c := &collector{}
	listener, _ := c.Listen(t.Context(), "tcp", "192.0.2.7:80")
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var from io.Reader = r.Body
		if r.Header.Get("Content-Encoding") == "gzip" {
			from, _ = gzip.NewReader(r.Body)
		}
		body, _ := io.ReadAll(from)
		c.mu.Lock()
		c.posts = append(c.posts, post{r, time.Now(), string(body)})
		answer := c.answer
		c.mu.Unlock()
		if answer != nil {
			answer(w, r)
		}
	})}
	go server.Serve(listener) //nolint:errcheck // It ends with the test.
	t.Cleanup(func() { server.Close() })
	return c
}

func (c *collector) answerWith(answer http.HandlerFunc) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answer = answer
}

func fail(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) }

// during returns the requests of the coming period.
func (c *collector) during(period time.Duration) []post {
	time.Sleep(period)
	synctest.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	posts := c.posts
	c.posts = nil
	return posts
}

func (c *collector) one(t *testing.T, period time.Duration) post {
	t.Helper()
	posts := c.during(period)
	if len(posts) != 1 {
		t.Fatalf("got %d requests, want 1", len(posts))
	}
	return posts[0]
}

// order enables a profile that reports on the minute. Virtual time starts at 946684800.
func (r *rig) order(reference string, settings ...string) (row string) {
	r.set(bulkData, "Enable", "true")
	row = r.addRow(profiles, "HTTP.URL", "http://collector.test/in", "ReportingInterval", "60", "TimeReference", "2020-01-01T00:00:00Z")
	r.addRow(row+"Parameter.", "Reference", reference)
	r.set(row, append(settings, "Enable", "true")...)
	synctest.Wait()
	return row
}

func bulkTest(t *testing.T, test func(*testing.T, *rig, *collector)) {
	synctest.Test(t, func(t *testing.T) {
		c := newCollector(t)
		test(t, startRig(t, "S&1", c.Dial), c)
	})
}

func TestBulkDataMatchesTheStandard(t *testing.T) {
	standard := conformance.Load(t, conformance.Device2)
	r := startRig(t, "1", nil)
	row := r.addRow(profiles)
	r.addRow(row + "Parameter.")
	r.addRow(row + "HTTP.RequestURIParameter.")
	alone := datamodel.New(r.Store, r.Feature.Declare)
	standard.ExpectMatch(t, alone)
	standard.ExpectClaimable(t, alone, "BulkDataColl:1", "BulkDataReports:1", "BulkDataJSONEncoding:1", "BulkDataCSVEncoding:1", "BulkDataHTTP:1")
}

func TestOffCostsNothing(t *testing.T) {
	bulkTest(t, func(t *testing.T, r *rig, c *collector) {
		before := featuretest.Goroutines()
		other := startRig(t, "2", c.Dial)
		other.Tell(feature.ClockOrNetworkChanged)
		other.Model.Announce([]string{"Device.Test.Level"})
		other.Tell(feature.Standby)
		other.Tell(feature.Online)
		featuretest.Expect(t, "flash writes", other.FlashWrites.Load(), 0)

		row := r.order("Device.Test.")
		featuretest.Expect(t, "status", r.get(bulkData+"Status"), "Enabled")
		r.set(bulkData, "Enable", "false")
		featuretest.Expect(t, "requests while disabled", len(c.during(time.Hour)), 0)
		featuretest.Expect(t, "status", r.get(bulkData+"Status"), "Disabled")
		r.set(bulkData, "Enable", "true")
		c.one(t, time.Minute)
		if err := r.Model.DeleteRow(t.Context(), row); err != nil {
			t.Fatal(err)
		}
		r.Tell(feature.ApplySettings)
		featuretest.Expect(t, "requests after deletion", len(c.during(time.Hour)), 0)
		if after := featuretest.Goroutines(); after > before {
			t.Errorf("%d goroutines are left of %d", after, before)
		}
	})
}

func TestReportFormats(t *testing.T) {
	const json, csv = "application/json; charset=UTF-8", "text/csv; charset=UTF-8; header=present"
	for _, c := range []struct{ settings, contentType, format, body string }{
		{"Name x", json, "ObjectHierarchy",
			`{"Report":[{"CollectionTime":946684860,"Device":{"Test":{"Label":"a \"b\", c","Level":-7}},"Up":{"1":true,"2":false}}]}`},
		{"JSONEncoding.ReportFormat NameValuePair JSONEncoding.ReportTimestamp ISO-8601 HTTP.Compression GZIP", json, "NameValuePair",
			`{"Report":[{"CollectionTime":"2000-01-01T00:01:00Z","Device.Test.Level":-7,"Device.Test.Label":"a \"b\", c","Up.1":true,"Up.2":false}]}`},
		{"EncodingType CSV", csv, "ParameterPerColumn",
			"ReportTimestamp,Device.Test.Level,Device.Test.Label,Up.1,Up.2\r\n946684860,-7,\"a \"\"b\"\", c\",true,false\r\n"},
		{"EncodingType CSV CSVEncoding.ReportFormat ParameterPerRow CSVEncoding.RowTimestamp None CSVEncoding.FieldSeparator ; " +
			"CSVEncoding.RowSeparator &#10; CSVEncoding.EscapeCharacter '", csv, "ParameterPerRow",
			"ParameterName;ParameterValue;ParameterType\nDevice.Test.Level;-7;int\nDevice.Test.Label;a \"b\", c;string\nUp.1;true;boolean\nUp.2;false;boolean\n"},
	} {
		bulkTest(t, func(t *testing.T, r *rig, collector *collector) {
			r.Level.Store(-7)
			row := r.order("Device.Test.Level", strings.Fields(c.settings)...)
			for _, path := range []string{"Device.Test.Label", "Device.Test.Key", "Device.Absent.", "", row + "HTTP.Password"} {
				r.addRow(row+"Parameter.", "Reference", path)
			}
			r.addRow(row+"Parameter.", "Reference", "Device.Test.Port.*.Up", "Name", "Up")
			got := collector.one(t, time.Minute)
			featuretest.Expect(t, "body", got.body, c.body)
			featuretest.Expect(t, "Content-Type", got.Header.Get("Content-Type"), c.contentType)
			featuretest.Expect(t, "BBF-Report-Format", got.Header.Get("BBF-Report-Format"), c.format)
			featuretest.Expect(t, "gzip", got.Header.Get("Content-Encoding") == "gzip", strings.Contains(c.settings, "GZIP"))
		})
	}
}

func TestRequestLineDateAndCredentials(t *testing.T) {
	bulkTest(t, func(t *testing.T, r *rig, c *collector) {
		c.answerWith(func(w http.ResponseWriter, r *http.Request) {
			if user, password, _ := r.BasicAuth(); user != "u" || password != "p" {
				w.Header().Set("WWW-Authenticate", `Basic realm="x"`)
				w.WriteHeader(http.StatusUnauthorized)
			}
		})
		row := r.order("Device.Test.Level", "HTTP.URL", "http://collector.test/in?k=v#f", "HTTP.Method", "PUT", "HTTP.Username", "u", "HTTP.Password", "p")
		r.addRow(row+"HTTP.RequestURIParameter.", "Reference", "Device.Test.Label", "Name", "l&")
		r.addRow(row+"HTTP.RequestURIParameter.", "Reference", "Device.Test.Key")
		r.addRow(row+"HTTP.RequestURIParameter.", "Reference", "Device.Test.Level")
		got := c.during(time.Minute)[1]
		featuretest.Expect(t, "request", got.Method+" "+got.RequestURI, "PUT /in?k=v&oui=00AB12&pc=Box%201&sn=S%261&l%26=a%20%22b%22%2C%20c&Device.Test.Level=0")
		featuretest.Expect(t, "Date", got.Header.Get("Date"), "Sat, 01 Jan 2000 00:01:00 GMT")
		featuretest.Expect(t, "status", r.get(bulkData+"Status"), "Enabled")
		featuretest.Expect(t, "password", r.get(row+"HTTP.Password"), "")
	})
}

func TestBoxesKeepTheirOwnPhase(t *testing.T) {
	bulkTest(t, func(t *testing.T, _ *rig, c *collector) {
		for i := range 60 {
			startRig(t, fmt.Sprint(i), c.Dial).order("Device.Test.Level", "TimeReference", datamodel.UnknownTime)
		}
		first, second := c.during(time.Minute), c.during(time.Minute)
		featuretest.Expect(t, "reports", len(first)+len(second), 120)
		var tenSeconds [6]int
		for i, p := range first {
			tenSeconds[p.at.Second()/10]++
			featuretest.Expect(t, "interval", second[i].at.Sub(p.at), time.Minute)
		}
		if slices.Max(tenSeconds[:]) > 20 {
			t.Errorf("reports in each 10 s: %v", tenSeconds)
		}
	})
}

func levels(t *testing.T, p post) string {
	t.Helper()
	var body struct {
		Report []struct {
			Device struct{ Test struct{ Level int } }
		}
	}
	if err := json.Unmarshal([]byte(p.body), &body); err != nil {
		t.Fatal(err)
	}
	var all []int
	for _, report := range body.Report {
		all = append(all, report.Device.Test.Level)
	}
	return fmt.Sprint(all)
}

func TestFailedReportsPrecedeTheCurrentOne(t *testing.T) {
	for retained, want := range map[string]string{"0": "[4]", "2": "[2 3 4]", "-1": "[0 1 2 3 4]"} {
		bulkTest(t, func(t *testing.T, r *rig, c *collector) {
			r.order("Device.Test.Level", "NumberOfRetainedFailedReports", retained)
			c.answerWith(fail)
			for range 4 {
				c.one(t, time.Minute)
				r.Level.Add(1)
			}
			featuretest.Expect(t, "status", r.get(bulkData+"Status"), "Error")
			c.answerWith(nil)
			featuretest.Expect(t, "levels", levels(t, c.one(t, time.Minute)), want)
			featuretest.Expect(t, "levels after a success", levels(t, c.one(t, time.Minute)), "[4]")
			featuretest.Expect(t, "status", r.get(bulkData+"Status"), "Enabled")
		})
	}
}

func TestChangedEncodingDropsFailedReportsAndColumnsAreShared(t *testing.T) {
	bulkTest(t, func(t *testing.T, r *rig, c *collector) {
		row := r.order("Device.Test.Port.", "NumberOfRetainedFailedReports", "5")
		c.answerWith(fail)
		r.Ports.Store(1)
		c.one(t, time.Minute)
		r.set(row, "EncodingType", "CSV")
		c.one(t, time.Minute)
		r.Ports.Store(2)
		featuretest.Expect(t, "body", c.one(t, time.Minute).body,
			"ReportTimestamp,Device.Test.Port.1.Up,Device.Test.Port.2.Up\r\n946684920,true,\r\n946684980,true,false\r\n")
	})
}

func TestRetriesFollowTheTableUntilTheNextReport(t *testing.T) {
	bulkTest(t, func(t *testing.T, r *rig, c *collector) {
		r.order("Device.Test.Level", "ReportingInterval", "3600", "HTTP.RetryEnable", "true",
			"HTTP.RetryMinimumWaitInterval", "10", "HTTP.RetryIntervalMultiplier", "3000")
		c.answerWith(fail)
		c.during(time.Hour - time.Second)
		for range 2 {
			posts, low := c.during(time.Hour), 10*time.Second
			if len(posts) < 5 {
				t.Fatalf("%d attempts in an hour", len(posts))
			}
			for i := 1; i < len(posts); i, low = i+1, 3*low {
				if wait := posts[i].at.Sub(posts[i-1].at); wait < low || wait > 3*low {
					t.Errorf("retry %d came after %v", i, wait)
				}
			}
		}
		c.answerWith(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "600")
			w.WriteHeader(http.StatusServiceUnavailable)
		})
		c.one(t, 600*time.Second)
		c.answerWith(nil)
		c.one(t, 3000*time.Second)
	})
}

func TestSilentCollectorHoldsBoundedMemoryAndDelaysNothing(t *testing.T) {
	for _, ports := range []int32{1, 1000, 10000} {
		bulkTest(t, func(t *testing.T, r *rig, c *collector) {
			r.Ports.Store(ports)
			r.order("Device.Test.", "NumberOfRetainedFailedReports", "-1")
			c.answerWith(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
			minutes := max(6, 120/int(ports))
			posts := c.during(time.Duration(minutes) * time.Minute)
			featuretest.Expect(t, "attempts", len(posts), minutes)
			last := posts[minutes-1].body
			featuretest.Expect(t, "reports", strings.Count(last, "CollectionTime"), map[int32]int{1: 101, 1000: 3, 10000: 1}[ports])
			if len(last) > 256<<10 {
				t.Errorf("%d bytes were held", len(last))
			}
			start := time.Now()
			r.Tell(feature.ApplySettings)
			r.Feature.Close()
			featuretest.Expect(t, "delay", time.Since(start), 0)
		})
	}
}

func TestReportFromBeforeTheClockWasSetIsDatedLater(t *testing.T) {
	bulkTest(t, func(t *testing.T, r *rig, c *collector) {
		r.Sim.SetClock(time.Unix(0, 0), false)
		r.order("Device.Absent", "NumberOfRetainedFailedReports", "1", "JSONEncoding.ReportTimestamp", "ISO-8601")
		c.answerWith(fail)
		first := c.one(t, time.Minute)
		featuretest.Expect(t, "Date", first.Header.Get("Date"), "")
		if !strings.Contains(first.body, `"0001-01-01T00:00:`) {
			t.Errorf("not relative to boot: %s", first.body)
		}
		r.Sim.SetClock(time.Now(), true)
		r.Tell(feature.ClockOrNetworkChanged)
		featuretest.Expect(t, "body", c.one(t, time.Minute).body,
			`{"Report":[{"CollectionTime":"`+datetime.Format(first.at)+`"},{"CollectionTime":"2000-01-01T00:02:00Z"}]}`)
	})
}

func TestReportMissedInSuspendIsSpread(t *testing.T) {
	bulkTest(t, func(t *testing.T, r *rig, c *collector) {
		r.Policy.BootMax = 10 * time.Second
		r.order("Device.Test.Level")
		r.Sim.Suspend(time.Hour)
		r.Tell(feature.ClockOrNetworkChanged)
		featuretest.Expect(t, "requests at once", len(c.during(0)), 0)
		c.one(t, 10*time.Second)
	})
}

func TestCollectorOnTheBoxItselfIsRefused(t *testing.T) {
	bulkTest(t, func(t *testing.T, r *rig, c *collector) {
		// In memory only: a connection to it would wait here, and never get to "Error".
		listener, _ := c.Listen(t.Context(), "tcp", "127.0.0.1:80")
		defer listener.Close()
		r.order("Device.Test.Level", "HTTP.URL", "http://127.0.0.1/")
		c.during(time.Minute)
		featuretest.Expect(t, "status", r.get(bulkData+"Status"), "Error")
	})
}

func TestBadSettingsAreRefused(t *testing.T) {
	r := startRig(t, "1", nil)
	r.addRow(profiles, "Alias", "first")
	row := r.addRow(profiles)
	r.addRow(row + "Parameter.")
	r.addRow(row + "HTTP.RequestURIParameter.")
	for _, bad := range []string{
		"Alias=first", "Alias=1st", "Alias=cpe-9", "Protocol=File", "EncodingType=XML", "ReportingInterval=9", "NumberOfRetainedFailedReports=-2",
		"HTTP.URL=ftp://collector.test/", "HTTP.PersistAcrossReboot=true", "CSVEncoding.FieldSeparator=", "CSVEncoding.EscapeCharacter=abc",
		"Parameter.1.Reference=Test.", "Parameter.1.Reference=Device.Test.*", "Parameter.1.Reference=Device.Te*.",
		"HTTP.RequestURIParameter.1.Reference=Device.Test.", "HTTP.RequestURIParameter.1.Reference=Device.Test.Port.*.Up",
	} {
		if r.trySet(row, strings.SplitN(bad, "=", 2)...) == nil {
			t.Errorf("%s was accepted", bad)
		}
	}
	r.set(profiles, "1.Alias", "second", "2.Alias", "first")
}
