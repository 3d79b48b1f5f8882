//go:build qemu

package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/digest"
	"github.com/stbagent/stbagent/internal/testkit/ports"
	"github.com/stbagent/stbagent/lab/acstest"
)

const (
	server          = "Device.ManagementServer."
	softwareVersion = "Device.DeviceInfo.SoftwareVersion"

	// The address that the box is moved to.
	secondAddress   = "10.0.2.16"
	requestUser     = "acs"
	requestPassword = "wake-secret"
	noBootDelay     = "STBAGENT_JITTER_BOOT_MAX=0"
)

// bench is a box and the only servers that it can reach.
type bench struct {
	*console
	t       *testing.T
	vendor  *vendor
	machine *machine
	acs     *acstest.ACS
	// hostPorts leads from the box's addresses to their forwarded ports.
	hostPorts map[string]int
	// requestURL is the last ConnectionRequestURL.
	requestURL string
	cutPower   func()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func onEachBoard(t *testing.T, test func(*testing.T, board)) {
	for _, board := range boards("../..") {
		t.Run(board.name, func(t *testing.T) {
			t.Parallel()
			test(t, board)
		})
	}
}

// newBench has firmware 1.0 in a box that is off. If handler is nil, b.acs answers.
func newBench(t *testing.T, board board, handler http.Handler, files map[string]string) *bench {
	b := newEmptyBench(t, board)
	image, err := b.vendor.release("1.0", files)
	must(t, err)
	b.addBox(image, handler)
	return b
}

// newEmptyBench has only a vendor.
func newEmptyBench(t *testing.T, board board) *bench {
	folder, err := os.MkdirTemp("", "qemu") // A socket's path must be short.
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(folder) })
	b := &bench{t: t, acs: &acstest.ACS{Timeout: waitTimeout}, hostPorts: map[string]int{}}
	b.vendor, err = newVendor(board, folder)
	must(t, err)
	return b
}

// addBox makes a box with the image, and its servers.
func (b *bench) addBox(image string, handler http.Handler) {
	t, folder := b.t, b.vendor.folder
	var err error
	b.machine, err = newMachine(b.vendor.board, folder, image)
	must(t, err)
	t.Cleanup(b.machine.close)

	if handler == nil {
		handler = b.acs
	}
	routes := http.NewServeMux()
	routes.Handle("/cwmp", handler)
	routes.Handle("/", http.FileServer(http.Dir(folder)))
	certificate, err := tls.LoadX509KeyPair(b.vendor.path("acs.pem"), b.vendor.path("acs.key"))
	must(t, err)
	plain, secure := httptest.NewServer(routes), httptest.NewUnstartedServer(routes)
	secure.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	secure.Config.ErrorLog = log.New(io.Discard, "", 0) // Handshakes are broken on purpose.
	secure.StartTLS()
	t.Cleanup(plain.Close)
	t.Cleanup(secure.Close)
	b.machine.forwardOut(80, plain.Listener.Addr().String())
	b.machine.forwardOut(443, secure.Listener.Addr().String())
}

// acceptConnectionRequests gives the variables that go with the forwarded ports.
func (b *bench) acceptConnectionRequests() []string {
	for _, host := range []string{boxAddress, secondAddress} {
		port := int(ports.ForTest(b.t).Port())
		b.hostPorts[host+":7547"] = port
		b.machine.forwardIn(port, host+":7547")
	}
	return []string{"STBAGENT_CONNECTION_REQUEST_USERNAME=" + requestUser, "STBAGENT_CONNECTION_REQUEST_PASSWORD=" + requestPassword}
}

func (b *bench) powerOn(variables ...string) {
	qemu, err := b.machine.command(append(variables, "SYSLOG=/dev/console")...)
	must(b.t, err)
	b.start(qemu)
}

