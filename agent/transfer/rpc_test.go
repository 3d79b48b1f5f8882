package transfer_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/reference"
)

func faultOf(reply soap.Message) soap.FaultCode {
	if fault, ok := reply.(*soap.Fault); ok {
		return fault.Code
	}
	return 0
}

func TestReplies(t *testing.T) {
	var envelopes [][]byte
	keep := func(reply soap.Message) soap.Message {
		envelopes = append(envelopes, soap.Encode(soap.Envelope{Version: soap.V12, ID: "1", Body: reply}))
		return reply
	}
	check := func(name string, request soap.Message, want soap.FaultCode, prepare ...func(*rig)) {
		run(t, request.Method()+" "+name, func(r *rig) {
			r.service.Hold()
			if want == soap.ResourcesExceeded {
				for range 16 {
					r.upload("other", logType, 0)
				}
			}
			before := len(r.service.List())
			reply := keep(r.call(request))
			expect(r, "fault", faultOf(reply), want)
			if r.restart(); want == 0 {
				before++
			}
			expect(r, "jobs after a restart", len(r.service.List()), before)
			switch reply := reply.(type) {
			case *soap.DownloadResponse:
				expect(r, "reply", *reply, soap.DownloadResponse{Status: 1})
			case *soap.UploadResponse:
				expect(r, "reply", *reply, soap.UploadResponse{Status: 1})
			}
		}, prepare...)
	}
	scheduled := func(fileType, url string, windows ...soap.TimeWindow) *soap.ScheduleDownload {
		return &soap.ScheduleDownload{FileType: fileType, URL: url, FileSize: 1000, TimeWindowList: windows}
	}
	for _, kind := range []struct {
		fileType string
		request  func(fileType, url string) soap.Message
	}{
		{firmwareType, func(f, u string) soap.Message { return &soap.Download{FileType: f, URL: u, FileSize: 1000} }},
		{firmwareType, func(f, u string) soap.Message { return scheduled(f, u, anyTime(0, 9, 0), whenIdle(9, 20)) }},
		{logType, func(f, u string) soap.Message { return &soap.Upload{FileType: f, URL: u} }},
	} {
		good := kind.request(kind.fileType, imageURL)
		check("accepted", good, 0)
		check("full flash", good, soap.InternalError, func(r *rig) { r.flash.full.Store(true) })
		check("full queue", good, soap.ResourcesExceeded)
		check("file type", kind.request("2 Web Content", imageURL), soap.InvalidArguments)
		check("userinfo", kind.request(kind.fileType, "http://user:pw@192.0.2.7/x"), soap.InvalidArguments)
		check("no URL", kind.request(kind.fileType, ""), soap.InvalidArguments)
		check("FTP", kind.request(kind.fileType, "ftp://192.0.2.7/x"), soap.UnsupportedProtocol)
		if kind.fileType == firmwareType {
			check("no key", good, soap.RequestDenied, func(r *rig) { r.config.Firmware.PublicKey = "" })
			check("no hook", good, soap.RequestDenied, func(r *rig) { r.deps.Hooks.InstallFirmware = nil })
			check("too large", good, soap.DownloadFailure, func(r *rig) { r.config.Firmware.MaxSize = 999 })
			check("unusable folder", good, soap.DownloadFailure, func(r *rig) { _ = os.WriteFile(r.deps.Dir, nil, 0o600) })
		}
	}
	for name, windows := range map[string][]soap.TimeWindow{
		"no window": nil, "three windows": {anyTime(0, 1, 0), anyTime(1, 2, 0), anyTime(2, 3, 0)},
		"overlap": {anyTime(0, 10, 0), anyTime(9, 20, 0)}, "empty window": {anyTime(5, 5, 0)}, "retries": {anyTime(0, 9, -2)},
		"mode": {{WindowEnd: 9, WindowMode: "4 Confirmation Needed"}},
	} {
		check(name, scheduled(firmwareType, imageURL, windows...), soap.InvalidArguments)
	}
	for _, fileType := range []string{"4 Vendor Log File 0", "4 Vendor Log File 2", "4 Vendor Log File ../1", "1 Vendor Configuration File"} {
		check(fileType, &soap.Upload{FileType: fileType, URL: imageURL}, soap.InvalidArguments)
	}

	run(t, "GetAllQueuedTransfers and CancelTransfer", func(r *rig) {
		list := func() string {
			return fmt.Sprint(keep(r.call(&soap.GetAllQueuedTransfers{})).(*soap.GetAllQueuedTransfersResponse).TransferList)
		}
		cancel := func(key string) soap.FaultCode { return faultOf(keep(r.call(&soap.CancelTransfer{CommandKey: key}))) }
		expect(r, "list", list(), "[]")
		r.upload("done", "2 Vendor Log File", 0)
		r.must(&soap.Download{CommandKey: "k", FileType: firmwareType, URL: imageURL, FileSize: 7, TargetFileName: "fw"})
		r.upload("k", logType, hour)
		expect(r, "list", list(), "[{done 3 false 4 Vendor Log File 0 } {k 2 true 1 Firmware Upgrade Image 7 fw} {k 1 false 7 Vendor Log File 1 0 }]")

		r.flash.full.Store(true)
		expect(r, "cancel on a full flash", cancel("k"), soap.ResourcesExceeded)
		r.flash.full.Store(false)
		expect(r, "cancel of nothing", cancel("unknown"), 0)
		expect(r, "cancel of what is over", cancel("done"), soap.CancelNotPermitted)
		r.expectStages(transfer.Done, transfer.Transferring, transfer.Waiting)
		expect(r, "cancel", cancel("k"), 0)
		r.pass(2 * time.Hour)
		keep(r.expectReport(0, "").Message)
		r.service.DiscardResults()

		r.download("k", 0)
		r.download("k", hour)
		expect(r, "cancel of an installer", cancel("k"), soap.CancelNotPermitted)
		r.expectStages(transfer.Installing)
		r.installer.end(errors.New(strings.Repeat("é<\xff", 200)))
		keep(r.expectReport(soap.DownloadFailure, "é<").Message)
	}, stallAfter(1000))

	t.Run("schema", func(t *testing.T) { reference.ValidateEnvelopes(t, envelopes...) })
}

