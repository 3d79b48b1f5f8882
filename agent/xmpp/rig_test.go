package xmpp_test

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/internal/featuretest"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/agent/xmpp"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/memnet"
	"github.com/stbagent/stbagent/internal/testkit/xmpptest"
	"github.com/stbagent/stbagent/lab/acstest"
	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/sim"
)

const (
	management = "Device.ManagementServer."
	table      = "Device.XMPP.Connection."
	row        = table + "1."
	jabberID   = management + "ConnReqJabberID"
	reference  = management + "ConnReqXMPPConnection"

	domain        = "example.net"
	serverAddress = "192.0.2.7:5222"
	boxJID        = "box@example.net/stb"
	acsJID        = "acs@example.net/worker"
	xmppPassword  = "xmpp-s3cret"
	wakePassword  = "wake-s3cret"
)

func TestMain(m *testing.M) {
	// Go's resolver makes a channel at its first use, which must not belong to one test's virtual time.
	offline := net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) { return nil, net.ErrClosed }}
	_, _ = offline.LookupTXT(context.Background(), domain+".")
	m.Run()
}

// rig is a simulated box, its ACS and an XMPP server, on virtual time and with no network but memory.
type rig struct {
	*agent.Agent
	t          *testing.T
	config     agent.Config
	box        *sim.Box
	acs        *acstest.ACS
	server     *xmpptest.Server
	stopServer func()
	network    memnet.Network
	// records is the domain's SRV records. Set it before start.
	records []dnsmessage.SRVResource
	// offline makes every connection fail as it does without a route.
	offline atomic.Bool
	stop    func()

	mu     sync.Mutex
	flash  []byte
	writes int
	log    strings.Builder
	dialed []string
}

func virtual(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, config: agent.DefaultConfig(), box: sim.New("SN1"), acs: new(acstest.ACS), stop: func() {}}
		r.config.ACS.URL = r.acs.Start(t, r.network.Listen, "192.0.2.1:80")
		r.config.Device.Manufacturer, r.config.Device.OUI, r.config.Device.ProductClass = "Acme", "00AB12", "Box"
		r.config.Jitter.BootMax, r.config.Periodic.Enable = 0, false
		r.config.Hooks = platform.Hooks{FactoryReset: platform.Command{"wipe"}}
		r.config.DownloadDir = t.TempDir()
		listener := &r.config.ConnectionRequests.ConnectionRequest
		listener.Username, listener.Password, listener.UDP = "acs", wakePassword, false
		r.server = &xmpptest.Server{Certificate: xmpptest.NewCertificate(t, domain), Password: xmppPassword}
		r.startServer()
		defer func() {
			r.stop()
			if log := r.logged(); t.Failed() || strings.Contains(log, "s3cret") {
				t.Errorf("the log, which must hold no password:\n%.20000s", log)
			}
		}()
		test(t, r)
	})
}

func (r *rig) startServer() { _, r.stopServer = r.server.Start(r.t, r.network.Listen, serverAddress) }

func (r *rig) locked(work func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	work()
}

// Replace and Write make the rig the box's flash and log.
func (r *rig) Replace(content []byte) error {
	r.locked(func() { r.flash, r.writes = content, r.writes+1 })
	return nil
}

func (r *rig) Write(line []byte) (int, error) {
	r.locked(func() { r.log.Write(line) })
	return len(line), nil
}

type hooks struct{}

func (hooks) Run(context.Context, platform.Command, []byte) ([]byte, error) { return nil, nil }

func (r *rig) logged() (text string) {
	r.locked(func() { text = r.log.String() })
	return text
}

func (r *rig) flashWrites() (count int) {
	synctest.Wait()
	r.locked(func() { count = r.writes })
	return count
}

// takeDialed returns the addresses other than the ACS's that were tried since the last call.
func (r *rig) takeDialed() (addresses []string) {
	synctest.Wait()
	r.locked(func() { addresses, r.dialed = r.dialed, nil })
	return addresses
}

