package agent_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"aead.dev/minisign"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/agent/softwaremodules"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/lab/acstest"
	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/hook"
)

func TestModuleIsInstalledUpdatedAndUninstalled(t *testing.T) {
	withModules(t, func(t *testing.T, m *moduleRig) {
		m.program.units = []string{"\uFEFF" + clockID + " World Clock 3"}
		m.register()
		url := m.offer("private/guide", guideID+" guide 1.0") + "?token=secret"
		m.order(soap.Operation{Type: soap.InstallOperation, URL: url, UUID: givenID, Username: "box", Password: "sesame", ExecutionEnvRef: execEnvAt})
		if result := m.expectReport("0 Installed " + givenID + " 1.0 2.").Results[0]; result.StartTime.IsZero() || result.CompleteTime.IsZero() || !result.Resolved {
			t.Errorf("got %+v", result)
		}
		m.powerCut()
		m.next("1 BOOT")
		m.expectValue(unitsAt+"1.Name", "World Clock")
		m.expectValue(unitsAt+"2.UUID", givenID)
		m.expectValue(unitsAt+"2.DUID", guideID)
		m.expectValue(unitsAt+"2.URL", moduleFiles+"private/guide?[hidden]")

		// The four ways to name what is updated (TR-069 Table 72).
		byURL := updating("", url)
		byURL.Username, byURL.Password = "box", "sesame"
		for i, operation := range []soap.Operation{updating(givenID, ""), byURL, updating("", ""), updating(givenID, moduleFiles+"new")} {
			version := fmt.Sprint("2.", i)
			m.offer("private/guide", guideID+" guide "+version)
			m.offer("new", guideID+" guide "+version)
			m.order(operation)
			m.expectReport("0 Installed " + givenID + " " + version + " 2.")
		}
		m.expectValue(unitsAt+"2.URL", moduleFiles+"new")

		m.order(uninstalling(givenID), installing(moduleFiles+"new"))
		m.expectReport("0 Uninstalled "+givenID+" 2.3 2.", "0 Installed "+guideID+" 2.3 3.")
		m.expectValue("Device.SoftwareModules.DeploymentUnitNumberOfEntries", "2")
		m.quiet(48 * time.Hour)
	})
}

func TestEachFaultOfAnOperation(t *testing.T) {
	withModules(t, func(_ *testing.T, m *moduleRig) {
		m.program.units = []string{guideID + " guide 1.0", clockID + " clock 1", clockID + " clock 2"}
		m.register()
		same := m.offer("same", guideID+" guide 1.0")
		failed, unchanged := " Failed "+noID, " Installed "+guideID+" 1.0 1."
		exit := func(status string) string { return m.offer(status, "exit "+status) }
		var operations []soap.Operation
		var want []string
		expect := func(operation soap.Operation, results ...string) {
			operations = append(operations, operation)
			want = append(want, results...)
		}
		expect(installing(exit("1")), "9001"+failed)
		expect(installing(m.offer("silent", "nothing")), "9001"+failed)
		expect(soap.Operation{Type: soap.UninstallOperation, UUID: clockID, Version: "1"}, "9001 Installed "+clockID+" 1 2.")
		expect(installing("http://box:sesame@192.0.2.4/same"), "9003"+failed)
		expect(installing(""), "9003"+failed)
		expect(updating(guideID, ""), "9003"+unchanged)
		expect(soap.Operation{Type: soap.UpdateOperation, Version: "1.0"}, "9003"+failed)
		expect(installing(moduleFiles+"private/x"), "9012"+failed)
		expect(installing("ftp://192.0.2.4/same"), "9013"+failed)
		expect(installing("http://192.0.2.5/same"), "9015"+failed)
		expect(installing(moduleFiles+"absent"), "9016"+failed)
		expect(installing(moduleFiles+"cut"), "9017"+failed)
		expect(installing(exit("80")), "9018"+failed)
		expect(soap.Operation{Type: soap.InstallOperation, URL: same, UUID: "guide"}, "9022"+failed)
		expect(uninstalling("--force"), "9022"+failed)
		expect(uninstalling(""), "9022"+failed)
		expect(soap.Operation{Type: soap.InstallOperation, URL: same, ExecutionEnvRef: "Device.SoftwareModules.ExecEnv.2."}, "9023"+failed)
		expect(soap.Operation{Type: soap.InstallOperation, URL: same, ExecutionEnvRef: unitsAt + "[cpe-1]."}, "9023"+failed)
		expect(installing(exit("81")), "9025"+failed)
		expect(soap.Operation{Type: soap.InstallOperation, URL: same, ExecutionEnvRef: "Device.SoftwareModules.ExecEnv.[cpe-1]."}, "9026 Failed "+guideID+" 1.0 1.")
		expect(installing(exit("82")), "9027"+failed)
		expect(installing(moduleFiles+"huge"), "9027"+failed)
		expect(uninstalling(givenID), "9028 Failed "+givenID)
		expect(updating("", moduleFiles+"never"), "9028"+failed)
		expect(updating("", ""), "9028"+failed)
		expect(updating(guideID, exit("84")), "9029"+unchanged)
		expect(updating(guideID, exit("83")), "9030"+unchanged)
		expect(updating(clockID, same), "9031 Installed "+clockID+" 1 2.", "9031 Installed "+clockID+" 2 3.")
		expect(updating(guideID, same), "9032"+unchanged)
		expect(uninstalling(clockID), "0 Uninstalled "+clockID+" 1 2.", "0 Uninstalled "+clockID+" 2 3.")
		m.order(operations...)
		m.expectReport(want...)

		m.call(set(execEnvAt+"Enable", "false"))
		m.expectValue(execEnvAt+"Status", "Disabled")
		m.order(installing(same), updating(guideID, same), uninstalling(guideID))
		m.expectReport("9024"+failed, "9024"+unchanged, "9024"+unchanged)
	})
}

