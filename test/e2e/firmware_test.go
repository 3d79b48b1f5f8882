package e2e

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"aead.dev/minisign"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/reference"
	"github.com/stbagent/stbagent/lab/acstest"
)

// upgradeBench is a box and a server that has a signed image for it. The
// hooks note their runs in the file "hooks".
type upgradeBench struct {
	*box
	acs *acstest.ACS
	// published is the file server's folder.
	acsURL, imageURL, published string
	// sections are those that the configuration has for upgrades.
	sections []string
	// imageSent counts the image's bytes that the file server has written.
	imageSent, cutsLeft atomic.Int64
	// refuseRanges keeps a broken download from going on.
	refuseRanges atomic.Bool
	// appended serves the image with its signature appended, and refuses every other path.
	appended bool
}

// orderUpgrade is newUpgradeBench, with the box started and the image ordered.
func orderUpgrade(t *testing.T, size, cuts int64, installer string, prepare ...func(*upgradeBench)) *upgradeBench {
	u := newUpgradeBench(t, size, cuts, installer, prepare...)
	u.acs.Queue(&soap.Download{CommandKey: "v2", FileType: "1 Firmware Upgrade Image", URL: u.imageURL, FileSize: uint32(size)})
	u.start()
	if reply, ok := u.acs.Next(t).Replies[0].(*soap.DownloadResponse); !ok || reply.Status != 1 {
		t.Fatalf("Download was answered with %+v", u.acs.Sessions()[0].Replies[0])
	}
	return u
}

// newUpgradeBench serves an image that breaks off cuts times. installer is shell
// text, which runs after the image has been compared with the original.
func newUpgradeBench(t *testing.T, size, cuts int64, installer string, prepare ...func(*upgradeBench)) *upgradeBench {
	published := t.TempDir()
	key := publishImage(t, filepath.Join(published, "box.img"), size)
	acs, url := startACS(t)
	sections := []string{
		fmt.Sprintf("firmware: {public_key: %q}", key),
		"hooks: {install_firmware: [$DIR/install], confirm_firmware: [$DIR/confirm], reboot: [$DIR/reboot]}",
	}
	u := &upgradeBench{acs: acs, acsURL: url, published: published, sections: sections, box: newBox(t, url, sections...)}
	for name, body := range map[string]string{
		"install": fmt.Sprintf("cmp \"$1\" %q >&2\n%s", filepath.Join(published, "box.img"), installer),
		"confirm": "grep -qx version=2.0 || { echo 'still the old image' >&2; exit 1; }",
		"reboot":  "",
	} {
		writeFile(t, u.path(name), fmt.Sprintf("#!/bin/sh -e\ncd %q\necho %s >>hooks\n%s\n", u.dir, name, body))
	}

	u.cutsLeft.Store(cuts)
	for _, change := range prepare {
		change(u)
	}
	served := "/box.img"
	if u.appended {
		served = "/box.signed"
		join := exec.Command("sh", "-c", "cat box.img box.img.minisig >box.signed")
		join.Dir = published
		must(t, join.Run())
	}
	files := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Range") != "" && u.refuseRanges.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		if u.appended && r.URL.Path != served {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		if r.URL.Path == served {
			cutter := &cuttingWriter{ResponseWriter: w, sent: &u.imageSent, left: math.MaxInt64}
			if u.cutsLeft.Add(-1) >= 0 {
				cutter.left = size / (cuts + 1)
			}
			w = cutter
		}
		http.FileServer(http.Dir(published)).ServeHTTP(w, r)
	}))
	t.Cleanup(files.Close)
	u.imageURL = files.URL + served
	return u
}

func publishImage(t *testing.T, path string, size int64) (publicKey string) {
	public, private, err := minisign.GenerateKey(nil)
	must(t, err)
	file, err := os.Create(path)
	must(t, err)
	content := minisign.NewReader(io.LimitReader(rand.NewChaCha8([32]byte{}), size))
	_, err = io.Copy(file, content)
	must(t, err)
	must(t, file.Close())
	writeFile(t, path+".minisig", string(content.SignWithComments(private, "product_class=Box", "")))
	return public.String()
}

type cuttingWriter struct {
	http.ResponseWriter
	sent *atomic.Int64
	left int64
}

func (c *cuttingWriter) Write(p []byte) (int, error) {
	n, err := c.ResponseWriter.Write(p[:min(int64(len(p)), c.left)])
	c.sent.Add(int64(n))
	if c.left -= int64(n); n < len(p) {
		_ = http.NewResponseController(c.ResponseWriter).Flush()
		panic(http.ErrAbortHandler)
	}
	return n, err
}

func (u *upgradeBench) awaitHooks(want ...string) {
	u.t.Helper()
	eventually(u.t, fmt.Sprint("exactly the hooks ", want), func() bool {
		ran, _ := os.ReadFile(u.path("hooks"))
		return slices.Equal(strings.Fields(string(ran)), want)
	})
}

