package agent_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent/autonomous"
	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/reference"
	"github.com/stbagent/stbagent/lab/acstest"
)

const (
	autonomousEvent = "10 AUTONOMOUS TRANSFER COMPLETE"
	policyAt        = server + "AutonomousTransferCompletePolicy."
)

func overTheAir() autonomous.Transfer {
	return autonomous.Transfer{FileType: transfer.FirmwareImage, URL: "dvb://233a.1004.1044", FileSize: 7}
}

func (r *rig) nextAutonomous(events ...string) *soap.AutonomousTransferComplete {
	r.t.Helper()
	session := r.next(events...)
	reference.ValidateEnvelopes(r.t, session.Envelopes...)
	if len(session.Requests) != 2 || session.Requests[0].Method() != "GetRPCMethods" {
		r.t.Fatalf("the box sent %v", session.Requests)
	}
	return session.Requests[1].(*soap.AutonomousTransferComplete)
}

func TestAutonomousFailureIsReportedUntilItIsTaken(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.register()
		failed := overTheAir()
		failed.Failure = transfer.Error{Cause: transfer.MulticastFailed, Reason: "no <carousel>"}
		r.acs.Fail(acstest.Failure{TransferCompleteFault: soap.ACSInternalError})
		r.must(r.ReportTransfer(failed))
		r.nextAutonomous(autonomousEvent)
		r.powerCut()
		got := r.nextAutonomous("1 BOOT", autonomousEvent)
		if got.FaultCode != 9014 || got.FaultString != "no <carousel>" || got.TransferURL != failed.URL || !got.IsDownload || got.FileSize != 7 || got.CompleteTime.IsZero() {
			t.Errorf("got %+v", got)
		}
		r.quiet(48 * time.Hour)
	})
}

func TestAutonomousUpgradeIsJudgedAfterItsReboot(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.register()
		staged := overTheAir()
		staged.AfterReboot = true
		for _, want := range []soap.FaultCode{0, soap.DownloadFailure} {
			r.must(r.ReportTransfer(staged))
			r.start()
			r.quiet(time.Hour)
			r.stop()
			r.box.SetSoftwareVersion("2.0")
			r.powerCut()
			events := []string{"1 BOOT", autonomousEvent}
			if want == 0 {
				events = slices.Insert(events, 1, "4 VALUE CHANGE")
			}
			if got := r.nextAutonomous(events...); got.FaultCode != want {
				t.Errorf("got %+v, want the fault %d", got, want)
			}
		}
	})
}

func TestAutonomousReportsFollowThePolicy(t *testing.T) {
	for _, c := range [][3]string{
		{"Enable", "false", "true"}, {"TransferTypeFilter", "Upload", "Download"}, {"ResultTypeFilter", "Failure", "Success"},
		{"FileTypeFilter", "", "2 Web Content, 1 Firmware Upgrade Image"},
	} {
		virtual(t, func(_ *testing.T, r *rig) {
			r.register(set(policyAt+c[0], c[1]))
			r.must(r.ReportTransfer(overTheAir()))
			r.quiet(time.Hour)
			r.call(set(policyAt+c[0], c[2]))
			r.must(r.ReportTransfer(overTheAir()))
			r.nextAutonomous(autonomousEvent)
		})
	}
}

func TestACSWithoutAutonomousTransferCompleteGetsOnlyTheEvent(t *testing.T) {
	for _, prepare := range []func(*acstest.ACS){
		func(acs *acstest.ACS) { acs.Lacks = []string{"AutonomousTransferComplete"} },
		func(acs *acstest.ACS) { acs.Lacks = []string{"AutonomousTransferComplete", "GetRPCMethods"} },
		func(acs *acstest.ACS) { acs.Version = soap.V10 },
	} {
		virtual(t, func(t *testing.T, r *rig) {
			prepare(r.acs)
			r.register()
			r.acs.Queue(set(info+"ProvisioningCode", "managed"))
			r.must(r.ReportTransfer(overTheAir()))
			if session := r.next(autonomousEvent); session.Err != nil || len(session.Replies) != 1 {
				t.Errorf("got %+v", session)
			}
			r.quiet(48 * time.Hour)
		})
	}
}

func TestAutonomousReportThatBreaksSessionsIsSetAside(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		listener, err := r.network.Listen(t.Context(), "tcp", "192.0.2.4:80")
		r.must(err)
		broken := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			body, _ := io.ReadAll(request.Body)
			if bytes.Contains(body, []byte("cwmp:AutonomousTransferComplete")) {
				http.Error(w, "unexpected", http.StatusInternalServerError)
				return
			}
			request.Body = io.NopCloser(bytes.NewReader(body))
			r.acs.ServeHTTP(w, request)
		})}
		go func() { _ = broken.Serve(listener) }()
		defer broken.Close()
		r.config.ACS.URL = "http://192.0.2.4/"
		r.register()
		r.must(r.ReportTransfer(overTheAir()))
		r.acs.Queue(set(info+"ProvisioningCode", "managed"))
		time.Sleep(5 * time.Minute)
		if code := r.value(info + "ProvisioningCode"); code != "managed" || !strings.Contains(string(r.flash), "dvb://") {
			t.Errorf("the code is %q, or the report is lost", code)
		}
		r.quiet(20 * time.Hour)
	})
}

func TestAutonomousReportsAreBoundedAndStayWithTheirACS(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.register(set(server+"EnableCWMP", "false"))
		for range 16 {
			r.must(r.ReportTransfer(overTheAir()))
		}
		if err := r.ReportTransfer(overTheAir()); !errors.Is(err, autonomous.ErrFull) {
			t.Errorf("one too many gave %v", err)
		}
		r.setLocally(server+"URL", "http://192.0.2.1:80/other")
		r.setLocally(server+"EnableCWMP", "true")
		if session := r.acs.Next(t); len(session.Requests) > 0 || slices.Contains(session.Events(), autonomousEvent) {
			t.Errorf("the new ACS got %+v", session)
		}
	})
}
