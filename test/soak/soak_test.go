package soak

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"flag"
	"fmt"
	"io"
	"log"
	"log/slog"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/agent/bulkdata"
	"github.com/stbagent/stbagent/agent/diagnostics"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/objects/declared"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/digest"
	"github.com/stbagent/stbagent/lab/acstest"
	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/hook"
	"github.com/stbagent/stbagent/platform/linux"
)

var sessions = flag.Int("sessions", 1500, "how many sessions TestSoak holds")

const (
	server   = "Device.ManagementServer."
	slots    = "Device.X_00AB12_Slot."
	printed  = "Device.DeviceInfo.X_00AB12_Printed"
	password = "secret"

	loopPath, filePath = "/loop", "/file"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func boxConfig(t *testing.T, acsURL string) *agent.Config {
	config := agent.DefaultConfig()
	config.ACS.URL, config.ACS.Password, config.DownloadDir = acsURL, password, t.TempDir()
	config.Device.Manufacturer, config.Device.OUI, config.Device.ProductClass, config.Device.Serial = "Acme", "00AB12", "Box", "SN1"
	config.Jitter.BootMax = 0
	return &config
}

// plan is one session's ACS, which is thrown away with its records afterwards.
type plan struct {
	trouble
	acs    acstest.ACS
	useTLS bool
	// postsLeft counts down to the POST that gets the trouble's answer.
	postsLeft atomic.Int32
}

// soak is an agent on the Linux platform with a real state folder, and its ACS
// on loopback.
type soak struct {
	plain, secure *httptest.Server
	folder        *state.Folder
	random        *rand.Rand
	troubles      []trouble
	current       atomic.Pointer[plan]
	// wakeURL is the box's ConnectionRequestURL.
	wakeURL string
	lastRow uint32
}

func (s *soak) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch p := s.current.Load(); {
	case r.URL.Path == filePath:
		_, _ = io.Copy(io.Discard, r.Body) // An upload may break off.
	case r.URL.Path == loopPath:
		http.Redirect(w, r, loopPath, http.StatusTemporaryRedirect)
	case p.useTLS && r.TLS == nil:
		http.Redirect(w, r, s.secure.URL, http.StatusTemporaryRedirect)
	case p.answer != nil && p.postsLeft.Add(-1) == 0:
		p.answer(w, r)
	default:
		p.acs.ServeHTTP(w, r)
	}
}

// Replace implements state.Medium.
func (s *soak) Replace(content []byte) error {
	if s.current.Load().fullFlash {
		return syscall.ENOSPC
	}
	return s.folder.Replace(content)
}

func (s *soak) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if s.current.Load().unreachable {
		return nil, &net.OpError{Op: "dial", Net: network, Err: syscall.ECONNREFUSED}
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

// planNext learns from the session that has ended, and prepares another.
func (s *soak) planNext() {
	if last := s.current.Load(); last != nil {
		for _, session := range last.acs.Sessions() {
			s.wakeURL, _ = session.Value(server + "ConnectionRequestURL")
			for _, reply := range session.Replies {
				if added, ok := reply.(*soap.AddObjectResponse); ok {
					s.lastRow = added.InstanceNumber
				}
			}
		}
	}
	p := &plan{useTLS: s.random.IntN(50) == 0}
	draw := s.random.IntN(1000)
	for _, candidate := range s.troubles {
		if draw -= candidate.perThousand; draw < 0 {
			p.trouble = candidate
			break
		}
	}
	p.postsLeft.Store(1 + s.random.Int32N(3))
	p.acs.Password = password
	p.acs.Fail(p.scripted)
	p.acs.Queue(s.requests()...)
	s.current.Store(p)
}

func (s *soak) requests() []soap.Message {
	key := strconv.Itoa(s.random.Int())
	get := func(path string) soap.Message { return &soap.GetParameterValues{ParameterNames: []string{path}} }
	switch s.random.IntN(100) {
	case 0:
		return []soap.Message{get("Device.DeviceInfo."), get("Device.IP."), &soap.GetParameterNames{ParameterPath: server}}
	case 1:
		return []soap.Message{get(printed)}
	case 2:
		return []soap.Message{&soap.Upload{CommandKey: key, FileType: "2 Vendor Log File", URL: s.plain.URL + filePath}}
	case 3:
		return []soap.Message{&soap.ScheduleInform{CommandKey: key, DelaySeconds: 1}}
	case 4:
		return []soap.Message{&soap.DeleteObject{ObjectName: fmt.Sprint(slots, s.lastRow, ".")}, &soap.AddObject{ObjectName: slots}}
	case 5:
		return []soap.Message{&soap.SetParameterAttributes{ParameterList: []soap.AttributeChange{
			{Name: slots, NotificationChange: true, Notification: s.random.IntN(3)},
		}}}
	case 6, 7, 8:
		return []soap.Message{&soap.SetParameterValues{ParameterKey: key, ParameterList: []soap.ParameterValue{
			{Name: "Device.DeviceInfo.ProvisioningCode", Value: key}, {Name: server + "ConnectionRequestPassword", Value: password},
		}}}
	case 9:
		return []soap.Message{get("Device.Unknown" + key)}
	}
	return []soap.Message{get(server + "PeriodicInformInterval")}
}

// requestConnection wakes the box as an ACS does.
func requestConnection(url string) error {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	request, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	challenge, err := client.Do(request)
	if err != nil {
		return err
	}
	challenge.Body.Close()
	authorizer, err := digest.Choose(challenge.Header.Values("WWW-Authenticate"), digest.Credentials{Username: "acs", Password: password})
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", authorizer.Header(request.Method, request.URL.RequestURI()))
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("a connection request got %s", response.Status)
	}
	return nil
}