// expectOutcome checks that the next session reports the upgrade, and that its
// files are gone.
func (u *upgradeBench) expectOutcome(version string, code soap.FaultCode, text string) acstest.Session {
	u.t.Helper()
	session := u.acs.Next(u.t)
	if events := session.Events(); !slices.Contains(events, "7 TRANSFER COMPLETE") || !slices.Contains(events, "M Download") {
		u.t.Fatalf("events %q", events)
	}
	if got, _ := session.Value("Device.DeviceInfo.SoftwareVersion"); got != version {
		u.t.Errorf("reported from version %q, want %q", got, version)
	}
	report, ok := session.Requests[len(session.Requests)-1].(*soap.TransferComplete)
	if !ok || report.CommandKey != "v2" || report.FaultCode != code || !strings.Contains(report.FaultString, text) {
		u.t.Errorf("report %+v, want fault %d with %q", report, code, text)
	}
	if left, _ := filepath.Glob(u.path("state/transfer-*")); left != nil {
		u.t.Errorf("left behind: %q", left)
	}
	return session
}

func (u *upgradeBench) bootNewImage() {
	u.kill()
	writeFile(u.t, u.path("version"), "2.0\n")
	u.reboot()
}

func TestSignedUpgrade(t *testing.T) {
	u := orderUpgrade(t, 1e6, 0, "")
	u.awaitHooks("install", "reboot")
	u.bootNewImage()
	session := u.expectOutcome("2.0", 0, "")
	if events := session.Events(); !slices.Contains(events, "1 BOOT") || slices.Contains(events, "M Reboot") {
		t.Errorf("events %q", events)
	}
	u.awaitHooks("install", "reboot", "confirm")
	reference.ValidateEnvelopes(t, slices.Concat(u.acs.Sessions()[0].Envelopes, session.Envelopes)...)
}

func TestUpgradeFromALinkThatOpensOneFile(t *testing.T) {
	u := orderUpgrade(t, 1e6, 1, "", func(u *upgradeBench) { u.appended = true })
	u.awaitHooks("install", "reboot")
	u.bootNewImage()
	u.expectOutcome("2.0", 0, "")
}

func TestUpgradeThatRollsBack(t *testing.T) {
	u := orderUpgrade(t, 1e6, 0, "")
	u.awaitHooks("install", "reboot")
	u.reboot()
	u.expectOutcome("1.0", soap.DownloadFailure, "still the old image")
}

func TestDownloadResumesAfterPowerCut(t *testing.T) {
	const size = 1e6
	u := orderUpgrade(t, size, 1, "", func(u *upgradeBench) { u.refuseRanges.Store(true) })
	u.awaitLog("will be resumed", 1)
	u.reboot()
	u.refuseRanges.Store(false)
	u.awaitHooks("install", "reboot")
	if twice := u.imageSent.Load() - size; twice > 1 {
		t.Errorf("%d bytes were fetched twice", twice)
	}
}

func TestAgentStoppedWhileInstallerRuns(t *testing.T) {
	// interrupt stops and kills the agent while the installer waits, and returns
	// what lets the installer go on.
	interrupt := func(t *testing.T, installer string) (*upgradeBench, func()) {
		gate := filepath.Join(t.TempDir(), "gate")
		must(t, syscall.Mkfifo(gate, 0o600))
		// Closing it frees the installer even if the test fails.
		holder, err := os.OpenFile(gate, os.O_RDWR, 0)
		must(t, err)
		t.Cleanup(func() { _ = holder.Close() })
		u := orderUpgrade(t, 1e6, 0, fmt.Sprintf("exec <%q\necho waiting >>hooks\ncat\n%s", gate, installer))
		u.awaitHooks("install", "waiting")
		u.stop()
		u.start()
		eventually(t, "the installer in the status", func() bool {
			status, _ := u.cli("status")
			return strings.Contains(status, "installing")
		})
		u.kill()
		return u, func() { must(t, holder.Close()) }
	}
	t.Run("and succeeds", func(t *testing.T) {
		u, proceed := interrupt(t, "")
		u.start()
		proceed()
		u.awaitHooks("install", "waiting", "reboot")
		u.bootNewImage()
		u.expectOutcome("2.0", 0, "")
	})
	t.Run("and fails", func(t *testing.T) {
		u, proceed := interrupt(t, "echo 'slot B is worn out' >&2; echo ended >>hooks; exit 3")
		proceed()
		u.awaitHooks("install", "waiting", "ended")
		u.start()
		u.expectOutcome("1.0", soap.DownloadFailure, "exit status 3: slot B is worn out")
		u.awaitHooks("install", "waiting", "ended")
	})
}

func TestCutImageArrivesInConstantMemory(t *testing.T) {
	const cuts = 3
	peakKB := func(size int64) (peak int) {
		u := orderUpgrade(t, size, cuts, "")
		eventually(t, "the last request", func() bool { return u.cutsLeft.Load() < 0 })
		u.awaitHooks("install", "reboot")
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", u.process.Process.Pid))
		must(t, err)
		_, line, _ := strings.Cut(string(status), "VmHWM:")
		_, err = fmt.Sscan(line, &peak)
		must(t, err)
		u.stop()
		twice := u.imageSent.Load() - size
		t.Logf("%d MB image: peak RSS %d kB, %d bytes fetched twice", size/1e6, peak, twice)
		if twice > cuts {
			t.Errorf("%d bytes were fetched twice", twice)
		}
		return peak
	}
	large := int64(50e6)
	if os.Getenv("STBAGENT_TEST_LARGE") == "1" {
		large = 500e6
	}
	if growth := peakKB(large) - peakKB(5e6); growth*1024 >= 2e6 {
		t.Errorf("the large image took %d kB more memory", growth)
	}
}