func (r *rig) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if address != "192.0.2.1:80" {
		r.locked(func() { r.dialed = append(r.dialed, address) })
	}
	if r.offline.Load() {
		return nil, syscall.ENETUNREACH
	}
	return r.network.Dial(ctx, network, address)
}

func lookUp(_ context.Context, _, host string) (found []netip.Addr, err error) {
	names := map[string]string{domain: "192.0.2.7", "a.hosting.test": "192.0.2.20 192.0.2.21", "inner.test": "127.0.0.1"}
	if address, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{address}, nil
	}
	for address := range strings.FieldsSeq(names[host]) {
		found = append(found, netip.MustParseAddr(address))
	}
	if found == nil {
		return nil, &net.DNSError{Name: host, IsNotFound: true}
	}
	return found, nil
}

// dialDNS leads to a name server that answers one query, framed as over TCP.
func (r *rig) dialDNS(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	go func() {
		defer far.Close()
		buffer := make([]byte, 2048)
		n, _ := far.Read(buffer)
		var message dnsmessage.Message
		if n < 2 || message.Unpack(buffer[2:n]) != nil {
			return
		}
		message.Response, message.Authoritative, message.Additionals = true, true, nil
		if name := message.Questions[0].Name; name.String() == "_xmpp-client._tcp."+domain+"." {
			for _, record := range r.records {
				message.Answers = append(message.Answers, dnsmessage.Resource{Header: dnsmessage.ResourceHeader{Name: name, Class: dnsmessage.ClassINET}, Body: &record})
			}
		}
		answer, _ := message.Pack()
		_, _ = far.Write(append([]byte{byte(len(answer) >> 8), byte(len(answer))}, answer...))
	}()
	return near, nil
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) start() {
	r.t.Helper()
	r.stop()
	store, err := state.New(r.flash, r)
	r.must(err)
	ctx, cancel := context.WithCancel(context.Background())
	r.Agent, err = agent.New(ctx, new(r.config), agent.Deps{
		Box: r.box, Store: store, Features: []feature.Constructor{xmpp.New}, Runner: hooks{},
		Dial: r.dial, Listen: r.network.Listen, Lookup: lookUp, Resolver: &net.Resolver{PreferGo: true, Dial: r.dialDNS},
		TLS: r.server.Certificate.Trust, Log: slog.New(slog.NewTextHandler(r, &slog.HandlerOptions{Level: slog.LevelDebug})),
		Trace: func(_, text string) { fmt.Fprintln(r, text) },
	})
	r.must(err)
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	r.stop = func() { cancel(); running.Wait() }
}

func (r *rig) reboot() {
	r.stop()
	r.box.Reboot()
	r.start()
}

// set takes settings as NAME=VALUE. A name that does not begin at the root is in the first row.
func set(settings ...string) *soap.SetParameterValues {
	values := new(soap.SetParameterValues)
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		if !strings.HasPrefix(name, "Device.") {
			name = row + name
		}
		values.ParameterList = append(values.ParameterList, soap.ParameterValue{Name: name, Value: value})
	}
	return values
}

// provision has the ACS set up XMPP in the box's first session, and then make more requests.
func (r *rig) provision(more ...soap.Message) {
	r.t.Helper()
	r.acs.Queue(&soap.AddObject{ObjectName: table},
		set("Enable=true", "Username=box", "Password="+xmppPassword, "Domain="+domain, "Resource=stb", reference+"="+strings.TrimSuffix(row, ".")))
	r.acs.Queue(more...)
	r.start()
	r.expectNoFault(r.next("0 BOOTSTRAP", "1 BOOT"))
}

// connect is provision that succeeds.
func (r *rig) connect(more ...soap.Message) *xmpptest.Client {
	r.t.Helper()
	r.provision(more...)
	client := r.login()
	r.expectJabberID(r.next("4 VALUE CHANGE"), client.JID)
	return client
}

