package relay

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stbagent/stbagent/internal/mqtt"
	"github.com/stbagent/stbagent/internal/testkit/brokertest"
)

const id = "00AB12-a/b#+"

type rig struct {
	*Relay
	t            *testing.T
	cluster      brokertest.Cluster
	home, second *brokertest.Server
}

func newRig(t *testing.T, replicas int, halfLife time.Duration) *rig {
	t.Parallel()
	cluster := brokertest.ForTest(t, 2, brokertest.Open)
	r, err := New(Config{
		Brokers: cluster.Brokers(), Dialer: mqtt.Dialer{Dial: cluster.Dial}, Replicas: replicas, HalfLife: halfLife, Log: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	chosen := cluster.Choose(id)
	return &rig{r, t, cluster, chosen[0], chosen[1]}
}

func (r *rig) publish(server *brokertest.Server, messages ...mqtt.Message) {
	r.t.Helper()
	link, err := (&mqtt.Dialer{Dial: r.cluster.Dial}).Connect(r.t.Context(), server.Broker, nil, nil)
	if err != nil {
		r.t.Fatal(err)
	}
	defer link.Close(r.t.Context())
	for _, m := range messages {
		if err := link.Publish(r.t.Context(), m); err != nil {
			r.t.Fatal(err)
		}
	}
}

// state is a box's two topics.
func state(box string, boot uint32, seq uint64, reason string) []mqtt.Message {
	box, stamp := mqtt.BoxID(box), mqtt.Stamp{Boot: boot, Seq: seq}
	return []mqtt.Message{
		{Box: box, Group: "g", Stamp: stamp, Payload: fmt.Appendf(nil, `{"boot":%d,"seq":%d,"values":{"box":%q}}`, boot, seq, box)},
		{Box: box, Group: mqtt.Online, Stamp: stamp, Reason: reason, Payload: fmt.Append(nil, reason == "")},
	}
}

func (r *rig) get(box string) (status int, answer Answer) {
	recorder := httptest.NewRecorder()
	r.Handler().ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/boxes/"+url.PathEscape(box), nil))
	if err := json.Unmarshal(recorder.Body.Bytes(), &answer); err != nil {
		r.t.Error(err)
	}
	return recorder.Code, answer
}

// summary is like "200 2.5 false standby replica unreachable".
func (r *rig) summary() string {
	status, a := r.get(id)
	if status != http.StatusOK {
		return fmt.Sprint(status)
	}
	text := fmt.Sprintf("200 %d.%d %v %s", a.Groups["g"].Boot, a.Groups["g"].Seq, a.Online != nil && *a.Online, a.Reason)
	if a.Replica {
		text += " replica"
	}
	return strings.Join(strings.Fields(text+strings.Repeat(" unreachable", len(a.Unreachable))), " ")
}

func (r *rig) expect(want string) {
	r.t.Helper()
	if got := r.summary(); got != want {
		r.t.Errorf("got %q, want %q", got, want)
	}
}

func (r *rig) eventually(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("no %s; the answer is %q", what, r.summary())
		}
	}
}

func (r *rig) await(want string) {
	r.t.Helper()
	r.eventually(want, func() bool { return r.summary() == want })
}

func TestNewerCopyWinsWhereverItIs(t *testing.T) {
	r := newRig(t, 0, time.Hour)
	r.expect("404")
	r.publish(r.home, state(id, 1, 900, "")...)
	r.expect("200 1.900 true")
	r.publish(r.second, state(id, 1, 1000, "standby")...)
	r.expect("200 1.1000 false standby")
	r.publish(r.home, state(id, 2, 5, "")...)
	r.expect("200 2.5 true")
	r.home.Stop()
	r.await("200 1.1000 false standby unreachable")
	r.second.Stop()
	r.await("503")
}

