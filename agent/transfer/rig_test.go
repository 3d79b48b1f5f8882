package transfer_test

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"aead.dev/minisign"

	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/agent/cwmp/rpc"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/httpclient"
	"github.com/stbagent/stbagent/internal/testkit/memnet"
	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/sim"
)

const (
	imageURL     = "http://192.0.2.7/box.img"
	firmwareType = "1 Firmware Upgrade Image"
	oldVersion   = "1.0"
)

// rig is a box with a Service, a file server and a stand-in installer, all on
// virtual time.
type rig struct {
	*testing.T
	service   *transfer.Service
	config    transfer.Config
	deps      transfer.Deps
	box       *sim.Box
	flash     *flash
	files     *fileServer
	installer *installer
	key       minisign.PrivateKey

	offline                 atomic.Bool
	reboots, readies, ended atomic.Int32
}

// run calls test once, with a Service that prepare may have configured.
func run(t *testing.T, name string, test func(*rig), prepare ...func(*rig)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t)
			for _, change := range prepare {
				change(r)
			}
			r.start()
			defer func() { r.service.Close() }()
			test(r)
		})
	})
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, box: sim.New("serial"), flash: &flash{}, files: &fileServer{}, installer: &installer{}, config: transfer.DefaultConfig()}
	r.box.SetSoftwareVersion(oldVersion)
	public, private, _ := minisign.GenerateKey(nil)
	r.key, r.config.Firmware.PublicKey = private, public.String()
	r.publish(randomBytes(200_000))

	var network memnet.Network
	listener, _ := network.Listen(t.Context(), "tcp", "192.0.2.7:80")
	server := &http.Server{Handler: r.files}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })

	r.deps = transfer.Deps{
		Box: r.box, Installer: r.installer, Supervisor: r.installer, ProductClass: "Box", Dir: filepath.Join(t.TempDir(), "images"),
		Log:   slog.New(slog.DiscardHandler),
		Hooks: platform.Hooks{InstallFirmware: platform.Command{"install", "--slot=b"}, Reboot: platform.Command{"reboot"}},
		Client: &httpclient.Client{Guard: httpclient.Guard{
			ACS: func() netip.Addr { return netip.MustParseAddr("192.0.2.1") },
			Dial: func(ctx context.Context, kind, address string) (net.Conn, error) {
				if r.offline.Load() {
					return nil, errors.New("network is down")
				}
				return network.Dial(ctx, kind, address)
			},
		}},
		Logs:           []transfer.Source{{Name: "agent log", MaximumSize: 4096, Content: func() ([]byte, error) { return []byte("log lines"), nil }}},
		Reboot:         func() { r.reboots.Add(1) },
		ResultReady:    func() { r.readies.Add(1) },
		Progressed:     func() {},
		InstallerEnded: func() { r.ended.Add(1) },
	}
	return r
}

func trustInstaller(r *rig) {
	r.config.Firmware.Verify, r.config.Firmware.PublicKey = transfer.VerifyInstaller, ""
}

func randomBytes(n int) []byte {
	content := make([]byte, n)
	_, _ = rand.Read(content)
	return content
}

func sign(key minisign.PrivateKey, image []byte, comment string) []byte {
	reader := minisign.NewReader(bytes.NewReader(image))
	_, _ = io.Copy(io.Discard, reader)
	return reader.SignWithComments(key, comment, "test")
}

func (r *rig) publish(image []byte) {
	r.files.set(func(f *fileServer) {
		f.image, f.signature, f.etag = image, sign(r.key, image, "product_class=Box"), `"`+rand.Text()+`"`
	})
}

// start makes a Service that knows only what is on the flash.
func (r *rig) start() {
	store, err := state.New(r.flash.read(), r.flash)
	if err != nil {
		r.Fatal(err)
	}
	r.deps.Store = store
	r.service = transfer.New(r.config, r.deps)
	r.service.Start(r.Context(), false)
}

func (r *rig) restart() {
	r.service.Close()
	r.start()
}

// reboot stops the agent and boots the given version after downtime.
func (r *rig) reboot(version string, downtime time.Duration) {
	r.service.Close()
	time.Sleep(downtime)
	r.box.Reboot()
	r.box.SetSoftwareVersion(version)
	r.start()
}

func (r *rig) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// call returns the reply to an ACS's request, which is a *soap.Fault if it failed.
func (r *rig) call(request soap.Message) soap.Message {
	return rpc.Server(rpc.Transfers(r.service)).Serve(r.Context(), request)
}

func (r *rig) must(request soap.Message) {
	r.Helper()
	if fault, failed := r.call(request).(*soap.Fault); failed {
		r.Fatal(fault)
	}
	synctest.Wait()
}

// session has the server answer, and returns the results that it would be sent.
func (r *rig) session() []transfer.Result {
	hold := r.service.Hold()
	defer hold.Release()
	return hold.Answered(r.Context(), r.service.Completions())
}

