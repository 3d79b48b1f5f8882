//go:build !omit_mqttstatus

package mqttstatus

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/internal/featuretest"
	"github.com/stbagent/stbagent/internal/mqtt"
	"github.com/stbagent/stbagent/internal/testkit/brokertest"
	"github.com/stbagent/stbagent/internal/testkit/memnet"
	"github.com/stbagent/stbagent/internal/testkit/reference"
	"github.com/stbagent/stbagent/platform"
)

type rig struct {
	*featuretest.Rig
	config Config
}

func newRig(t *testing.T, serial string, dial platform.DialFunc) *rig {
	r := &rig{Rig: featuretest.New(t, serial, dial), config: DefaultConfig()}
	r.config.Groups = map[string][]string{"test": {"Device.Test."}}
	return r
}

func (r *rig) start() *rig {
	r.T.Helper()
	r.Start(New(&r.config))
	return r
}

func TestWithoutBrokersThereIsNoFeature(t *testing.T) {
	if made, err := New(new(DefaultConfig()))(&feature.Host{}); made != nil || err != nil {
		t.Errorf("got %v, %v", made, err)
	}
}

// spy follows one box on one broker.
type spy struct {
	t        *testing.T
	messages chan mqtt.Message
	topics   map[string]mqtt.Message
}

func (r *rig) spyOn(server *brokertest.Server) *spy {
	r.T.Helper()
	s := &spy{t: r.T, messages: make(chan mqtt.Message, 1000), topics: map[string]mqtt.Message{}}
	dialer := mqtt.Dialer{Dial: brokertest.Cluster{server}.Dial}
	link, err := dialer.Connect(r.T.Context(), server.Broker, nil, func(m mqtt.Message) { s.messages <- m })
	if err == nil {
		r.T.Cleanup(link.Abort)
		err = link.Fetch(r.T.Context(), mqtt.BoxID(featuretest.OUI+"-"+r.Serial), true)
	}
	if err != nil {
		r.T.Fatal(err)
	}
	return s
}

func (s *spy) next() mqtt.Message {
	s.t.Helper()
	select {
	case m := <-s.messages:
		if s.topics[m.Group] = m; len(m.Payload) == 0 {
			delete(s.topics, m.Group)
		}
		return m
	case <-time.After(30 * time.Second):
		s.t.Fatalf("nothing arrives; the broker has %q", s)
		return mqtt.Message{}
	}
}

// String is like "online=false/standby test/standby".
func (s *spy) String() string {
	var all []string
	for _, name := range slices.Sorted(maps.Keys(s.topics)) {
		m := s.topics[name]
		if name == mqtt.Online {
			name += "=" + string(m.Payload)
		}
		all = append(all, strings.TrimSuffix(name+"/"+m.Reason, "/"))
	}
	return strings.Join(all, " ")
}

// await returns the stamp of the topic "online".
func (s *spy) await(want string) mqtt.Stamp {
	s.t.Helper()
	for s.String() != want {
		s.next()
	}
	return s.topics[mqtt.Online].Stamp
}

const (
	up      = "online=true test"
	standby = "online=false/standby test/standby"
	stopped = "online=false/shutdown test/shutdown"
)

func statusRig(t *testing.T, serial string) (r *rig, home, second *brokertest.Server) {
	t.Parallel()
	cluster := brokertest.ForTest(t, 2, brokertest.Open)
	r = newRig(t, serial, cluster.Dial)
	r.config.Brokers, r.config.MinInterval = cluster.Brokers(), 0
	chosen := cluster.Choose(featuretest.OUI + "-" + serial)
	return r, chosen[0], chosen[1]
}

// stop is Close, with all the time that a busy machine may need.
func (r *rig) stop() {
	<-r.Feature.(*publisher).goOffline(Shutdown)
	r.Feature.Close()
}

func expectOrder(t *testing.T, stamps ...mqtt.Stamp) {
	t.Helper()
	for i := 1; i < len(stamps); i++ {
		if !stamps[i-1].Before(stamps[i]) {
			t.Errorf("stamps do not rise: %v", stamps)
		}
	}
}

