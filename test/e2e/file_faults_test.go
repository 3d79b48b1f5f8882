//go:build amd64 || arm64

package e2e

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stbagent/stbagent/agent/control"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/intercept"
)

var (
	faultSeed  = flag.Uint64("fault-seed", 1, "picks the operations and faults of TestEveryFileOperationFails, and those that last until the next boot")
	everyFault = flag.Bool("every-fault", false, "gives every operation all four faults in turn, and not a sample of them one fault each")
)

// powerCut stands among the errors for a kill just before the operation.
const powerCut = syscall.Errno(0)

// TestEveryFileOperationFails repeats each job, and makes its first operation in
// state_dir fail, then a later one, and so on until there is none left to fail.
func TestEveryFileOperationFails(t *testing.T) {
	t.Parallel()
	published := t.TempDir()
	key := publishImage(t, filepath.Join(published, "box.img"), 100_000)
	files := httptest.NewServer(http.FileServer(http.Dir(published)))
	t.Cleanup(files.Close)

	for name, job := range map[string]func(*faultTrial){
		"provisioning": (*faultTrial).provisioning,
		"upgrade":      func(f *faultTrial) { f.upgrade(files.URL + "/box.img") },
		"reset":        (*faultTrial).reset,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(*faultSeed, 0))
			operations := 0
			for skip := 0; ; skip += drawStep(random) {
				struck := false
				for _, fault := range drawFaults(random, skip) {
					t.Run(fmt.Sprint(skip+1), func(t *testing.T) { job(newFaultTrial(t, fault, key, published)) })
					struck = struck || fault.failedCall() != ""
				}
				if !struck {
					break
				}
				operations++
			}
			t.Logf("%d operations were failed", operations)
			if operations < 20 {
				t.Error("the agent's operations are not being intercepted")
			}
		})
	}
}

// drawStep returns how far on the next operation to fail is. The short form takes one in four.
func drawStep(random *rand.Rand) int {
	if *everyFault {
		return 1
	}
	return 1 + random.IntN(7)
}

// drawFaults returns the faults for the operation that follows skip others.
func drawFaults(random *rand.Rand, skip int) (faults []*fileFault) {
	for _, errno := range []syscall.Errno{syscall.EIO, syscall.ENOSPC, syscall.EROFS, powerCut} {
		faults = append(faults, &fileFault{errno: errno, skip: skip, lasting: random.IntN(2) == 0})
	}
	if *everyFault {
		return faults
	}
	return []*fileFault{faults[random.IntN(len(faults))]}
}

// fileFault fails one operation. If it is lasting, so do all writes after it, until it is mended.
type fileFault struct {
	errno   syscall.Errno
	lasting bool

	mu     sync.Mutex
	skip   int
	armed  bool
	failed string
}

func (f *fileFault) setArmed(armed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.armed = armed
}

func (f *fileFault) failedCall() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.failed
}

func (f *fileFault) strikes(call intercept.Call) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case !f.armed:
		return false
	case f.failed != "":
		needsNoRoom := f.errno == syscall.ENOSPC && call.Name == "unlink"
		return f.lasting && f.errno != powerCut && call.Writes && !needsNoRoom
	case f.skip > 0:
		f.skip--
		return false
	}
	f.failed = call.Name + " " + filepath.Base(call.Path)
	return true
}

// patientACS gives its orders until each is answered, whatever becomes of the sessions.
type patientACS struct {
	mu      sync.Mutex
	orders  []soap.Message
	answers map[string]soap.Message // by the order's method
	informs []receivedInform
	reports []*soap.TransferComplete
	// sent counts each method's orders. One whose answer is lost may still be carried out.
	sent map[string]int
}

type receivedInform struct {
	*soap.Inform
	path string
}

