package agent_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/usp"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/usp/wire"
	"github.com/stbagent/stbagent/lab/usptest"
	"github.com/stbagent/stbagent/platform"
)

const (
	imagesAt     = "Device.DeviceInfo.FirmwareImage."
	imageContent = "the image"
	imageURL     = "URL=http://192.0.2.3/image"
)

// uspUpgradeRig is a box with a controller that follows its commands, and a file server.
// The installer succeeds at once, and is noted among the hooks.
type uspUpgradeRig struct {
	*rig
	c        *usptest.Controller
	usp      usp.Config
	download *soap.Download
	uploaded sync.Map
}

func withUSPUpgrades(t *testing.T, test func(*testing.T, *uspUpgradeRig)) {
	virtual(t, func(t *testing.T, r *rig) {
		u := &uspUpgradeRig{rig: r}
		u.download = r.serveImage(u.serve)
		r.installer = u
		r.config.Hooks.ConfirmFirmware = platform.Command{"confirm"}
		r.box.SetSoftwareVersion("1.0")
		u.c = r.addController(&u.usp, usptest.ID, "")
		test(t, u)
	})
}

func (u *uspUpgradeRig) serve(w http.ResponseWriter, request *http.Request) {
	uploaded, isUploaded := u.uploaded.Load(request.URL.Path)
	switch _, password, _ := request.BasicAuth(); {
	case request.URL.Path == "/private" && password != "sesame":
		w.Header().Set("WWW-Authenticate", `Basic realm="files"`)
		w.WriteHeader(http.StatusUnauthorized)
	case request.URL.Path == "/stalled":
		_, _ = io.Copy(io.Discard, request.Body) // Only then does the server notice that the box has gone.
		<-request.Context().Done()
	case request.Method == http.MethodPut:
		content, _ := io.ReadAll(request.Body)
		u.uploaded.Store(request.URL.Path, string(content))
	case isUploaded:
		_, _ = io.WriteString(w, uploaded.(string))
	default:
		_, _ = io.WriteString(w, imageContent)
	}
}

func (u *uspUpgradeRig) Start(command platform.Command, _ string) error {
	u.locked(func() { u.hooks = append(u.hooks, command[0]) })
	if content, err := os.ReadFile(command[1]); string(content) != imageContent {
		u.t.Errorf("the installer got %q, %v", content, err)
	}
	return nil
}

func (*uspUpgradeRig) Wait(context.Context, string) error { return nil }

func (u *uspUpgradeRig) begin() {
	u.t.Helper()
	if u.config.ACS.URL == "" {
		u.start()
	} else {
		u.register()
	}
	followCommands(u.t, u.c)
}

// upgrade has the controller order an image, and waits for the reboot's hook.
func (u *uspUpgradeRig) upgrade() {
	u.t.Helper()
	u.c.Operate(u.t, imagesAt+"2.Download()", "v2", imageURL, "AutoActivate=true")
	u.expectHooks("install", "reboot")
}

func (u *uspUpgradeRig) boot(version string) {
	u.box.SetSoftwareVersion(version)
	u.powerCut()
	synctest.Wait() // The controller must see that its old connection has ended.
}

func (u *uspUpgradeRig) expectImages(first, second string) {
	u.t.Helper()
	expectUSPValue(u.t, u.c, imagesAt+"1.Status", first)
	expectUSPValue(u.t, u.c, imagesAt+"2.Status", second)
}

func TestUSPUpgradeIsReportedToItsControllerAlone(t *testing.T) {
	withUSPUpgrades(t, func(t *testing.T, u *uspUpgradeRig) {
		u.begin()
		u.expectImages("Active", "NoImage")
		u.c.Operate(t, imagesAt+"2.Download()", "v2", "URL=http://192.0.2.3/private?token=secret", "AutoActivate=true", "Username=box", "Password=sesame",
			"CheckSumAlgorithm=SHA-256", fmt.Sprintf("CheckSum=%x", sha256.Sum256([]byte(imageContent))))
		u.expectHooks("install", "reboot")
		u.boot("2.0")
		u.next("1 BOOT", "4 VALUE CHANGE")
		expectUSPEvent(t, u.c, "Boot!", "Cause=RemoteReboot", "CommandKey=v2", "FirmwareUpdated=true")
		expectUSPEvent(t, u.c, "TransferComplete!", "Command="+imagesAt+"2.Download()", "CommandKey=v2", "Requestor="+usptest.ID,
			"TransferType=Download", "Affected="+imagesAt+"2.", "TransferURL=http://192.0.2.3/private?[hidden]", "FaultCode=0")
		expectEnd(t, u.c, "v2", 0)
		u.expectHooks("install", "reboot", "confirm")
		u.expectImages("NoImage", "Active")
		expectUSPValue(t, u.c, info+"ActiveFirmwareImage", imagesAt+"2")
		expectUSPValue(t, u.c, imagesAt+"2.Version", "2.0")
		u.quiet(time.Hour)
	})
}