func TestStatusIsSentOnlyOnChange(t *testing.T) {
	r, home, _ := statusRig(t, "a/+# %")
	s := r.spyOn(home)
	r.Sim.SetClock(time.Unix(0, 0), false)
	r.start()
	s.await(up)
	m := s.topics["test"]
	featuretest.Expect(t, "topic level", m.Box, "00AB12-a%2F%2B%23%20%25")
	featuretest.Expect(t, "payload", string(m.Payload), fmt.Sprintf(`{"boot":1,"seq":%d,"values":{"Device.Test.Level":0,"Device.Test.Label":"a \"b\", c",`+
		`"Device.Test.Port.1.Up":true,"Device.Test.Port.2.Up":false}}`, m.Stamp.Seq))

	for level := range 20 {
		r.Model.Announce([]string{"Device.Test.Level"})
		r.Tell(feature.ClockOrNetworkChanged)
		runtime.Gosched()
		r.Level.Store(int32(level + 1))
		r.Model.Announce([]string{"Device.Test.Level"})
		var payload struct{ Values map[string]any }
		if err := json.Unmarshal(s.next().Payload, &payload); err != nil {
			t.Fatal(err)
		}
		featuretest.Expect(t, "level", payload.Values["Device.Test.Level"], any(float64(level+1)))
	}
	featuretest.Expect(t, "flash writes", r.FlashWrites.Load(), 1)
}

func TestSecondCopyExistsOnlyWhileAway(t *testing.T) {
	r, home, second := statusRig(t, "1")
	atHome, elsewhere := r.spyOn(home), r.spyOn(second)
	r.start()
	first := atHome.await(up)
	r.Tell(feature.Standby)
	away := atHome.await(standby)
	featuretest.Expect(t, "stamp of the second copy", elsewhere.await(standby), away)
	r.Tell(feature.Online)
	elsewhere.await("")
	expectOrder(t, first, away, atHome.await(up))

	r.Tell(feature.Reboot)
	r.Feature.Close()
	r.spyOn(second).await("online=false/reboot test/reboot")
	featuretest.Expect(t, "flash writes", r.FlashWrites.Load(), 1)
}

func TestBrokersThatWereDownCatchUp(t *testing.T) {
	r, home, second := statusRig(t, "1")
	r.start()
	r.spyOn(home).await(up)
	home.Stop()
	r.Tell(feature.Standby)
	r.spyOn(second).await(standby)
	second.Stop()
	r.Tell(feature.Online)
	for _, server := range []*brokertest.Server{home, second} {
		if err := server.Start(); err != nil {
			t.Fatal(err)
		}
	}
	r.spyOn(home).await(up)
	s := r.spyOn(second)
	for len(s.messages) > 0 {
		s.next()
	}
	s.await("")
}

func TestLastWillBeatsItsOwnConnectionOnly(t *testing.T) {
	r, home, _ := statusRig(t, "1")
	conns, dial := make(chan net.Conn, 10), r.Dial
	r.config.Brokers = []mqtt.Broker{home.Broker}
	r.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		conns <- conn
		return conn, err
	}
	s := r.spyOn(home)
	r.start()
	first := s.await(up)
	(<-conns).Close()
	will := s.await("online=false/lost test")
	expectOrder(t, first, will, s.await(up))
}

func TestOrderSurvivesRestartRebootAndWipe(t *testing.T) {
	r, home, _ := statusRig(t, "1")
	s := r.spyOn(home)
	var stamps []mqtt.Stamp
	var boots []uint32
	for _, between := range []func(){
		func() {},
		func() {},
		r.Sim.Reboot,
		func() { _ = r.Store.Reset(feature.BootCountSection); r.Sim.Reboot() },
		func() { r.Wipe(); r.Sim.Reboot() },
	} {
		between()
		r.start()
		online := s.await(up)
		r.stop()
		stamps, boots = append(stamps, online, s.await(stopped)), append(boots, online.Boot)
	}
	expectOrder(t, stamps...)
	featuretest.Expect(t, "boots", fmt.Sprint(boots), "[1 1 2 3 4]")
}

