package connectionrequest

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/internal/digest"
	"github.com/stbagent/stbagent/internal/httpclient"
	"github.com/stbagent/stbagent/internal/testkit/memnet"
	"github.com/stbagent/stbagent/jitter"
	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/sim"
	"github.com/stbagent/stbagent/test/conformance"
)

var (
	managed    = Situation{Enabled: true, ACSHost: "192.0.2.1", DefaultUsername: "00AB12-Box-1"}
	boxAddress = netip.MustParseAddr("10.0.0.2")
)

const (
	paramUsername    = "ConnectionRequestUsername"
	paramPassword    = "ConnectionRequestPassword"
	paramHTTPEnable  = "HTTPConnectionRequestEnable"
	paramUDPAddress  = "UDPConnectionRequestAddress"
	paramNotifyLimit = "UDPConnectionRequestAddressNotificationLimit"
	paramSTUNPort    = "STUNServerPort"
)

type box struct {
	*Service
	t                 *testing.T
	network           memnet.Network
	dial              platform.DialFunc
	requests, changes atomic.Int32
}

// newBox listens in memory, over TCP alone, unless adjust says otherwise.
func newBox(t *testing.T, adjust func(*Config, *Deps)) *box {
	b := &box{t: t}
	b.dial = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return b.network.Dial(ctx, network, ":7547")
	}
	config, deps := DefaultConfig(), Deps{
		Store: state.InMemory(), Clock: sim.New("1"), Listen: b.network.Listen, Resolve: guardFor(boxAddress).Resolve,
		Random: jitter.NewSource("1", 0), Log: slog.New(slog.DiscardHandler),
		Requested: func() { b.requests.Add(1) }, Changed: func() { b.changes.Add(1) },
	}
	if adjust != nil {
		adjust(&config, &deps)
	}
	deps.Model = datamodel.New(deps.Store)
	b.Service = New(config, deps)
	deps.Model.Add(b.Declare)
	t.Cleanup(b.Close)
	return b
}

func guardFor(acs netip.Addr) httpclient.Guard {
	return httpclient.Guard{ACS: func() netip.Addr { return acs }}
}

func (b *box) get(name string) (value string) {
	b.t.Helper()
	if err := b.deps.Model.Get(b.t.Context(), []string{objectPath + name}, func(p *datamodel.Param) { value = p.Value }); err != nil {
		b.t.Fatal(err)
	}
	return value
}

func (b *box) store(name, value string) {
	b.t.Helper()
	request := datamodel.Request{Change: datamodel.Change{Path: objectPath + name, Value: value}}
	if _, err := b.deps.Model.Set(b.t.Context(), []datamodel.Request{request}); err != nil {
		b.t.Fatal(err)
	}
}

// set is a session that writes one parameter.
func (b *box) set(name, value string) {
	b.t.Helper()
	b.store(name, value)
	b.Sync(b.t.Context(), managed)
}

func (b *box) call(url, password string) error {
	client := httpclient.Client{Guard: guardFor(netip.MustParseAddr("127.0.0.1"))}
	client.Guard.Dial = b.dial
	response, err := client.Do(b.t.Context(), httpclient.Request{URL: url, Credentials: digest.Credentials{Username: b.get(paramUsername), Password: password}})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}

func TestParametersMatchTheStandards(t *testing.T) {
	for root, file := range map[objects.Root]conformance.File{objects.Device1: conformance.Device1, objects.Device2: conformance.Device2} {
		b, standard := newBox(t, func(_ *Config, deps *Deps) { deps.Root = root }), conformance.Load(t, file)
		mismatches, err := standard.Check(t.Context(), b.deps.Model)
		// Device:1 gives the URL no notification rule, but TR-069 3.2.2 does.
		mismatches = slices.DeleteFunc(mismatches, func(m conformance.Mismatch) bool {
			return root == objects.Device1 && m.Path == objectPath+"ConnectionRequestURL" && strings.Contains(m.Problem, "activeNotify")
		})
		if err != nil || len(mismatches) > 0 {
			t.Errorf("%s: %v, %v", root, mismatches, err)
		}
		standard.ExpectClaimable(t, b.deps.Model, "UDPConnReq:1")
	}
}