func (a *patientACS) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	envelope, _ := soap.Decode(body, soap.ACSLimits()) // The empty POST leaves Body nil.
	switch message := envelope.Body.(type) {
	case nil:
	case *soap.Inform:
		a.informs = append(a.informs, receivedInform{message, r.URL.Path})
		send(&soap.InformResponse{})(w, r)
		return
	case *soap.TransferComplete:
		a.reports = append(a.reports, message)
		send(&soap.TransferCompleteResponse{})(w, r)
		return
	default:
		a.answers[a.orders[0].Method()] = message
		a.orders = a.orders[1:]
	}
	if len(a.orders) == 0 {
		w.WriteHeader(http.StatusNoContent)
	} else {
		a.sent[a.orders[0].Method()]++
		send(a.orders[0])(w, r)
	}
}

func (a *patientACS) order(orders ...soap.Message) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.orders = append(a.orders, orders...)
}

// acsRecord is what the ACS has seen so far.
type acsRecord struct {
	ordersLeft int
	informs    []receivedInform
	reports    []*soap.TransferComplete
}

func (a *patientACS) record() acsRecord {
	a.mu.Lock()
	defer a.mu.Unlock()
	return acsRecord{len(a.orders), slices.Clone(a.informs), slices.Clone(a.reports)}
}

func (a *patientACS) answerTo(method string) soap.Message {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.answers[method]
}

func (a *patientACS) timesSent(method string) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.sent[method]
}

func (a *patientACS) acknowledged(method string) bool {
	answer := a.answerTo(method)
	return answer != nil && faultIn(answer) == 0
}

// faultTrial is one box with one fault. Its hooks note their runs in the file
// "hooks", and the trial plays the boot loader.
type faultTrial struct {
	*box
	t     *testing.T
	acs   *patientACS
	url   string
	fault *fileFault

	gone     <-chan struct{}
	powerOff atomic.Bool
}

const (
	factoryPath = "/factory"
	homePath    = "/home"
)

func newFaultTrial(t *testing.T, fault *fileFault, key, published string) *faultTrial {
	f := &faultTrial{t: t, acs: &patientACS{answers: map[string]soap.Message{}, sent: map[string]int{}}, fault: fault}
	f.url = serveOnLoopback(t, f.acs)
	f.box = newBox(t, f.url+factoryPath, panelVendor, "run_dir: $DIR/run",
		fmt.Sprintf("firmware: {public_key: %q, reboot_timeout: 1s}", key),
		"hooks: {install_firmware: [$DIR/install], confirm_firmware: [$DIR/confirm], reboot: [$DIR/reboot], factory_reset: [$DIR/reset]}")
	writeFile(t, f.path("apply"), applyScript)
	hooks := map[string]string{
		"install": fmt.Sprintf("cmp \"$1\" %q\necho 2.0 >next-version", filepath.Join(published, "box.img")),
		"confirm": "grep -qx version=2.0\n: >confirmed",
		"reboot":  ": >rebooting",
		"reset":   "",
	}
	if fault.lasting {
		hooks["reset"] = "rm -f state/state.json*" // As a recovery system would.
	}
	for name, body := range hooks {
		writeFile(t, f.path(name), fmt.Sprintf("#!/bin/sh -e\ncd %q\necho %s >>hooks\n%s\n", f.dir, name, body))
	}
	t.Cleanup(func() {
		f.switchOff()
		if t.Failed() {
			t.Logf("the fault was errno %d at %q; lasting: %v", fault.errno, fault.failedCall(), fault.lasting)
		}
	})
	return f
}

func (f *faultTrial) decide(call intercept.Call) syscall.Errno {
	if !strings.HasPrefix(call.Path, f.path("state")) {
		return 0
	}
	// The agent and its installer's supervisor are on trial, but not the hooks.
	if program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", call.Thread)); program != f.command[0] || !f.fault.strikes(call) {
		return 0
	}
	if f.fault.errno != powerCut {
		return f.fault.errno
	}
	_ = syscall.Kill(call.Thread, syscall.SIGKILL) // It may be dead already.
	f.powerOff.Store(true)
	return syscall.EINTR
}

