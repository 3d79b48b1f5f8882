package acs

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/digest"
	"github.com/stbagent/stbagent/internal/testkit/reference"
)

func TestEveryMeasureLeavesTheResultAlone(t *testing.T) {
	for _, off := range [][]Measure{nil, Measures(), {AddressCache}, {Batching}} {
		synctest.Test(t, func(t *testing.T) {
			b := start(t, func(c *Config) { c.Without = off })
			for _, host := range []string{"10.0.0.1", "10.0.0.1", "10.0.0.1", "10.0.0.2"} {
				b.open("A", host, "2 PERIODIC").finish(nil)
			}
			wantEarly, wantWrites := 0, int64(2)
			if !b.config.has(Batching) {
				wantEarly = 4
			}
			if !b.config.has(AddressCache) {
				wantWrites = 4
			}
			if early, writes := b.stored("events"), b.Totals().RowWrites; early != wantEarly || writes != wantWrites {
				t.Errorf("without %v: %d events at once and %d row writes, want %d and %d", off, early, writes, wantEarly, wantWrites)
			}
			time.Sleep(2 * batchDelay)
			if b.stored("events") != 4 || b.stored("boxes WHERE address = '10.0.0.2'") != 1 {
				t.Errorf("without %v: the database lacks the events or the new address", off)
			}
		})
	}
}

func TestReadyResponsesEqualEncodedOnes(t *testing.T) {
	var ready readyResponses
	var envelopes [][]byte
	for _, id := range []string{"1", "other-2", "", "<a>&", "{id}", "é\r"} {
		for _, versions := range [][2]soap.Version{{soap.V10, 0}, {soap.V12, 0}, {soap.V14, soap.V14}} {
			answer := soap.Envelope{Version: versions[0], UseVersion: versions[1], ID: id, Body: &soap.InformResponse{}}
			got := ready.encode(answer)
			if want := soap.Encode(answer); !bytes.Equal(got, want) {
				t.Errorf("got %s\nwant %s", got, want)
			}
			envelopes = append(envelopes, got)
		}
	}
	t.Run("schema", func(t *testing.T) { reference.ValidateEnvelopes(t, envelopes[:3]...) })
}

func TestAgreesOnTheHighestVersion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answer := start(t, nil).request(http.MethodPost, "http://acs/", nil, soap.Encode(soap.Envelope{
			Version: soap.V14, SupportedVersions: []soap.Version{soap.V10, soap.V14, soap.V12}, Body: informOf("A", "box"),
		}))
		if answer.UseVersion != soap.V14 {
			t.Errorf("got %s", answer.raw)
		}
	})
}

func TestCapacityCountsSessionsInEachSecond(t *testing.T) {
	for retryAfter, header := range map[time.Duration]string{0: "", time.Minute: "60"} {
		synctest.Test(t, func(t *testing.T) {
			b := start(t, func(c *Config) { c.Capacity, c.RetryAfter = 2, retryAfter })
			for range 3 {
				first, second := b.open("A", "box"), b.open("B", "box")
				time.Sleep(999 * time.Millisecond)
				refused := b.call().post(informOf("C", "box"))
				if refused.status != http.StatusServiceUnavailable || refused.header.Get("Retry-After") != header {
					t.Fatalf("got %d %v", refused.status, refused.header)
				}
				first.finish(nil)
				second.finish(nil)
				time.Sleep(time.Millisecond)
			}
			if totals := b.Totals(); totals.Informs != 6 || totals.Refused != 3 {
				t.Errorf("got %+v", totals)
			}
		})
	}
}

func TestPoolGrowsRefusesAndShrinks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := start(t, func(c *Config) { c.MaxWorkers, c.MaxWaiting = 3, 2 })
		workers := func() int {
			synctest.Wait()
			b.pool.mu.Lock()
			defer b.pool.mu.Unlock()
			return b.pool.workers
		}
		release := make(chan struct{})
		var jobs sync.WaitGroup
		for i, want := range []int{1, 2, 3, 3, 3} {
			jobs.Go(func() {
				if !b.pool.run(func() { <-release }) {
					t.Errorf("job %d was refused", i)
				}
			})
			if got := workers(); got != want {
				t.Errorf("%d workers for %d jobs", got, i+1)
			}
		}
		if full := b.call().post(informOf("A", "box")); full.status != http.StatusServiceUnavailable || full.header.Get("Retry-After") == "" {
			t.Errorf("a full pool answered %d %v", full.status, full.header)
		}
		close(release)
		jobs.Wait()
		time.Sleep(workerIdleTime)
		if left := workers(); left != 0 {
			t.Errorf("%d workers are left", left)
		}
		b.open("A", "box").finish(nil)
	})
}