func TestUSPUpgradeThatRollsBack(t *testing.T) {
	withUSPUpgrades(t, func(t *testing.T, u *uspUpgradeRig) {
		u.removeACS()
		u.begin()
		u.upgrade()
		u.c.SetDown(true)
		u.boot("2.0")
		time.Sleep(time.Hour)
		u.expectHooks("install", "reboot") // No manager was reached, so the bootloader goes back.

		u.c.SetDown(false)
		u.locked(func() { u.hookErr = errors.New("back in the old slot") })
		u.boot("1.0")
		if ended := expectEnd(t, u.c, "v2", wire.CommandFailure); !strings.Contains(ended.Failure.Message, "old slot") {
			t.Errorf("%+v", ended.Failure)
		}
		u.expectImages("Active", "ActivationFailed")
	})
}

func TestUSPImageOfAHungInstallerHasFailedToInstall(t *testing.T) {
	withUSPUpgrades(t, func(t *testing.T, u *uspUpgradeRig) {
		cut := make(cutInstaller)
		u.installer = cut
		u.begin()
		u.c.Operate(t, imagesAt+"2.Download()", "v2", imageURL, "AutoActivate=true")
		time.Sleep(u.config.Transfers.Firmware.InstallTimeout + time.Minute)
		expectEnd(t, u.c, "v2", wire.CommandFailure)
		u.expectImages("Active", "InstallationFailed")

		close(cut)
		u.boot("1.0")
		time.Sleep(time.Hour)
		u.expectImages("Active", "InstallationFailed")
	})
}

func TestOnlyAControllerThatCouldReplaceAnImageConfirmsIt(t *testing.T) {
	withUSPUpgrades(t, func(t *testing.T, u *uspUpgradeRig) {
		reader := u.addController(&u.usp, "self::reader", "read-only")
		u.removeACS()
		u.begin()
		u.upgrade()
		u.c.IgnoreNotifications(true)
		u.boot("2.0")
		reader.Get(t, info+"SoftwareVersion")
		time.Sleep(time.Hour)
		u.expectHooks("install", "reboot")

		u.c.IgnoreNotifications(false) // It still sends no request of its own.
		expectEnd(t, u.c, "v2", 0)
		u.expectHooks("install", "reboot", "confirm")
	})
}

func TestAControllerConfirmsAndReplacesTheImageOfAnACSThatIsGone(t *testing.T) {
	withUSPUpgrades(t, func(t *testing.T, u *uspUpgradeRig) {
		u.begin()
		u.call(u.download)
		u.expectHooks("install", "reboot")
		u.config.ACS.URL = "http://192.0.2.99/"
		u.boot("2.0")
		expectUSPEvent(t, u.c, "Boot!", "Cause=RemoteReboot", "CommandKey=")
		u.expectImages("NoImage", "Active")
		u.expectHooks("install", "reboot", "confirm")
		u.c.Operate(t, imagesAt+"1.Download()", "back", imageURL, "AutoActivate=true")
		time.Sleep(time.Minute)
		u.expectHooks("install", "reboot", "confirm", "install", "reboot")
	})
}

func TestUSPRebootWaitsForTheConfirmation(t *testing.T) {
	withUSPUpgrades(t, func(t *testing.T, u *uspUpgradeRig) {
		u.removeACS()
		u.begin()
		u.upgrade()
		slow := make(chan struct{})
		u.onHook = func() { <-slow }
		u.boot("2.0")
		u.c.Operate(t, "Device.Reboot()", "")
		u.expectHooks("install", "reboot", "confirm")
		close(slow)
		u.expectHooks("install", "reboot", "confirm", "reboot")
	})
}