func (f *faultTrial) switchOff() {
	if f.process != nil {
		f.kill()
		<-f.gone
	}
}

// boot ends a fault that has struck, and starts the image that was installed last.
func (f *faultTrial) boot() {
	f.switchOff()
	if f.fault.failedCall() != "" {
		f.fault.setArmed(false)
	}
	f.powerOff.Store(false)
	_ = os.Remove(f.path("rebooting"))                       // Mostly there is none.
	_ = os.Rename(f.path("next-version"), f.path("version")) // Likewise.
	f.newBootID()
	f.gone = f.startIntercepted(f.decide)
}

func (f *faultTrial) exists(name string) bool {
	_, err := os.Stat(f.path(name))
	return err == nil
}

func (f *faultTrial) runsOf(hook string) int {
	ran, _ := os.ReadFile(f.path("hooks")) // It is absent until the first one.
	return strings.Count(string(ran), hook)
}

func (f *faultTrial) ask(question func(context.Context, *control.Client) error) error {
	client, err := control.Dial(f.t.Context(), control.SocketPath(f.path("run")))
	if err != nil {
		return err
	}
	defer client.Close()
	return question(f.t.Context(), client)
}

// settle reboots the box as needed until it has nothing left to do, and isDone agrees.
func (f *faultTrial) settle(what string, isDone func() bool) {
	f.t.Helper()
	eventually(f.t, what, func() bool {
		if f.powerOff.Load() || f.exists("rebooting") {
			f.boot()
		}
		if f.acs.record().ordersLeft > 0 || !isDone() {
			return false
		}
		var status control.Status
		err := f.ask(func(ctx context.Context, client *control.Client) (err error) {
			status, err = client.Status(ctx)
			return err
		})
		return err == nil && status.Connected && !status.InSession && len(status.PendingEvents) == 0 && len(status.Transfers) == 0
	})
}

// order has the running box fetch one request while the fault lies in wait.
func (f *faultTrial) order(request soap.Message) {
	f.acs.order(request)
	f.fault.setArmed(true)
	// The fault may strike before the answer, and the next boot fetches the request.
	_ = f.ask(func(ctx context.Context, client *control.Client) error { return client.Do(ctx, "inform") })
}

func (f *faultTrial) lastPath() string {
	informs := f.acs.record().informs
	if len(informs) == 0 {
		return ""
	}
	return informs[len(informs)-1].path
}

func (f *faultTrial) orderSettings() {
	f.acs.order(
		&soap.AddObject{ObjectName: slots},
		&soap.SetParameterAttributes{ParameterList: []soap.AttributeChange{{Name: panel + "Label", NotificationChange: true, Notification: 1}}},
		setValues(server+"URL", f.url+homePath, provisioningCode, "mine", panel+"Level", "7"),
	)
}

func (f *faultTrial) provisionWithoutFault() {
	f.orderSettings()
	f.boot()
	f.settle("the provisioning", func() bool { return f.lastPath() == homePath })
}

// expectAfterPowerCut mends the flash, boots, and checks what the box holds and where it calls.
func (f *faultTrial) expectAfterPowerCut(provisioned bool) {
	f.t.Helper()
	f.switchOff()
	f.fault.setArmed(false)
	f.acs.order(getValues(provisioningCode, panel, slots), &soap.GetParameterAttributes{ParameterNames: []string{panel + "Label"}})
	f.boot()
	f.settle("the last boot", func() bool { return true })

	values := valuesIn(f.acs.answerTo("GetParameterValues"))
	want := []string{factoryPath, "", ""}
	if provisioned {
		want = []string{homePath, "mine", "7"}
	}
	expectEqual(f.t, "ACS and settings", []string{f.lastPath(), values[provisioningCode], values[panel+"Level"]}, want)
}