func TestUpload(t *testing.T) {
	withConfig := func(create func(path string) error) func(*rig) {
		return func(r *rig) {
			path := filepath.Join(r.TempDir(), "player.conf")
			expect(r, "create", create(path), nil)
			r.config.Upload.ConfigFiles = []string{path}
		}
	}
	fails := func(code soap.FaultCode, text string) func(*rig) {
		return func(r *rig) {
			r.upload("k", "3 Vendor Configuration File 1", 0)
			report := r.expectReport(code, text)
			expect(r, "event", report.Event.Code, "M Upload")
			expect(r, "IsUpload", report.Message.IsUpload, true)
		}
	}
	file := withConfig(func(path string) error { return os.WriteFile(path, []byte("volume=3"), 0o600) })
	run(t, "file", func(r *rig) {
		fails(0, "")(r)
		expect(r, "uploads", fmt.Sprint(r.files.snapshot().uploads), "[/k=volume=3]")
	}, file)
	run(t, "missing file", fails(soap.UploadFailure, "no such file"), withConfig(func(string) error { return nil }))
	run(t, "FIFO", fails(soap.UploadFailure, "not a regular file"), withConfig(func(path string) error { return syscall.Mkfifo(path, 0o600) }))
	run(t, "offline", fails(soap.UploadFailure, "network is down"), file, func(r *rig) { r.offline.Store(true) })
	run(t, "401", fails(soap.TransferAuthentication, ""), file, func(r *rig) { r.files.onImage(answer(401)) })
	run(t, "507", fails(soap.UploadFailure, "507"), file, func(r *rig) { r.files.onImage(answer(507)) })
}

func TestConfigErrors(t *testing.T) {
	for want, change := range map[string]func(*transfer.Config){
		"public_key: minisign":          func(c *transfer.Config) { c.Firmware.PublicKey = "RWnonsense" },
		"public_key: open":              func(c *transfer.Config) { c.Firmware.PublicKey = "/no/such/key" },
		"firmware.public_key would not": func(c *transfer.Config) { c.Firmware.PublicKey, c.Firmware.Verify = "RW", transfer.VerifyInstaller },
		"signature_suffix":              func(c *transfer.Config) { c.Firmware.SignatureSuffix = "" },
		"log_files":                     func(c *transfer.Config) { c.Upload.LogFiles = []string{"messages"} },
		"<nil>":                         func(*transfer.Config) {},
	} {
		config := transfer.DefaultConfig()
		change(&config)
		if got := fmt.Sprint(errors.Join(config.Validate(), config.Firmware.Validate(), config.Upload.Validate())); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
