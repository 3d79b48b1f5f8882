package e2e

import (
	"crypto/sha512"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/usp/wire"
	"github.com/stbagent/stbagent/lab/usptest"
)

const spareImage = "Device.DeviceInfo.FirmwareImage.2."

// uspUpgradeBench is an upgradeBench with a controller that follows its commands.
type uspUpgradeBench struct {
	*upgradeBench
	c *usptest.Controller
}

func startUSPUpgradeBench(t *testing.T, withACS bool, prepare ...func(*upgradeBench)) *uspUpgradeBench {
	needFeatures(t, "usp")
	u := &uspUpgradeBench{newUpgradeBench(t, 1e6, 1, "", prepare...), usptest.Start(t, new(net.ListenConfig).Listen, "127.0.0.1:0")}
	acsURL := ""
	if withACS {
		acsURL = u.acsURL
	}
	u.configure(acsURL, append(u.sections, fmt.Sprintf("usp: {controllers: [{id: %q, websocket: %q}]}", usptest.ID, u.c.URL))...)
	u.start()
	if withACS {
		u.acs.Next(t)
	}
	u.c.Subscribe(t, "ended", "OperationComplete", "Device.", "Persistent=true", "NotifRetry=true")
	u.c.Subscribe(t, "events", "Event", "Device.Boot!,Device.LocalAgent.TransferComplete!", "Persistent=true")
	return u
}

func (u *uspUpgradeBench) order(more ...string) {
	u.c.Operate(u.t, spareImage+"Download()", "by USP", append(more, "URL="+u.imageURL, "AutoActivate=true")...)
}

// bootNewImageAndSpeak spares a test the time for which a box waits for a silent controller.
func (u *uspUpgradeBench) bootNewImageAndSpeak() {
	u.c.NextConnect(u.t) // that of the old image
	u.bootNewImage()
	greet(u.t, u.c)
}

// expectEnd takes the text of a failure, or "" for a success.
func (u *uspUpgradeBench) expectEnd(failure string) {
	u.t.Helper()
	ended := usptest.Next[*wire.OperationComplete](u.t, u.c)
	if ended.CommandKey != "by USP" || (ended.Failure == nil) != (failure == "") || ended.Failure != nil && !strings.Contains(ended.Failure.Message, failure) {
		u.t.Errorf("%+v ended with %+v, want %q", ended, ended.Failure, failure)
	}
}

func (u *uspUpgradeBench) expectArgument(event, name, want string) {
	u.t.Helper()
	raised := usptest.Next[*wire.Event](u.t, u.c)
	if got, _ := raised.Params.Lookup(name); raised.Name != event || got != want {
		u.t.Errorf("got %+v, want %s with %s=%s", raised, event, name, want)
	}
}

func (u *uspUpgradeBench) expectACSWasToldOfNoTransfer() {
	u.t.Helper()
	for _, session := range u.acs.Sessions() {
		if events := session.Events(); slices.Contains(events, "7 TRANSFER COMPLETE") || slices.Contains(events, "M Reboot") {
			u.t.Errorf("the ACS was told %q", events)
		}
	}
}

func TestSignedUpgradeOfABoxWithoutAnACS(t *testing.T) {
	t.Parallel()
	u := startUSPUpgradeBench(t, false, func(u *upgradeBench) { u.appended = true })
	signed, err := os.ReadFile(filepath.Join(u.published, "box.signed"))
	must(t, err)
	u.order("CheckSumAlgorithm=SHA-512", fmt.Sprintf("CheckSum=%x", sha512.Sum512(signed)))
	u.awaitHooks("install", "reboot")
	u.bootNewImageAndSpeak()
	u.expectArgument("Boot!", "CommandKey", "by USP")
	u.expectArgument("TransferComplete!", "FaultCode", "0")
	u.expectEnd("")
	u.awaitHooks("install", "reboot", "confirm")
	if got := u.c.Get(t, spareImage); got[spareImage+"Status"] != "Active" || got[spareImage+"Version"] != "2.0" {
		t.Errorf("the image is %v", got)
	}
}

