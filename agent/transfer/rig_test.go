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

// rig is a box with a Manager, a file server and a stand-in installer, all on
// virtual time.
type rig struct {
	*testing.T
	m         *transfer.Manager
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

// run calls test once, with a Manager that prepare may have configured.
func run(t *testing.T, name string, test func(*rig), prepare ...func(*rig)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t)
			for _, change := range prepare {
				change(r)
			}
			r.start()
			defer func() { r.m.Close() }()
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
		Box: r.box, Installer: r.installer, ProductClass: "Box", Dir: filepath.Join(t.TempDir(), "images"),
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
		ReportReady:    func() { r.readies.Add(1) },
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

// start makes a Manager that knows only what is on the flash.
func (r *rig) start() {
	store, err := state.New(r.flash.read(), r.flash)
	if err != nil {
		r.Fatal(err)
	}
	r.deps.Store = store
	r.m = transfer.New(r.config, r.deps)
	r.m.Start(r.Context())
}

func (r *rig) restart() {
	r.m.Close()
	r.start()
}

// reboot stops the agent and boots the given version after downtime.
func (r *rig) reboot(version string, downtime time.Duration) {
	r.m.Close()
	time.Sleep(downtime)
	r.box.Reboot()
	r.box.SetSoftwareVersion(version)
	r.start()
}

func (r *rig) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) must(_ soap.Message, err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
	synctest.Wait()
}

func (r *rig) download(key string, delay uint32) {
	r.Helper()
	r.must(r.m.Download(&soap.Download{CommandKey: key, FileType: firmwareType, URL: imageURL, DelaySeconds: delay}))
}

func (r *rig) schedule(windows ...soap.TimeWindow) {
	r.Helper()
	r.must(r.m.ScheduleDownload(&soap.ScheduleDownload{CommandKey: "k", FileType: firmwareType, URL: imageURL, TimeWindowList: windows}))
}

func (r *rig) upload(key, fileType string, delay uint32) {
	r.Helper()
	r.must(r.m.Upload(&soap.Upload{CommandKey: key, FileType: fileType, URL: "http://192.0.2.7/" + key, DelaySeconds: delay}))
}

func expect[T comparable](r *rig, what string, got, want T) {
	r.Helper()
	if got != want {
		r.Fatalf("%s: got %v, want %v; queue: %+v", what, got, want, r.m.List())
	}
}

func (r *rig) expectStages(want ...transfer.Stage) {
	r.Helper()
	synctest.Wait()
	var got []transfer.Stage
	for _, status := range r.m.List() {
		got = append(got, status.Stage)
	}
	expect(r, "stages", fmt.Sprint(got), fmt.Sprint(want))
}

// expectReport checks the only report, and that no file is left behind.
func (r *rig) expectReport(code soap.FaultCode, text string) transfer.Report {
	r.Helper()
	synctest.Wait()
	reports := r.m.Reports()
	expect(r, "reports", len(reports), 1)
	if message := reports[0].Message; message.FaultCode != code || !strings.Contains(message.FaultString, text) {
		r.Fatalf("got %d %q, want %d with %q", message.FaultCode, message.FaultString, code, text)
	}
	expect(r, "files left", len(r.leftovers()), 0)
	return reports[0]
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

// installer runs until end is called, whatever happens to the Manager.
type installer struct {
	mu     sync.Mutex
	runs   []*installerRun
	refuse error
}

type installerRun struct {
	command platform.Command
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