// canBar reports whether a reboot could go ahead now.
func (r *rig) canBar() bool {
	release, ok := r.service.BarInstallers()
	if ok {
		release()
	}
	return ok
}

// report is a result, and what an ACS is told of it.
type report struct {
	transfer.Result
	Event   event.Event
	Message *soap.TransferComplete
}

// onlyReport checks the only result.
func (r *rig) onlyReport(code soap.FaultCode, text string) report {
	r.Helper()
	synctest.Wait()
	expect(r, "completions", len(r.service.Completions()), 1)
	expect(r, "results", len(r.service.Results()), 1)
	result := r.service.Results()[0]
	message := rpc.TransferComplete(result)
	if message.FaultCode != code || !strings.Contains(message.FaultString, text) {
		r.Fatalf("got %d %q, want %d with %q", message.FaultCode, message.FaultString, code, text)
	}
	return report{result, rpc.TransferEvent(result.Completion), message}
}

func (r *rig) download(key string, delay uint32) {
	r.Helper()
	r.must(&soap.Download{CommandKey: key, FileType: firmwareType, URL: imageURL, DelaySeconds: delay})
}

func (r *rig) schedule(windows ...soap.TimeWindow) {
	r.Helper()
	r.must(&soap.ScheduleDownload{CommandKey: "k", FileType: firmwareType, URL: imageURL, TimeWindowList: windows})
}

func (r *rig) upload(key, fileType string, delay uint32) {
	r.Helper()
	r.must(&soap.Upload{CommandKey: key, FileType: fileType, URL: "http://192.0.2.7/" + key, DelaySeconds: delay})
}

func expect[T comparable](r *rig, what string, got, want T) {
	r.Helper()
	if got != want {
		r.Fatalf("%s: got %v, want %v; queue: %+v", what, got, want, r.service.List())
	}
}

func (r *rig) expectStages(want ...transfer.Stage) {
	r.Helper()
	synctest.Wait()
	var got []transfer.Stage
	for _, status := range r.service.List() {
		got = append(got, status.Stage)
	}
	expect(r, "stages", fmt.Sprint(got), fmt.Sprint(want))
}

// expectReport checks the only report, and that no file is left behind.
func (r *rig) expectReport(code soap.FaultCode, text string) report {
	r.Helper()
	only := r.onlyReport(code, text)
	expect(r, "files left", len(r.leftovers()), 0)
	return only
}

// expectRefusal checks a failure that kept the image from the installer.
func (r *rig) expectRefusal(code soap.FaultCode, text string) {
	r.Helper()
	r.expectReport(code, text)
	expect(r, "installer runs", len(r.installer.started()), 0)
}

// expectInstalled checks that the installer got the server's image, once.
func (r *rig) expectInstalled() {
	r.Helper()
	r.expectInstallerGot(r.files.snapshot().image)
}

func (r *rig) expectInstallerGot(image []byte) {
	r.Helper()
	synctest.Wait()
	runs := r.installer.started()
	expect(r, "installer runs", len(runs), 1)
	expect(r, "image intact", bytes.Equal(runs[0].image, image), true)
}

func (r *rig) leftovers() []string {
	names, _ := filepath.Glob(filepath.Join(r.deps.Dir, "*"))
	return names
}

type flash struct {
	mu      sync.Mutex
	content []byte
	writes  atomic.Int32
	full    atomic.Bool
	// cause, if set, is the error of a write while full.
	cause error
}

func (f *flash) Replace(content []byte) error {
	if f.full.Load() {
		return cmp.Or(f.cause, errors.New("no space left"))
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.content = content
	f.writes.Add(1)
	return nil
}

func (f *flash) read() []byte {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.content
}

// installer runs until end is called, whatever happens to the Service.
type installer struct {
	mu     sync.Mutex
	runs   []*installerRun
	refuse error
}

type installerRun struct {
	command platform.Command
	hook    platform.Hook
	image   []byte
	done    chan struct{}
	verdict error
}

func (i *installer) Start(command platform.Command, record string) error {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.refuse != nil {
		return i.refuse
	}
	image, err := os.ReadFile(command[len(command)-1])
	i.runs = append(i.runs, &installerRun{command: command, image: image, done: make(chan struct{})})
	return errors.Join(err, os.WriteFile(record, nil, 0o600))
}

func (i *installer) StartHook(hook platform.Hook, record string) error {
	err := i.Start(hook.Command, record)
	if err == nil {
		i.last().hook = hook
	}
	return err
}

func (*installer) Output(string) string { return "" }

func (i *installer) started() []*installerRun {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.runs
}

func (i *installer) last() *installerRun { return i.started()[len(i.started())-1] }

func (i *installer) Wait(ctx context.Context, _ string) error {
	run := i.last()
	select {
	case <-run.done:
	case <-ctx.Done():
	}
	select {
	case <-run.done:
		return run.verdict
	default:
		return ctx.Err()
	}
}

func (i *installer) end(verdict error) {
	i.last().verdict = verdict
	close(i.last().done)
	synctest.Wait()
}