// usage is of the whole process, so it includes the ACS's.
type usage struct{ heapBytes, goroutines, descriptors int }

// lowest measures, and keeps the lower of each figure: right after a session
// the ACS may still be closing its side, or an upload be under way.
func (u usage) lowest(t *testing.T) usage {
	// The collector would close a descriptor that has leaked, so they are counted first.
	open, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		t.Error(err)
	}
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return usage{min(u.heapBytes, int(memory.HeapAlloc)), min(u.goroutines, runtime.NumGoroutine()), min(u.descriptors, len(open))}
}

func startSoak(t *testing.T) (*soak, *agent.Config, agent.Deps) {
	s := &soak{random: rand.New(rand.NewPCG(1, 2)), troubles: troubles()}
	s.plain, s.secure = httptest.NewServer(s), httptest.NewUnstartedServer(s)
	s.secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.secure.StartTLS()
	t.Cleanup(s.plain.Close)
	t.Cleanup(s.secure.Close)
	s.planNext()

	config := boxConfig(t, s.plain.URL)
	config.ACS.Timeout = time.Second
	wake := &config.ConnectionRequests.ConnectionRequest
	wake.Listen, wake.Username, wake.Password, wake.MaxPerMinute = "127.0.0.1:0", "acs", password, 0
	config.Vendor.Parameters = []declared.Parameter{{Name: printed, Command: platform.Command{"echo", "text"}}, {Name: slots + "{i}.Text", Writable: true}}
	config.Vendor.Objects = []declared.Object{{Name: slots, MaxRows: 4}}
	config.Transfers.Upload.LogFiles = []string{t.TempDir() + "/log"}
	must(t, os.WriteFile(config.Transfers.Upload.LogFiles[0], make([]byte, 10_000), 0o600))

	// The log is formatted although nobody reads it.
	logger := slog.New(slog.NewTextHandler(io.Discard, &slog.HandlerOptions{Level: slog.LevelDebug}))
	var err error
	s.folder, err = state.Open(t.TempDir(), logger)
	must(t, err)
	t.Cleanup(func() { must(t, s.folder.Close()) })
	store, err := state.New(nil, s)
	must(t, err)
	roots := x509.NewCertPool()
	roots.AddCert(s.secure.Certificate())
	box := linux.New(linux.DefaultConfig(), hook.Exec{})
	return s, config, agent.Deps{
		Box: box, System: linux.NewSystem(box), Store: store, Dial: s.dial, Log: logger,
		Features: []feature.Constructor{diagnostics.New, bulkdata.New},
		TLS:      func(host string) *tls.Config { return &tls.Config{ServerName: host, RootCAs: roots} },
	}
}

func TestSoak(t *testing.T) {
	const stretches, samples, heapSlack = 5, 30, 128 << 10
	s, config, deps := startSoak(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var (
		a                             *agent.Agent
		held, failed, surprises, woke int
		waking                        sync.WaitGroup
		usages                        []usage
	)
	stretch := max(*sessions/stretches, samples)
	deps.OnSession = func(report agent.SessionReport) {
		if report.Err != nil {
			failed++
			// On a busy machine a sound ACS may miss the short timeout.
			if s.current.Load().name == "" {
				surprises++
				t.Logf("session %d had no fault injected: %v", held, report.Err)
			}
		}
		if left := stretch - held%stretch; left == samples {
			usages = append(usages, usage{math.MaxInt, math.MaxInt, math.MaxInt}.lowest(t))
		} else if left < samples {
			usages[len(usages)-1] = usages[len(usages)-1].lowest(t)
		}
		if held++; held == stretches*stretch {
			cancel()
			return
		}
		s.planNext()
		if url := s.wakeURL; url != "" && held%10 == 0 {
			woke++
			waking.Go(func() {
				if err := requestConnection(url); err != nil && ctx.Err() == nil {
					t.Error(err)
					cancel()
				}
			})
		} else if err := a.Inform(); err != nil {
			t.Error(err)
			cancel()
		}
	}
	a, err := agent.New(ctx, config, deps)
	must(t, err)
	a.Run(ctx)
	waking.Wait()

	t.Logf("%d sessions, of which %d failed and %d followed a connection request", held, failed, woke)
	if failed < held/10 || surprises > held/100 {
		t.Errorf("too few failures, or too many (%d) that were not injected", surprises)
	}
	for i, u := range usages {
		t.Logf("after %d: live heap %d kB, %d goroutines, %d descriptors", (i+1)*stretch, u.heapBytes/1000, u.goroutines, u.descriptors)
		if first := usages[0]; u.heapBytes > first.heapBytes+heapSlack || u.goroutines > first.goroutines+2 || u.descriptors > first.descriptors+2 {
			t.Error("that is growth")
		}
	}
}