func TestReplicaIsLiveAndOutlastsItsBroker(t *testing.T) {
	r := newRig(t, 1, time.Hour)
	r.publish(r.home, state(id, 1, 1, "")...)
	r.expect("200 1.1 true")
	r.expect("200 1.1 true")
	r.expect("200 1.1 true replica")
	r.publish(r.second, state(id, 1, 2, "standby")...)
	r.await("200 1.2 false standby replica")
	r.publish(r.home, state(id, 1, 3, "")...)
	r.await("200 1.3 true replica")

	r.home.Stop()
	r.await("200 1.3 true replica unreachable")
	if err := r.home.Start(); err != nil {
		t.Fatal(err)
	}
	r.publish(r.home, state(id, 1, 4, "")...)
	r.await("200 1.4 true replica")

	for _, m := range state(id, 0, 0, "") {
		m.Payload = nil
		r.publish(r.home, m)
		r.publish(r.second, m)
	}
	r.await("404")
}

func TestAgeComesFromTheBrokerAndReplicasCool(t *testing.T) {
	r := newRig(t, 1, time.Second)
	start := time.Now()
	r.publish(r.home, state(id, 1, 1, "")...)
	r.await("200 1.1 true replica")
	r.eventually("cooling", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return len(r.boxes) == 0 && len(r.popularity.counts) == 0 && time.Since(start) > 2500*time.Millisecond
	})
	if _, a := r.get(id); a.Replica || a.AgeSeconds < 1 || a.AgeSeconds > int64(time.Since(start).Seconds())+1 {
		t.Errorf("after %v: %+v", time.Since(start), a)
	}
}

func TestForeignPayloadsAndIDsAreHarmless(t *testing.T) {
	r := newRig(t, 0, time.Hour)
	r.publish(r.home, state(id, 1, 1, "")...)
	for _, m := range state(id, 9, 9, "") {
		m.Payload = []byte("<garbage")
		r.publish(r.second, m)
	}
	r.expect("200 1.1 true")
	for box, want := range map[string]int{"+": 404, "#": 404, "\x00": 404, strings.Repeat("x", 257): 400} {
		if status, _ := r.get(box); status != want {
			t.Errorf("%.10q: status %d", box, status)
		}
	}
}

func TestAnswersStayRightWhileReplicasChurn(t *testing.T) {
	r := newRig(t, 3, time.Hour)
	for i := range 10 {
		r.publish(r.cluster.Choose(fmt.Sprint(i))[0], state(fmt.Sprint(i), 1, uint64(i), "")...)
	}
	var all sync.WaitGroup
	for client := range 50 {
		all.Go(func() {
			for i := range 40 {
				box := (client + i*i) % 10
				if status, a := r.get(fmt.Sprint(box)); status != http.StatusOK || a.Online == nil || a.Groups["g"].Seq != uint64(box) || len(a.Groups) != 1 {
					t.Errorf("box %d: %d %+v", box, status, a)
				}
			}
		})
	}
	all.Wait()
	if stats := r.Stats(); stats.Requests != 2000 || stats.Hits == 0 || stats.Replicas != 3 || stats.Connected != 2 {
		t.Errorf("%+v", stats)
	}
}

func TestPopularityKeepsItsBudgetThroughAScanAndYieldsToAHotSpot(t *testing.T) {
	h := newPopularity(2)
	for i := range 100000 {
		h.count(fmt.Sprint("scan", i))
		if i%10 == 0 {
			h.count("a")
			h.count("b")
		}
		if len(h.hot) > 2 || len(h.counts) > 1100 {
			t.Fatalf("%d replicas, %d counters", len(h.hot), len(h.counts))
		}
	}
	if !h.hot["a"] || !h.hot["b"] {
		t.Errorf("a scan displaced the popular boxes: %v", h.hot)
	}
	var evicted []string
	for range 1000 {
		h.count("a")
		evicted = append(evicted, h.count("new")...)
	}
	if fmt.Sprint(evicted) != "[b]" || !h.hot["new"] {
		t.Errorf("%v evicted, %v are hot", evicted, h.hot)
	}
}
