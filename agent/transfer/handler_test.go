package transfer_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/platform"
)

const (
	channelsType    = "X 00AB12 Channels"
	channelsComment = "file_type=X 00AB12 Channels, for_product_class=Box"
)

func takeChannels(r *rig) {
	r.config.Downloads = []transfer.DownloadConfig{{FileType: channelsType, Command: platform.Command{"channels", "load"}}}
	r.signAs(channelsComment)
}

func (r *rig) signAs(comment string) {
	r.files.set(func(f *fileServer) { f.signature = sign(r.key, f.image, comment) })
}

func (r *rig) pushChannels(delay uint32) {
	r.Helper()
	r.must(&soap.Download{CommandKey: "list", FileType: channelsType, URL: imageURL, TargetFileName: "tv.xml", DelaySeconds: delay})
}

func TestOtherFileGoesToItsHook(t *testing.T) {
	succeeds := func(r *rig) {
		r.pushChannels(0)
		r.pass(time.Minute)
		r.expectInstalled()
		hook := r.installer.last().hook
		expect(r, "command", fmt.Sprint(hook.Command[:2], len(hook.Command), hook.Timeout, hook.Environment), "[channels load] 3 10m0s [TARGET_FILE_NAME=tv.xml]")
		expect(r, "a reboot may go ahead", r.canBar(), false)
		r.installer.end(nil)
		expect(r, "event", string(r.expectReport(0, "").Event.Code), "M Download")
		expect(r, "reboots", r.reboots.Load(), 0)
		expect(r, "a reboot may go ahead", r.canBar() && r.ended.Load() > 0, true)
	}
	run(t, "signed", succeeds, takeChannels)
	run(t, "without a firmware installer", succeeds, takeChannels, func(r *rig) { r.deps.Hooks.InstallFirmware = nil })
	run(t, "whatever the firmware's security version", succeeds, takeChannels, func(r *rig) { r.config.Firmware.SecurityVersion = 3 })
	run(t, "resumed", func(r *rig) {
		r.files.cut(150_000)
		succeeds(r)
		expect(r, "bytes sent", r.files.snapshot().sent, 200_001)
	}, takeChannels)
	run(t, "verify none", succeeds, takeChannels, func(r *rig) {
		r.config.Downloads[0].Verify, r.config.Firmware.PublicKey = transfer.VerifyNone, ""
		r.files.set(func(f *fileServer) { f.signature = nil })
	})
}

func TestSignatureServesOneFileType(t *testing.T) {
	for comment, want := range map[string]string{
		"product_class=Box":                                 "product_class= is for firmware alone",
		channelsComment + ", product_class=Box":             "product_class= is for firmware alone",
		"file_type=2 Web Content, for_product_class=Box":    `for the file type "2 Web Content"`,
		channelsComment + ", file_type=2 Web Content":       "for the file type",
		"for_product_class=Box":                             "must have",
		"file_type=X 00AB12 Channels, for_product_class=Bo": "must have",
	} {
		run(t, comment, func(r *rig) {
			r.signAs(comment)
			r.pushChannels(0)
			r.expectRefusal(soap.FileAuthenticationFailure, want)
		}, takeChannels)
	}
	for _, comment := range []string{channelsComment, channelsComment + ", product_class=Box"} {
		run(t, "as firmware: "+comment, func(r *rig) {
			r.signAs(comment)
			r.download("k", 0)
			r.expectRefusal(soap.FileAuthenticationFailure, "for the file type")
		}, takeChannels)
	}
	run(t, "unsigned although firmware may be", func(r *rig) {
		r.files.set(func(f *fileServer) { f.signature = nil })
		r.pushChannels(0)
		r.expectRefusal(soap.FileAuthenticationFailure, "no signature is appended to the file")
	}, takeChannels, func(r *rig) { r.config.Firmware.Verify = transfer.VerifyInstaller })
	run(t, "no key", func(r *rig) {
		fault := r.call(&soap.Download{FileType: channelsType, URL: imageURL}).(*soap.Fault)
		expect(r, "fault", fault.Code, soap.RequestDenied)
	}, takeChannels, func(r *rig) { r.config.Firmware.PublicKey = "" })
}

func TestHookThatDoesNotSucceed(t *testing.T) {
	for want, happen := range map[string]func(*rig){
		"the hook failed: exit status 3: bad list": func(r *rig) { r.installer.end(errors.New("exit status 3: bad list")) },
		"did not end within 10m0s":                 func(r *rig) { r.pass(11 * time.Minute) },
		"the hook was interrupted": func(r *rig) {
			r.service.Close()
			r.installer.end(platform.ErrInstallerInterrupted)
			r.reboot(oldVersion, time.Minute)
		},
	} {
		run(t, want, func(r *rig) {
			r.pushChannels(0)
			happen(r)
			r.expectReport(soap.DownloadFailure, want)
			r.expectInstalled()
			expect(r, "a reboot may go ahead", r.canBar(), true)
		}, takeChannels)
	}
}

func TestHookOutlastsARestart(t *testing.T) {
	run(t, "", func(r *rig) {
		r.pushChannels(0)
		r.restart()
		r.expectStages(transfer.Applying)
		expect(r, "cancellation", r.call(&soap.CancelTransfer{CommandKey: "list"}).(*soap.Fault).Code, soap.CancelNotPermitted)
		r.installer.end(nil)
		r.expectReport(0, "")
		r.expectInstalled()
	}, takeChannels)
}

func TestHookAndInstallerTakeTurns(t *testing.T) {
	run(t, "", func(r *rig) {
		r.pushChannels(0)
		r.signAs("product_class=Box")
		r.download("k", 0)
		r.expectStages(transfer.Applying, transfer.Transferring)
		r.installer.end(nil)
		r.expectStages(transfer.Done, transfer.Installing)
		r.signAs(channelsComment)
		r.pushChannels(0)
		r.installer.end(nil)
		r.expectStages(transfer.Done, transfer.Rebooting, transfer.Transferring)
	}, takeChannels)
}

func TestOtherFileIsStoredAsFailedForEarlierReleases(t *testing.T) {
	run(t, "", func(r *rig) {
		r.pushChannels(60)
		var stored struct {
			Transfers struct {
				Jobs map[string]struct {
					Stage string
					Fault struct{ Code int }
				}
			}
		}
		expect(r, "error", json.Unmarshal(r.flash.read(), &stored), nil)
		expect(r, "jobs", len(stored.Transfers.Jobs), 1)
		for _, job := range stored.Transfers.Jobs {
			expect(r, "job", fmt.Sprint(job), "{done {9010}}")
		}
		r.reboot(oldVersion, time.Minute)
		r.expectStages(transfer.Applying)
	}, takeChannels)
}

func TestDownloadsAreChecked(t *testing.T) {
	for want, types := range map[string][]string{
		"install_firmware": {firmwareType},
		"listed twice":     {channelsType, channelsType},
		"no comma":         {"X 00AB12 A,B"},
		"either end":       {channelsType + " "},
		"at most 64":       {strings.Repeat("x", 65)},
		"<nil>":            {channelsType, "2 Web Content"},
	} {
		config := transfer.DefaultConfig()
		config.Firmware.Verify, config.Firmware.PublicKey = transfer.VerifyInstaller, "used by the downloads"
		for _, fileType := range types {
			config.Downloads = append(config.Downloads, transfer.DownloadConfig{FileType: fileType})
		}
		if got := fmt.Sprint(cmp.Or(config.Downloads[0].Validate(), config.Validate())); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