func TestRefusalsOfChangeDUState(t *testing.T) {
	withModules(t, func(t *testing.T, m *moduleRig) {
		one := &soap.ChangeDUState{Operations: []soap.Operation{uninstalling(guideID)}}
		expect := func(session acstest.Session, want string) {
			t.Helper()
			var got []string
			for _, reply := range session.Replies {
				got = append(got, outcome(reply))
			}
			if strings.Join(got, " ") != want {
				t.Errorf("got %v, want %s", session.Replies, want)
			}
		}
		m.config.Transfers.Modules.Command = nil
		session := m.register(&soap.GetRPCMethods{}, one)
		expect(session, "ok 9001")
		if !slices.Contains(session.Replies[0].(*soap.GetRPCMethodsResponse).MethodList, "ChangeDUState") ||
			!strings.Contains(session.Replies[1].(*soap.Fault).String, "software_modules.command") {
			t.Errorf("got %v", session.Replies)
		}

		m.config.Transfers.Modules.Command = platform.Command{"packages"}
		m.acs.Queue(
			&soap.ChangeDUState{}, &soap.ChangeDUState{Operations: slices.Repeat(one.Operations, 33)},
			&soap.Download{FileType: softwaremodules.FileType, URL: moduleFiles + "x"},
		)
		m.acs.Queue(slices.Repeat([]soap.Message{one}, 9)...)
		m.powerCut()
		expect(m.acs.Next(t), "9003 9004 9003 ok ok ok ok ok ok ok ok 9001")
		time.Sleep(time.Hour)

		m.locked(func() { m.flashErr = errors.New("worn out") })
		if got := outcome(m.callAfterOthers(one)); got != "9002" {
			t.Errorf("an order that cannot be stored got %s", got)
		}
	})
}

// callAfterOthers makes a request in a session of its own, whatever sessions came before.
func (r *rig) callAfterOthers(request soap.Message) soap.Message {
	r.acs.Queue(request)
	r.must(r.Inform())
	for {
		if replies := r.acs.Next(r.t).Replies; len(replies) > 0 {
			return replies[0]
		}
	}
}