func (b *bench) start(qemu *exec.Cmd) {
	screen := &console{t: b.t, off: make(chan struct{})}
	qemu.Stdout, qemu.Stderr, qemu.WaitDelay = screen, screen, time.Second
	var err error
	screen.keyboard, err = qemu.StdinPipe()
	must(b.t, err)
	must(b.t, qemu.Start())
	go func() {
		_ = qemu.Wait() // The console tells why.
		close(screen.off)
	}()
	cut := func() {
		_ = qemu.Process.Kill() // It may be off already.
		<-screen.off
	}
	b.console, b.cutPower = screen, cut
	b.t.Cleanup(func() {
		cut()
		if b.t.Failed() && b.console == screen {
			b.t.Logf("the console:\n%s", screen.text())
		}
	})
	b.await(`loader: booting`, 1)
}

// session returns the next session, which must have ended well.
func (b *bench) session() acstest.Session {
	b.t.Helper()
	session := b.acs.Next(b.t)
	must(b.t, session.Err)
	for _, reply := range session.Replies {
		if fault, refused := reply.(*soap.Fault); refused {
			b.t.Fatal(fault)
		}
	}
	b.requestURL, _ = session.Value(server + "ConnectionRequestURL")
	return session
}

// expectSession is session for one with these events and no others.
func (b *bench) expectSession(events ...string) acstest.Session {
	b.t.Helper()
	session := b.session()
	if !slices.Equal(slices.Sorted(slices.Values(session.Events())), slices.Sorted(slices.Values(events))) {
		b.t.Fatalf("a session with %q, want %q", session.Events(), events)
	}
	return session
}

// connectionRequest returns the status that the box gives to this password.
func (b *bench) connectionRequest(password string) int {
	b.t.Helper()
	client := http.Client{Timeout: waitTimeout, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			port, forwarded := b.hostPorts[address]
			if !forwarded {
				return nil, fmt.Errorf("%s is not an address of the box", address)
			}
			return new(net.Dialer).DialContext(ctx, network, fmt.Sprintf("127.0.0.1:%d", port))
		},
	}}
	request, err := http.NewRequest(http.MethodGet, b.requestURL, nil)
	must(b.t, err)
	challenge, err := client.Do(request)
	must(b.t, err)
	challenge.Body.Close()
	login, err := digest.Choose(challenge.Header.Values("WWW-Authenticate"), digest.Credentials{Username: requestUser, Password: password})
	must(b.t, err)
	request.Header.Set("Authorization", login.Header(request.Method, request.URL.RequestURI()))
	response, err := client.Do(request)
	must(b.t, err)
	response.Body.Close()
	return response.StatusCode
}

// call makes a connection request and has the box answer the requests.
func (b *bench) call(requests ...soap.Message) acstest.Session {
	b.t.Helper()
	b.acs.Queue(requests...)
	if status := b.connectionRequest(requestPassword); status/100 != 2 {
		b.t.Fatalf("the connection request got status %d", status)
	}
	return b.expectSession("6 CONNECTION REQUEST")
}

// upgrade orders the image, and returns the report and the version that gave it.
func (b *bench) upgrade(image string) (report *soap.TransferComplete, version string) {
	b.t.Helper()
	b.call(download("https", image))
	return b.awaitReport()
}

func (b *bench) awaitReport() (report *soap.TransferComplete, version string) {
	b.t.Helper()
	for {
		session := b.session()
		version, _ = session.Value(softwareVersion)
		for _, request := range session.Requests {
			if report, done := request.(*soap.TransferComplete); done {
				return report, version
			}
		}
	}
}

func download(scheme, image string) *soap.Download {
	name := filepath.Base(image)
	return &soap.Download{CommandKey: name, FileType: "1 Firmware Upgrade Image", URL: scheme + "://" + acsAddress + "/" + name}
}

// setValues takes names and values in turn.
func setValues(pairs ...string) *soap.SetParameterValues {
	var values []soap.ParameterValue
	for i := 0; i < len(pairs); i += 2 {
		values = append(values, soap.ParameterValue{Name: pairs[i], Value: pairs[i+1]})
	}
	return &soap.SetParameterValues{ParameterList: values}
}