func (r *rig) login() *xmpptest.Client {
	r.t.Helper()
	select {
	case client := <-r.server.Logins:
		synctest.Wait()
		return client
	case <-time.After(48 * time.Hour):
		r.t.Fatal("the box has not logged in")
		return nil
	}
}

// loginWithin requires the next login to come within limit.
func (r *rig) loginWithin(limit time.Duration) *xmpptest.Client {
	r.t.Helper()
	began := time.Now()
	client := r.login()
	if took := time.Since(began); took > limit {
		r.t.Errorf("the box logged in after %v, want at most %v", took, limit)
	}
	return client
}

func (r *rig) next(events ...string) acstest.Session {
	r.t.Helper()
	session := r.acs.Next(r.t)
	synctest.Wait()
	if !slices.Equal(session.Events(), events) || session.Err != nil {
		r.t.Fatalf("session with %q ended with %v, want %q", session.Events(), session.Err, events)
	}
	return session
}

// call makes requests in a session of their own.
func (r *rig) call(requests ...soap.Message) acstest.Session {
	r.t.Helper()
	r.acs.Queue(requests...)
	r.must(r.Inform())
	return r.next("X 00AB12 Inform")
}

func (r *rig) change(settings ...string) {
	r.t.Helper()
	r.expectNoFault(r.call(set(settings...)))
}

func (r *rig) expectNoFault(session acstest.Session) {
	r.t.Helper()
	for _, reply := range session.Replies {
		if fault, refused := reply.(*soap.Fault); refused {
			r.t.Fatalf("%+v", *fault)
		}
	}
}

func (r *rig) expectJabberID(session acstest.Session, want string) {
	r.t.Helper()
	if got, listed := session.Value(jabberID); !listed || got != want {
		r.t.Errorf("the Inform has the Jabber ID %q (listed: %v), want %q", got, listed, want)
	}
}

// expect checks values, given as for set.
func (r *rig) expect(values ...string) {
	r.t.Helper()
	synctest.Wait()
	for _, want := range set(values...).ParameterList {
		var got string
		r.must(r.Model().Get(r.t.Context(), []string{want.Name}, func(p *datamodel.Param) { got = p.Value }))
		featuretest.Expect(r.t, want.Name, got, want.Value)
	}
}

// quiet requires that there is no session and no login for a while.
func (r *rig) quiet(length time.Duration) {
	r.t.Helper()
	synctest.Wait()
	before := len(r.acs.Sessions())
	time.Sleep(length)
	synctest.Wait()
	if sessions := r.acs.Sessions(); len(sessions) > before || len(r.server.Logins) > 0 {
		r.t.Fatalf("%d sessions and %d logins were not expected", len(sessions)-before, len(r.server.Logins))
	}
}

// ask returns "result", or the condition of the box's answer.
func (r *rig) ask(client *xmpptest.Client, stanza string) string {
	r.t.Helper()
	client.Send(stanza)
	answer := <-client.Stanzas
	if strings.Contains(answer.Inner, "s3cret") || answer.ID != "cr" {
		r.t.Errorf("the box answered %+v", answer)
	}
	if answer.Type == "result" && answer.Inner == "" {
		return "result"
	}
	_, content, _ := strings.Cut(answer.Inner, "><") // GenieACS looks only at the error's first child.
	condition, _, _ := strings.Cut(content, " xmlns='urn:ietf:params:xml:ns:xmpp-stanzas'")
	return condition
}

func request(from, username, password string) string {
	return xmpptest.ConnectionRequest(from, "", username, password)
}

func (r *rig) wake(client *xmpptest.Client) acstest.Session {
	r.t.Helper()
	featuretest.Expect(r.t, "the answer", r.ask(client, request(acsJID, "acs", wakePassword)), "result")
	return r.next("6 CONNECTION REQUEST")
}

func hasLeft(client *xmpptest.Client) bool {
	synctest.Wait()
	select {
	case _, open := <-client.Stanzas:
		return !open
	default:
		return false
	}
}