func TestModuleNeedsASignatureForItsKind(t *testing.T) {
	withModules(t, func(_ *testing.T, m *moduleRig) {
		public, private, err := minisign.GenerateKey(nil)
		m.must(err)
		m.config.Transfers.Firmware.PublicKey = public.String()
		m.config.Transfers.Firmware.Verify = transfer.VerifyInstaller
		m.config.Transfers.Modules.Verify = transfer.VerifySignature
		m.register()
		const content = guideID + " guide 1.0"
		signed := func(comment string) string {
			reader := minisign.NewReader(strings.NewReader(content))
			_, _ = io.Copy(io.Discard, reader)
			return content + string(reader.SignWithComments(private, comment, ""))
		}
		good := signed("file_type=Software Module, for_product_class=Box")
		m.order(
			installing(m.offer("unsigned", content)), installing(m.offer("firmware", signed("product_class=Box"))),
			installing(m.offer("altered", strings.Replace(good, "1.0", "1.1", 1))), installing(m.offer("good", good)),
		)
		refused := "9018 Failed " + noID
		m.expectReport(refused, refused, refused, "0 Installed "+guideID+" 1.0 1.")
		m.expectCalls("install")
	})
}

// The box comes back with the flash as it was at each write, and the program with what it had done by then.
func TestNoOperationRunsTwiceWhereverThePowerIsCut(t *testing.T) {
	for cut, more := 1, true; more; cut++ {
		withModules(t, func(t *testing.T, m *moduleRig) {
			m.program.units = []string{clockID + " clock 1"}
			m.register()
			var kept []byte
			var units, calls []string
			m.locked(func() {
				first := m.writes
				m.onWrite = func() {
					if m.writes == first+cut {
						kept = m.flash
						m.program.with(func() { units, calls = slices.Clone(m.program.units), slices.Clone(m.program.calls) })
					}
				}
			})
			m.order(uninstalling(clockID), installing(m.offer("guide", guideID+" guide 1.0")))
			m.expectReport("0 Uninstalled "+clockID+" 1 1.", "0 Installed "+guideID+" 1.0 2.")
			m.stop()
			if more = kept != nil; !more {
				return
			}
			m.flash, m.program.units, m.program.calls = kept, units, calls
			before := len(m.acs.Sessions())
			m.box.Reboot()
			m.start()
			time.Sleep(25 * time.Hour)
			m.stop()

			var reports []soap.Message
			for _, session := range m.acs.Sessions()[before:] {
				reports = append(reports, session.Requests...)
			}
			wasReported := !strings.Contains(string(kept), `"orders"`)
			if !wasReported && (len(reports) != 1 || len(reports[0].(*soap.DUStateChangeComplete).Results) != 2) || wasReported && len(reports) > 0 {
				t.Errorf("cut at write %d: the reports are %v", cut, reports)
			}
			if calls := m.program.calls; len(slices.Compact(slices.Sorted(slices.Values(calls)))) != len(calls) {
				t.Errorf("cut at write %d: the program ran as %q", cut, calls)
			}
		})
	}
}

func TestProgramOutlastsARestartAndHoldsBackAReset(t *testing.T) {
	withModules(t, func(t *testing.T, m *moduleRig) {
		m.program.units = []string{guideID + " guide 1.0"}
		m.program.gate = make(chan struct{})
		m.register()
		m.order(updating(guideID, m.offer("guide", guideID+" guide 2.0")))
		time.Sleep(2 * time.Minute)
		m.start()
		synctest.Wait()
		m.expectValue(unitsAt+"1.Status", "Updating")
		m.expectValue(unitsAt+"1.Version", "1.0")
		if m.Reset(context.Background()) == nil {
			t.Error("the agent was reset while the program ran")
		}
		close(m.program.gate)
		m.expectReport("0 Installed " + guideID + " 2.0 1.")
		m.expectCalls("install")
	})
}

func TestOrderEndsWithinItsTimes(t *testing.T) {
	withModules(t, func(t *testing.T, m *moduleRig) {
		m.program.gate = make(chan struct{})
		m.register()
		url := m.offer("guide", guideID+" guide 1.0")
		began := time.Now()
		m.order(installing(url))
		m.expectReport("9001 Failed " + noID)
		within(t, "a program that hangs", time.Since(began), time.Minute, time.Hour)

		m.order(installing(url), uninstalling(guideID))
		time.Sleep(time.Minute)
		m.stop()
		time.Sleep(24 * time.Hour)
		close(m.program.gate)
		m.start()
		m.expectReport("9026 Failed "+guideID+" 1.0 1.", "9001 Installed "+guideID+" 1.0 1.")
		m.expectCalls("install", "install")
	})
}

