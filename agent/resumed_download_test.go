package agent_test

import (
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/platform"
)

// serveImage has the box accept any image, and returns the request for one that handler serves.
func (r *rig) serveImage(handler http.HandlerFunc) *soap.Download {
	r.installer = make(cutInstaller)
	r.config.Hooks.InstallFirmware = platform.Command{"install"}
	r.config.Transfers.Firmware.Verify = "installer"
	listener, err := r.network.Listen(r.t.Context(), "tcp", "192.0.2.3:80")
	r.must(err)
	files := &http.Server{Handler: handler}
	go func() { _ = files.Serve(listener) }()
	r.t.Cleanup(func() { _ = files.Close() })
	return &soap.Download{FileType: "1 Firmware Upgrade Image", URL: "http://192.0.2.3/image"}
}

func TestInterruptedDownloadWaitsForASessionOnlyAfterABoot(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		var requests atomic.Int32
		expectRequests := func(when string, want int32) {
			t.Helper()
			synctest.Wait()
			if got := requests.Load(); got != want {
				t.Fatalf("%s: %d requests for the image, want %d", when, got, want)
			}
		}
		r.register(r.serveImage(func(_ http.ResponseWriter, request *http.Request) {
			requests.Add(1)
			<-request.Context().Done()
		}))
		expectRequests("after the session", 1)

		r.start()
		r.quiet(time.Second)
		expectRequests("after a restart", 2)

		r.config.Jitter.BootMin = time.Minute
		r.config.Jitter.BootMax = time.Minute
		r.powerCut()
		r.quiet(time.Minute - time.Second)
		expectRequests("in the boot delay", 2)
		r.next("1 BOOT")
		expectRequests("after the first session", 3)
	})
}

func TestInstallerRunsAfterRebootsThatDidNotHappen(t *testing.T) {
	for name, giveUp := range map[string]func(*rig){
		"the wait ends": func(*rig) { time.Sleep(10 * time.Minute) },
		"a reset": func(r *rig) {
			r.must(r.Reset(r.t.Context()))
			r.next("0 BOOTSTRAP", "1 BOOT")
		},
	} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(t *testing.T, r *rig) {
				r.installer = make(cutInstaller)
				download := r.serveImage(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("image")) })
				r.register(&soap.Reboot{})
				r.call(&soap.Reboot{})
				r.expectHooks("reboot", "reboot")
				giveUp(r)
				r.call(download)
				if transfers := r.Status().Transfers; len(transfers) != 1 || transfers[0].State != "installing" {
					t.Errorf("the transfers are %v", transfers)
				}
			})
		})
	}
}