func TestGroupThatIsNoLongerConfiguredIsWithdrawn(t *testing.T) {
	r, home, second := statusRig(t, "1")
	atHome, elsewhere := r.spyOn(home), r.spyOn(second)
	r.start().stop()
	elsewhere.await(stopped)
	r.config.Groups = map[string][]string{"other": {"Device.Test.Level"}}
	r.start()
	atHome.await("online=true other")
	elsewhere.await("")
}

func TestSnapshotDoesNotWaitForAStuckSource(t *testing.T) {
	r, home, second := statusRig(t, "1")
	r.start()
	r.spyOn(home).await(up)
	r.Stall.Lock()
	defer r.Stall.Unlock()
	r.Tell(feature.Standby)
	r.spyOn(second).await(standby)
}

func TestTLSAndCredentials(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	write := func(name string, content []byte) string {
		path := filepath.Join(folder, name)
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	donor := httptest.NewTLSServer(nil) // for its certificate, which names example.com
	donor.Close()
	key, _ := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	certificate := write("cert", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}))
	passwords := write("passwords", []byte("00AB12-1:secret\n"))
	if output, err := exec.Command(reference.Program(t, brokertest.Program+"_passwd"), "-U", passwords).CombinedOutput(); err != nil {
		t.Fatal(err, string(output))
	}
	cluster := brokertest.ForTest(t, 1, fmt.Sprintf("certfile %s\nkeyfile %s\npassword_file %s\nacl_file %s", certificate,
		write("key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})), passwords, write("acl", []byte("pattern readwrite stb/%u/+\n"))))

	for _, c := range []struct {
		host, password, caFile string
		want                   int
	}{{"example.com", "wrong", certificate, 0}, {"other.test", "secret", certificate, 0}, {"example.com", "secret", "", 0}, {"example.com", "secret", certificate, 2}} {
		cluster[0].Broker = mqtt.Broker{Host: c.host, Port: 8883, TLS: true}
		r := newRig(t, "1", cluster.Dial)
		r.config.Brokers, r.config.Password, r.config.CAFile = cluster.Brokers(), c.password, c.caFile
		r.start().stop()

		found := 0
		dialer := mqtt.Dialer{Dial: cluster.Dial, Username: "00AB12-1", Password: "secret", TLS: trusting(donor)}
		link, err := dialer.Connect(t.Context(), cluster[0].Broker, nil, func(mqtt.Message) { found++ })
		if err != nil {
			t.Fatal(err)
		}
		featuretest.Expect(t, "error", link.Fetch(t.Context(), "00AB12-1", false), nil)
		link.Abort()
		featuretest.Expect(t, fmt.Sprint("topics with ", c), found, c.want)
	}
}

func trusting(donor *httptest.Server) func(string) *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(donor.Certificate())
	return func(string) *tls.Config { return &tls.Config{RootCAs: roots, ServerName: "example.com"} }
}

// deadBrokers are ways for a broker to be of no use. A nil one refuses connections.
func deadBrokers() map[string]func(net.Conn) {
	greet := func(greeting string, thenRead bool) func(net.Conn) {
		return func(conn net.Conn) {
			_, _ = conn.Read(make([]byte, 4096))
			_, _ = io.WriteString(conn, greeting)
			if thenRead {
				_, _ = io.Copy(io.Discard, conn)
			}
		}
	}
	const accepted = "\x20\x03\x00\x00\x00"
	return map[string]func(net.Conn){
		"refuses":            nil,
		"never reads":        func(net.Conn) {},
		"never answers":      greet("", true),
		"stops reading":      greet(accepted, false),
		"stops answering":    greet(accepted, true),
		"is a web server":    greet("HTTP/1.1 400 Bad Request\r\n\r\n", true),
		"announces 256 MB":   greet(accepted+"\x30\xff\xff\xff\x7f", true),
		"names a SASL means": greet("\x20\x07\x00\x00\x04\x15\x00\x01x", true),
	}
}

func TestDeadBrokersDelayNothingAndAreRetriedSlowly(t *testing.T) {
	for name, behave := range deadBrokers() {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var network memnet.Network
				var mu sync.Mutex
				dials := 0
				r := newRig(t, "1", func(ctx context.Context, kind, address string) (net.Conn, error) {
					mu.Lock()
					dials++
					mu.Unlock()
					return network.Dial(ctx, kind, address)
				})
				r.config.Brokers = []mqtt.Broker{{Host: "a.test", Port: 1883}, {Host: "b.test", Port: 1883}}
				for _, broker := range r.config.Brokers {
					if behave != nil {
						listener, _ := network.Listen(t.Context(), "tcp", broker.Address())
						defer listener.Close()
						go func() {
							for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
								go behave(conn)
							}
						}()
					}
				}
				before := featuretest.Goroutines()
				r.start()
				time.Sleep(6 * time.Hour)
				if more := featuretest.Goroutines() - before; more > 12 {
					t.Errorf("%d goroutines have piled up", more)
				}
				mu.Lock()
				if dials < 2*6*3600/300 || dials > 2*6*3600/128 {
					t.Errorf("%d attempts in 6 hours", dials)
				}
				mu.Unlock()

				start := time.Now()
				r.Tell(feature.ApplySettings)
				r.Tell(feature.ClockOrNetworkChanged)
				done := r.Feature.(*publisher).goOffline(Standby)
				featuretest.Expect(t, "delay", time.Since(start), 0)
				if <-done; time.Since(start) > 3*time.Second {
					t.Errorf("going offline took %v", time.Since(start))
				}
				r.Tell(feature.Online)
				time.Sleep(time.Second)
				start = time.Now()
				if r.Feature.Close(); time.Since(start) > 400*time.Millisecond {
					t.Errorf("Close took %v", time.Since(start))
				}
			})
		})
	}
}