func TestThePortFollowsTheSettings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBox(t, nil)
		b.Sync(t.Context(), managed)
		b.SetAddress(boxAddress)
		url := b.get("ConnectionRequestURL")
		if !regexp.MustCompile(`^http://10\.0\.0\.2:7547/\w{20,}$`).MatchString(url) || b.get(paramUsername) != managed.DefaultUsername {
			t.Fatalf("URL %q, user %q", url, b.get(paramUsername))
		}
		expect := func(when, password string, want error) {
			t.Helper()
			if err := b.call(url, password); !errors.Is(err, want) {
				t.Errorf("%s: got %v, want %v", when, err, want)
			}
		}
		expect("no password", "", httpclient.ErrUnreachable)

		squatter, _ := b.network.Listen(t.Context(), "tcp", ":7547")
		b.set(paramPassword, "first")
		squatter.Close()
		b.Sync(t.Context(), managed)
		expect("the port came free", "first", nil)

		b.set(paramPassword, "second")
		expect("old password", "first", httpclient.ErrAuth)
		expect("new password", "second", nil)

		b.set(paramHTTPEnable, "false")
		expect("HTTP disabled", "second", httpclient.ErrUnreachable)
		if b.get("ConnectionRequestURL") != "" || b.get(paramPassword) != "" {
			t.Error("the URL or the password can be read")
		}
		b.set(paramHTTPEnable, "true")
		expect("HTTP enabled again", "second", nil)

		b.Sync(t.Context(), Situation{})
		expect("CWMP disabled", "second", httpclient.ErrUnreachable)
		b.Close()
		b.Sync(t.Context(), managed)
		expect("closed", "second", httpclient.ErrUnreachable)
		if b.requests.Load() != 3 {
			t.Errorf("%d requests", b.requests.Load())
		}
	})
}

func TestURL(t *testing.T) {
	b := newBox(t, nil)
	b.SetAddress(boxAddress)
	first := b.URL()
	restarted := newBox(t, func(_ *Config, deps *Deps) { deps.Store = b.deps.Store })
	if restarted.SetAddress(boxAddress); restarted.URL() != first {
		t.Errorf("%s became %s at a restart", first, restarted.URL())
	}
	if err := b.deps.Store.Reset(); err != nil || b.URL() == first {
		t.Errorf("the path outlived a factory reset: %v", err)
	}
	for _, address := range []netip.Addr{boxAddress, netip.MustParseAddr("fe80::2%eth0"), {}} {
		b.SetAddress(address)
	}
	if !strings.HasPrefix(b.URL(), "http://[fe80::2]:7547/") || b.changes.Load() != 2 {
		t.Errorf("%s after %d changes", b.URL(), b.changes.Load())
	}
}

func TestAnyPortOnAFixedHost(t *testing.T) {
	b := newBox(t, func(config *Config, deps *Deps) {
		config.ConnectionRequest.Listen, config.ConnectionRequest.Password = "127.0.0.1:0", "secret"
		deps.Listen, deps.ListenPacket = new(net.ListenConfig).Listen, new(net.ListenConfig).ListenPacket
	})
	b.dial = new(net.Dialer).DialContext
	b.Sync(t.Context(), managed)
	b.SetAddress(boxAddress)
	if !strings.HasPrefix(b.URL(), "http://127.0.0.1:") {
		t.Fatal(b.URL())
	}
	if err := b.call(b.URL(), "secret"); err != nil {
		t.Error(err)
	}
	if got := b.get("UDPConnectionRequestAddress"); got != b.packets.LocalAddr().String() || b.get("NATDetected") != "false" {
		t.Errorf("UDP at %s", got)
	}
	if b.set(paramPassword, ""); b.get("UDPConnectionRequestAddress") != "" {
		t.Error("the UDP port is open without a password")
	}
}

func TestValidate(t *testing.T) {
	for listen, valid := range map[string]bool{":7547": true, "[::]:0": true, "10.0.0.2:80": true, "7547": false, "box:7547": false, ":70000": false} {
		if err := (ListenerConfig{Listen: listen}).Validate(); (err == nil) != valid {
			t.Errorf("%s: %v", listen, err)
		}
	}
	if (STUNConfig{KeepAliveMin: time.Minute, KeepAliveMax: time.Second}).Validate() == nil {
		t.Error("periods out of order were accepted")
	}
}