func TestRefusedModuleReportIsSentAgain(t *testing.T) {
	withModules(t, func(_ *testing.T, m *moduleRig) {
		m.register()
		m.acs.Fail(acstest.Failure{}, acstest.Failure{TransferCompleteFault: soap.ACSInternalError})
		m.order(uninstalling(guideID))
		m.expectReport("9028 Failed " + guideID)
		m.powerCut()
		m.expectReport("9028 Failed " + guideID)
		m.quiet(48 * time.Hour)
	})
}

func TestUnitsAreListedOnlyOnDemandAndOutlastAFailure(t *testing.T) {
	withModules(t, func(t *testing.T, m *moduleRig) {
		m.program.units = []string{guideID + " guide 1.0"}
		m.register()
		m.quiet(time.Hour)
		if m.program.lists != 0 {
			t.Error("the program ran although nobody asked")
		}
		m.expectValue(unitsAt+"1.Version", "1.0")
		writes := m.written()
		time.Sleep(time.Hour)
		m.expectValue(execEnvAt+"Status", "Up")
		m.expectValue(unitsAt+"1.Version", "1.0")
		if m.program.lists != 2 || m.written() != writes {
			t.Errorf("%d lists, and %d writes for an unchanged one", m.program.lists, m.written()-writes)
		}

		m.program.listError = errors.New("locked")
		time.Sleep(time.Hour)
		m.expectValue(execEnvAt+"Status", "Error")
		m.expectValue(unitsAt+"1.Version", "1.0")
		m.order(uninstalling(guideID))
		m.expectReport("9001 Failed " + guideID)
	})
}

func TestModuleReportFollowsInstanceMode(t *testing.T) {
	withModules(t, func(_ *testing.T, m *moduleRig) {
		m.register(set(server+"InstanceMode", "InstanceAlias"))
		m.order(installing(m.offer("guide", guideID+" guide 1.0")))
		m.expectReport("0 Installed " + guideID + " 1.0 [cpe-1].")
	})
}

func TestModuleProgramNeedsTheFeatureAndASupervisor(t *testing.T) {
	withModules(t, func(t *testing.T, m *moduleRig) {
		for want, installer := range map[string]platform.Installer{"not in this build": hook.Detached{}, "Deps.Installer": nil} {
			_, err := agent.New(t.Context(), &m.config, agent.Deps{Box: m.box, Store: state.InMemory(), Installer: installer})
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	})
}

func TestUpdateWhoseFileHoldsAnotherUnit(t *testing.T) {
	withModules(t, func(t *testing.T, m *moduleRig) {
		m.program.units = []string{guideID + " guide 1.0"}
		m.register()
		m.order(updating(guideID, m.offer("clock", clockID+" clock 1")))
		m.expectReport("9001 Installed "+guideID+" 1.0 1.", "0 Installed "+clockID+" 1 2.")
		if !slices.Contains(m.program.environment, "UPDATE_UUID="+guideID) {
			t.Errorf("the program got %q, and so could not refuse the file", m.program.environment)
		}
	})
}

func TestModuleOrderWaitsForTheViewerWithinItsHour(t *testing.T) {
	withModules(t, func(t *testing.T, m *moduleRig) {
		m.register()
		url := m.offer("guide", guideID+" guide 1.0")
		m.SetBusy(true)
		began := time.Now()
		m.order(installing(url), uninstalling(guideID))
		m.expectReport("0 Installed "+guideID+" 1.0 1.", "0 Uninstalled "+guideID+" 1.0 1.")
		within(t, "an order to a busy box", time.Since(began), 30*time.Minute, 35*time.Minute)

		m.order(installing(url))
		time.Sleep(time.Minute)
		m.expectCalls("install", "uninstall")
		m.SetBusy(false)
		m.expectCalls("install", "uninstall", "install")
	})
}