func (f *faultTrial) provisioning() {
	f.orderSettings()
	f.fault.setArmed(true)
	f.boot()
	f.settle("the provisioning", func() bool { return !f.acs.acknowledged("SetParameterValues") || f.lastPath() == homePath })
	provisioned := f.acs.acknowledged("SetParameterValues")
	// If the folder's sync fails and no write works after it, a refused set may be on the flash all the same.
	if !provisioned && f.fault.lasting && strings.Contains(f.log.String(), "the folder could not be synced") {
		provisioned = f.stored("model", "values", provisioningCode) != nil
	}
	f.expectAfterPowerCut(provisioned)

	if level, _ := os.ReadFile(f.path("apply.done")); provisioned && string(level) != "7" {
		f.t.Errorf("the level that was applied is %q", level)
	}
	if added, ok := f.acs.answerTo("AddObject").(*soap.AddObjectResponse); ok {
		if _, found := valuesIn(f.acs.answerTo("GetParameterValues"))[fmt.Sprint(slots, added.InstanceNumber, ".Text")]; !found {
			f.t.Error("the row is gone")
		}
	}
	attributes := f.acs.answerTo("GetParameterAttributes").(*soap.GetParameterAttributesResponse)
	if f.acs.acknowledged("SetParameterAttributes") && attributes.ParameterList[0].Notification != 1 {
		f.t.Error("the notification is gone")
	}
	isBootstrap := func(inform receivedInform) bool {
		return inform.path == f.lastPath() && slices.Contains(inform.Event, soap.Event{Code: "0 BOOTSTRAP"})
	}
	if !slices.ContainsFunc(f.acs.record().informs, isBootstrap) {
		f.t.Error("the ACS got no BOOTSTRAP")
	}
}

func (f *faultTrial) upgrade(imageURL string) {
	f.provisionWithoutFault()
	f.order(&soap.Download{CommandKey: "v2", FileType: "1 Firmware Upgrade Image", URL: imageURL})
	f.settle("the report", func() bool { return !f.acs.acknowledged("Download") || len(f.acs.record().reports) > 0 })
	f.expectAfterPowerCut(true)

	version, err := os.ReadFile(f.path("version"))
	must(f.t, err)
	upgraded := string(version) == "2.0\n"
	// An installer that cannot leave its verdict is reported as interrupted, whatever it achieved.
	verdictLost := f.fault.lasting && strings.Contains(f.log.String(), "the installer was interrupted")
	if reports := f.acs.record().reports; len(reports) > 0 && !verdictLost && upgraded != (reports[len(reports)-1].FaultCode == 0) {
		f.t.Errorf("version %s runs, but the last report is %+v", version, reports[len(reports)-1])
	}
	if upgraded != f.exists("confirmed") || f.runsOf("install") > f.acs.timesSent("Download") || f.fault.failedCall() == "" && !upgraded {
		f.t.Errorf("version %s runs after %d installers; confirmed: %v", version, f.runsOf("install"), f.exists("confirmed"))
	}
}

func (f *faultTrial) reset() {
	f.provisionWithoutFault()
	f.order(&soap.FactoryReset{})
	f.settle("the reset", func() bool {
		return f.lastPath() == factoryPath || f.fault.lasting && strings.Contains(f.log.String(), "until the flash takes the reset")
	})
	f.expectAfterPowerCut(false)

	// Only a kill between noting the hook's start and starting it can leave it out.
	if runs := f.runsOf("reset"); !f.acs.acknowledged("FactoryReset") || runs > f.acs.timesSent("FactoryReset") || runs == 0 && f.fault.errno != powerCut {
		f.t.Errorf("the reset was answered with %+v, and its hook ran %d times", f.acs.answerTo("FactoryReset"), runs)
	}
	copies, err := filepath.Glob(f.path("state/state.json*"))
	must(f.t, err)
	for _, path := range copies {
		if content, _ := os.ReadFile(path); strings.Contains(string(content), homePath) {
			f.t.Errorf("%s still holds the operator's settings", filepath.Base(path))
		}
	}
}
