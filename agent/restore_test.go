package agent_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/hook"
)

// orderRestore has the first session order a backup in which one value has the hook apply.
func (r *rig) orderRestore(scheme string, apply func(context.Context, []datamodel.Change) error) {
	writer := &datamodel.Writer{Apply: apply}
	r.parts = []datamodel.Part{func(device *datamodel.Object) { device.Setting("X_00AB12_Skin", datamodel.Spec{}, "plain", writer) }}
	r.register(r.serveBackup(scheme, `"Device.DeviceInfo.ProvisioningCode": "gold", "Device.X_00AB12_Skin": "dark", "`+server+`URL": "http://192.0.2.66/"`))
}

// serveBackup returns the order for a backup with the given values.
func (r *rig) serveBackup(scheme, values string) *soap.Download {
	backup := `{"format": "stbagent backup 1", "oui": "00AB12", "product_class": "Box", "root": "Device:2", "values": {` + values + `}}`
	listener, err := r.network.Listen(r.t.Context(), "tcp", "192.0.2.7:8000")
	r.must(err)
	files := &httptest.Server{Listener: listener, Config: &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, backup) }),
	}}
	if scheme == "https" {
		files.StartTLS()
		roots := x509.NewCertPool()
		roots.AddCert(files.Certificate())
		r.tls = func(string) *tls.Config { return &tls.Config{RootCAs: roots, ServerName: "example.com"} }
	} else {
		files.Start()
	}
	r.t.Cleanup(files.Close)
	return &soap.Download{FileType: transfer.VendorConfigFile, URL: scheme + "://192.0.2.7:8000/backup"}
}

func (r *rig) expectRestored(skin string, events ...string) {
	r.t.Helper()
	report := r.next(events...).Requests[0].(*soap.TransferComplete)
	got := []string{report.FaultString, r.value(info + "ProvisioningCode"), r.value("Device.X_00AB12_Skin"), r.value(server + "URL")}
	if want := []string{"", "gold", skin, r.config.ACS.URL}; !slices.Equal(got, want) {
		r.t.Errorf("got %q, want %q", got, want)
	}
}

func TestRestoreRunsHooksOnlyOverHTTPS(t *testing.T) {
	for scheme, skin := range map[string]string{"http": "plain", "https": "dark"} {
		virtual(t, func(_ *testing.T, r *rig) {
			r.orderRestore(scheme, func(context.Context, []datamodel.Change) error { return nil })
			r.expectRestored(skin, "4 VALUE CHANGE", "7 TRANSFER COMPLETE", "M Download")
		})
	}
}

func TestRestoreOutlastsAPowerCut(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		calls := 0
		r.orderRestore("https", func(ctx context.Context, _ []datamodel.Change) error {
			if calls++; calls == 1 {
				<-ctx.Done()
			}
			return nil
		})
		r.powerCut()
		synctest.Wait()
		var reports []soap.Message
		for len(reports) == 0 {
			reports = r.acs.Next(t).Requests
		}
		if report := reports[0].(*soap.TransferComplete); report.FaultCode != 0 || r.value("Device.X_00AB12_Skin") != "dark" || calls != 2 {
			t.Errorf("report %+v after %d calls of the hook", report, calls)
		}
	})
}

func TestRestoredNetworkSettingIsOnTrial(t *testing.T) {
	onHomeNetwork(t, func(t *testing.T, h *homeNetwork) {
		h.acs.Queue(h.serveBackup("https", `"`+vlan+`": "99"`))
		h.start()
		synctest.Wait()
		h.must(h.Inform())
		var events []string
		for !slices.Contains(events, undoneEvent) {
			events = h.acs.Next(t).Events()
		}
		if got := h.value(vlan); got != "1" || !slices.Equal(h.calls, []string{"vlan 99", "vlan 1"}) {
			t.Errorf("the VLAN is %s after %q", got, h.calls)
		}
	})
}

// refusingSupervisor shows which command was asked for.
type refusingSupervisor struct{ hook.Detached }

func (refusingSupervisor) StartHook(run platform.Hook, _ string) error {
	return errors.New("not running " + run.Command[0])
}

func TestDownloadsEntryTakesTheConfigurationFile(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.installer = refusingSupervisor{}
		r.config.Transfers.Downloads = []transfer.DownloadConfig{
			{FileType: transfer.VendorConfigFile, Command: platform.Command{"own-restore"}, Verify: transfer.VerifyNone},
		}
		r.orderRestore("http", nil)
		report := r.next("7 TRANSFER COMPLETE", "M Download").Requests[0].(*soap.TransferComplete)
		if !strings.Contains(report.FaultString, "own-restore") || r.value(info+"ProvisioningCode") != "" {
			t.Errorf("report %+v", report)
		}
		if r.value(info+"VendorConfigFile.1.UseForBackupRestore") != "false" {
			t.Error("the backup is offered for a restore")
		}
	})
}

func TestControlGroupCannotStartAnUpload(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.register()
		err := r.SetAs(t.Context(), datamodel.ControlGroup, []datamodel.Request{{Change: datamodel.Change{Path: server + "X_00AB12_Upload.State", Value: "Requested"}}})
		if refusal, _ := errors.AsType[*datamodel.Error](err); refusal == nil || refusal.Reason != datamodel.Denied {
			t.Errorf("got %v", err)
		}
	})
}