func TestConnectionsAreSpreadAndRecheckEndsABackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var network memnet.Network
		dialed := make(chan time.Time, 10000)
		var rigs []*rig
		for i := range 100 {
			r := newRig(t, fmt.Sprint(i), func(ctx context.Context, kind, address string) (net.Conn, error) {
				dialed <- time.Now()
				return network.Dial(ctx, kind, address)
			})
			r.config.Brokers, r.Policy.BrokerMax = []mqtt.Broker{{Host: "a.test", Port: 1883}}, new(10*time.Second)
			rigs = append(rigs, r.start())
		}
		count := func(period time.Duration) (n int) {
			time.Sleep(period)
			for synctest.Wait(); len(dialed) > 0; <-dialed {
				n++
			}
			return n
		}
		if n := count(time.Second); n == 0 || n > 25 {
			t.Errorf("%d of 100 boxes connected in the first second of ten", n)
		}
		count(time.Hour)
		for _, r := range rigs {
			r.Tell(feature.ClockOrNetworkChanged)
		}
		if early, all := count(time.Second), count(11*time.Second); early > 10 || early+all < 100 {
			t.Errorf("after a network change, %d attempts at once and %d within the window", early, all)
		}
	})
}

func TestBadStatusConfiguration(t *testing.T) {
	broker := mqtt.Broker{Host: "a.test", Port: 1}
	for want, config := range map[string]Config{
		"brokers: a.test:1 is listed twice": {Brokers: []mqtt.Broker{broker, broker}},
		"cert_file and key_file":            {CertFile: "x"},
		`groups: "a/b" cannot`:              {Groups: map[string][]string{"a/b": {"Device."}}},
		`groups: "online" cannot`:           {Groups: map[string][]string{"online": {"Device."}}},
		"groups.a: expected at least":       {Groups: map[string][]string{"a": nil}},
		`groups.a: "UpTime"`:                {Groups: map[string][]string{"a": {"UpTime"}}},
	} {
		if err := config.Validate(); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	for want, spoil := range map[string]func(*Config){
		"status.ca_file: ":  func(c *Config) { c.CAFile = filepath.Join(t.TempDir(), "absent") },
		"status.interval: ": func(c *Config) { c.Interval = 0 },
	} {
		config := DefaultConfig()
		config.Brokers = []mqtt.Broker{broker}
		spoil(&config)
		if _, err := New(&config)(&feature.Host{}); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