func TestUSPImageIsKeptUntilItIsActivated(t *testing.T) {
	withUSPUpgrades(t, func(t *testing.T, u *uspUpgradeRig) {
		const activate = imagesAt + "2.Activate()"
		u.removeACS()
		u.begin()
		expectCommandRefused(t, u.c, wire.CommandFailure, activate)
		u.c.Operate(t, imagesAt+"2.Download()", "fetch", imageURL, "AutoActivate=false")
		expectEnd(t, u.c, "fetch", 0)
		u.boot("1.0")
		u.expectImages("Active", "Available")
		expectUSPValue(t, u.c, info+"BootFirmwareImage", imagesAt+"1")

		window := []string{"TimeWindow.1.Start=3600", "TimeWindow.1.End=7200", "TimeWindow.1.Mode=WhenIdle"}
		expectCommandRefused(t, u.c, wire.CommandFailure, imagesAt+"1.Activate()")
		expectCommandRefused(t, u.c, wire.InvalidCommandArguments, activate, window[:2]...)
		row := u.c.Operate(t, activate, "first", window...).RequestPath
		expectCommandRefused(t, u.c, wire.ResourcesExceeded, activate)
		u.c.Operate(t, row+"Cancel()", "")
		expectEnd(t, u.c, "first", wire.CommandCanceled)

		u.c.Operate(t, activate, "tonight", window...)
		time.Sleep(59 * time.Minute)
		u.expectHooks()
		time.Sleep(2 * time.Minute)
		u.expectHooks("install", "reboot")
		u.boot("2.0")
		expectEnd(t, u.c, "tonight", 0)
		if left, _ := os.ReadDir(u.config.DownloadDir); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	})
}

func TestUSPKeptImageIsNotInstalledOnceItsCheckIsVoid(t *testing.T) {
	for name, spoil := range map[string]func(*uspUpgradeRig){
		"changed on disk": func(u *uspUpgradeRig) {
			images, _ := filepath.Glob(filepath.Join(u.config.DownloadDir, "*.image"))
			u.must(os.WriteFile(images[0], []byte("another"), 0o600))
		},
		"other firmware runs": func(u *uspUpgradeRig) { u.boot("1.1") },
	} {
		t.Run(name, func(t *testing.T) {
			withUSPUpgrades(t, func(t *testing.T, u *uspUpgradeRig) {
				u.begin()
				u.c.Operate(t, imagesAt+"2.Download()", "fetch", imageURL, "AutoActivate=false")
				expectEnd(t, u.c, "fetch", 0)
				u.c.Operate(t, imagesAt+"2.Activate()", "later", "TimeWindow.1.Start=600", "TimeWindow.1.End=7200", "TimeWindow.1.Mode=AnyTime")
				spoil(u)
				expectEnd(t, u.c, "later", wire.CommandFailure)
				u.expectHooks()
				if left, _ := os.ReadDir(u.config.DownloadDir); len(left) > 0 {
					t.Errorf("left behind: %v", left)
				}
			})
		})
	}
}

func TestUSPDownloadChecksItsArguments(t *testing.T) {
	withUSPUpgrades(t, func(t *testing.T, u *uspUpgradeRig) {
		const download, automatic = imagesAt + "2.Download()", "AutoActivate=true"
		wrong := "CheckSum=" + strings.Repeat("ab", sha256.Size)
		u.begin()
		for _, arguments := range [][]string{
			{imageURL}, {"URL=ftp://192.0.2.3/image", automatic}, {imageURL, automatic, wrong}, {imageURL, automatic, wrong, "CheckSumAlgorithm=SHA-1"},
		} {
			expectCommandRefused(t, u.c, wire.InvalidCommandArguments, download, arguments...)
		}
		u.c.Operate(t, download, "wrong", imageURL, automatic, wrong, "CheckSumAlgorithm=SHA-256")
		expectUSPEvent(t, u.c, "TransferComplete!", "FaultCode=7022")
		expectEnd(t, u.c, "wrong", wire.CommandFailure)
		u.expectImages("Active", "ValidationFailed")
		u.c.Operate(t, download, "no login", "URL=http://192.0.2.3/private", automatic, "CheckSumAlgorithm=", "CheckSum=")
		expectEnd(t, u.c, "no login", wire.CommandFailure)
		u.expectImages("Active", "DownloadFailed")
		u.expectHooks()
	})
}