func TestControllersImageWithABadSignature(t *testing.T) {
	t.Parallel()
	u := startUSPUpgradeBench(t, false, func(u *upgradeBench) { writeFile(t, filepath.Join(u.published, "box.img"), "another image") })
	u.order()
	u.expectArgument("TransferComplete!", "FaultCode", "7022")
	u.expectEnd("does not match its signature")
	if got := u.c.Get(t, spareImage)[spareImage+"Status"]; got != "ValidationFailed" {
		t.Errorf("the image is %s", got)
	}
	if _, err := os.Stat(u.path("hooks")); err == nil {
		t.Error("a hook has run")
	}
}

func TestUpgradeOrderedByBothSides(t *testing.T) {
	t.Parallel()
	// The file server keeps the first download from ending until both sides have spoken.
	stall := func(u *upgradeBench) { u.refuseRanges.Store(true) }
	orderByACS := func(u *uspUpgradeBench) {
		u.acs.Queue(&soap.Download{CommandKey: "v2", FileType: "1 Firmware Upgrade Image", URL: u.imageURL})
		u.mustCLI("inform")
		u.acs.Next(u.t)
	}
	t.Run("the ACS first", func(t *testing.T) {
		u := startUSPUpgradeBench(t, true, stall)
		orderByACS(u)
		response := usptest.Do[*wire.OperateResp](t, u.c, &wire.Operate{
			Command: spareImage + "Download()", SendResp: true, InputArgs: wire.Params{{Name: "URL", Value: u.imageURL}, {Name: "AutoActivate", Value: "true"}},
		})
		if failure := response.Results[0].Failure; failure == nil || failure.Code != wire.ResourcesExceeded {
			t.Errorf("the second order got %+v", failure)
		}
		u.refuseRanges.Store(false)
		u.awaitHooks("install", "reboot")
		u.bootNewImage()
		u.expectOutcome("2.0", 0, "")
		u.expectArgument("Boot!", "CommandKey", "")
	})
	t.Run("the controller first", func(t *testing.T) {
		u := startUSPUpgradeBench(t, true, stall)
		u.order()
		orderByACS(u)
		u.refuseRanges.Store(false)
		u.awaitHooks("install", "reboot")
		u.bootNewImage()
		u.acs.Next(t)
		u.awaitHooks("install", "reboot", "confirm", "install", "reboot")
		u.expectACSWasToldOfNoTransfer()
		u.reboot()
		u.expectOutcome("2.0", 0, "")
		u.expectEnd("")
	})
}

func TestReleasedAgentLeavesAControllersUpgradeToIt(t *testing.T) {
	t.Parallel()
	bootReleased := func(t *testing.T, u *uspUpgradeBench) {
		u.kill()
		u.command = []string{releasedProgram(t, "stbagent")}
		u.configure(u.acsURL, u.sections...)
		u.bootNewImage()
		u.acs.Next(t)
	}
	expectEmptyQueue := func(t *testing.T, u *uspUpgradeBench) {
		eventually(t, "an empty queue", func() bool {
			status, err := u.cli("status")
			return err == nil && !strings.Contains(status, "by USP")
		})
		u.mustCLI("inform")
		u.acs.Next(t)
		u.expectACSWasToldOfNoTransfer()
	}
	t.Run("as the new image that it confirms", func(t *testing.T) {
		u := startUSPUpgradeBench(t, true)
		u.order()
		u.awaitHooks("install", "reboot")
		bootReleased(t, u)
		expectEmptyQueue(t, u)
		u.awaitHooks("install", "reboot", "confirm")
	})
	t.Run("during the download that it does not take up", func(t *testing.T) {
		u := startUSPUpgradeBench(t, true, func(u *upgradeBench) { u.refuseRanges.Store(true) })
		u.order()
		u.awaitLog("will be resumed", 1)
		bootReleased(t, u)
		expectEmptyQueue(t, u)
	})
}

func TestDiagnosticAsACommand(t *testing.T) {
	t.Parallel()
	needFeatures(t, "diagnostics")
	u := startUSPUpgradeBench(t, false)
	files := httptest.NewServer(http.FileServer(http.Dir(u.published)))
	defer files.Close()
	u.c.Operate(t, "Device.IP.Diagnostics.DownloadDiagnostics()", "", "DownloadURL="+files.URL+"/box.img")
	ended := usptest.Next[*wire.OperationComplete](t, u.c)
	if status, _ := ended.OutputArgs.Lookup("Status"); status != "Complete" {
		t.Errorf("%+v", ended)
	}
}