func TestDigest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := start(t, func(c *Config) { c.Login = digest.Credentials{Username: "box", Password: "right"} })
		for password, want := range map[string]int{"wrong": http.StatusUnauthorized, "right": http.StatusOK} {
			c := b.call()
			challenge := c.post(informOf("A", "box")).header.Values("WWW-Authenticate")
			answer, err := digest.Choose(challenge, digest.Credentials{Username: "box", Password: password})
			if err != nil {
				t.Fatal(err)
			}
			c.header.Set("Authorization", answer.Header(http.MethodPost, "/cwmp"))
			if got := c.post(informOf("A", "box")).status; got != want {
				t.Errorf("the %s password got %d", password, got)
			}
		}
	})
}

func TestBadRequestsRegisterNothing(t *testing.T) {
	encode := func(m soap.Message) []byte { return soap.Encode(soap.Envelope{Version: soap.V10, Body: m}) }
	synctest.Test(t, func(t *testing.T) {
		b := start(t, nil)
		for _, c := range []struct {
			header http.Header
			body   []byte
			want   string
		}{
			{nil, []byte("<a"), "400"},
			{nil, encode(&soap.GetRPCMethods{}), "begins with an Inform"},
			{nil, encode(informOf("", "box")), "SerialNumber"},
			{nil, encode(informOf("A", strings.Repeat("x", 2000))), "8003"},
			{nil, encode(informOf("A", "box", make([]string, 65)...)), "8003"},
			{nil, bytes.Repeat([]byte("x"), maxInformBytes+1), "413"},
			{http.Header{"Origin": {"https://example.com"}}, encode(informOf("A", "box")), "403"},
		} {
			answer := b.request(http.MethodPost, "http://acs/", c.header, c.body)
			if got := fmt.Sprintf("%d %s", answer.status, answer.raw); !strings.Contains(got, c.want) {
				t.Errorf("want %q in %s", c.want, got)
			}
		}
		time.Sleep(time.Second) // net/http lingers on a connection with an unread body
		if boxes := b.Boxes(); len(boxes) != 0 {
			t.Errorf("registered %v", boxes)
		}
	})
}

func TestTextFromABoxStaysText(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		b := start(t, func(c *Config) { c.Log = &log })
		serial := "x'); DROP TABLE events;--\n\u009b2J"
		b.open(serial, "10.0.0.1", "1 BOOT", "2 PERIODIC").finish(nil)
		if want := `  x'); DROP TABLE events;--\n\u009b2J  10.0.0.1  1 BOOT, 2 PERIODIC` + "\n"; !strings.HasSuffix(log.String(), want) {
			t.Errorf("logged %q", log.String())
		}
		if events, err := b.Events(EventQuery{Box: serial, Limit: 9}); err != nil || len(events) != 2 || events[0].Serial != serial {
			t.Errorf("got %v, %v", events, err)
		}
	})
}

func FuzzSession(f *testing.F) {
	inform := soap.Encode(soap.Envelope{Version: soap.V14, ID: "1", SupportedVersions: []soap.Version{soap.V14}, Body: informOf("A", "box", "0 BOOTSTRAP")})
	f.Add(inform, soap.Encode(soap.Envelope{Version: soap.V10, Body: &soap.SetParameterValuesResponse{}}))
	server, err := New(DefaultConfig())
	if err != nil {
		f.Fatal(err)
	}
	defer server.Close()
	f.Fuzz(func(t *testing.T, first, last []byte) {
		var cookie string
		for _, body := range [][]byte{first, nil, last} {
			request, answer := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body)), httptest.NewRecorder()
			request.Header.Set("Cookie", cookie)
			server.ServeHTTP(answer, request)
			cookie += answer.Header().Get("Set-Cookie")
			if _, err := soap.Decode(answer.Body.Bytes(), soap.ACSLimits()); answer.Code == http.StatusOK && err != nil {
				t.Fatalf("%v: %s", err, answer.Body)
			}
		}
	})
}