func TestUSPUpgradeSparesTheViewerAndOutlastsAPowerCut(t *testing.T) {
	withUSPUpgrades(t, func(t *testing.T, u *uspUpgradeRig) {
		u.removeACS()
		u.begin()
		u.SetBusy(true)
		u.c.Operate(t, imagesAt+"2.Download()", "v2", imageURL, "AutoActivate=true")
		time.Sleep(time.Hour)
		u.expectHooks()
		expectCommandRefused(t, u.c, wire.ResourcesExceeded, imagesAt+"2.Download()", imageURL, "AutoActivate=true")
		u.powerCut()
		time.Sleep(2 * time.Minute)
		u.expectHooks("install", "reboot")
	})
}

func TestUSPBackupAndRestore(t *testing.T) {
	withUSPUpgrades(t, func(t *testing.T, u *uspUpgradeRig) {
		const backup, file = info + "VendorConfigFile.[UseForBackupRestore==true].", "URL=http://192.0.2.3/backup"
		log := filepath.Join(t.TempDir(), "messages")
		u.must(os.WriteFile(log, []byte("a line"), 0o600))
		u.config.Transfers.Upload.LogFiles, u.config.Transfers.Upload.ConfigFiles = []string{log}, []string{log}
		u.begin()
		u.c.Operate(t, info+"VendorLogFile.1.Upload()", "log", "URL=http://192.0.2.3/log")
		expectUSPEvent(t, u.c, "TransferComplete!", "TransferType=Upload", "Affected="+info+"VendorLogFile.1.", "FaultCode=0")
		expectEnd(t, u.c, "log", 0)
		if got, _ := u.uploaded.Load("/log"); got != "a line" {
			t.Errorf("uploaded %q", got)
		}

		u.c.Set(t, info+"ProvisioningCode=saved")
		u.c.Operate(t, backup+"Backup()", "backup", file)
		expectEnd(t, u.c, "backup", 0)
		u.c.Set(t, info+"ProvisioningCode=changed")
		expectCommandRefused(t, u.c, wire.CommandFailure, info+"VendorConfigFile.1.Restore()", file)
		u.c.Operate(t, backup+"Restore()", "restore", file)
		expectEnd(t, u.c, "restore", 0)
		expectUSPValue(t, u.c, info+"ProvisioningCode", "saved")
		time.Sleep(time.Hour)
		for _, session := range u.acs.Sessions() {
			if strings.Contains(fmt.Sprint(session.Events()), "TRANSFER") {
				t.Errorf("the ACS was told %q", session.Events())
			}
		}
	})
}

func TestUSPCancelStopsADownload(t *testing.T) {
	withUSPUpgrades(t, func(t *testing.T, u *uspUpgradeRig) {
		u.begin()
		row := u.c.Operate(t, imagesAt+"2.Download()", "slow", "URL=http://192.0.2.3/stalled", "AutoActivate=true").RequestPath
		synctest.Wait()
		u.expectImages("Active", "Downloading")
		u.c.Operate(t, row+"Cancel()", "")
		expectEnd(t, u.c, "slow", wire.CommandCanceled)
		u.expectImages("Active", "NoImage")
		u.upgrade()
	})
}

func TestUSPImageThatFailsItsConfirmationShowsThatAfterTheRollback(t *testing.T) {
	withUSPUpgrades(t, func(t *testing.T, u *uspUpgradeRig) {
		u.begin()
		u.upgrade()
		u.locked(func() { u.hookErr = errors.New("no picture") })
		u.boot("2.0")
		expectEnd(t, u.c, "v2", wire.CommandFailure)
		u.expectImages("NoImage", "Active")
		u.boot("1.0")
		u.expectImages("Active", "ActivationFailed")
		expectUSPValue(t, u.c, imagesAt+"2.BootFailureLog", "the new image was not confirmed: no picture")
	})
}
