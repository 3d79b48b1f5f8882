package agent_test

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/reference"
	"github.com/stbagent/stbagent/platform"
)

// extras gives the model a table that takes rows and a parameter that cannot be read.
func extras(device *datamodel.Object) {
	device.Object("Users", func(o *datamodel.Object) {
		o.StoredTable("User", datamodel.TableSpec{MaxRows: 2}, func(row *datamodel.Object, _ uint32) {
			row.Setting("Username", datamodel.Spec{}, "", nil)
		})
	})
	device.Declare("X_00AB12_Broken", datamodel.Param{Err: errors.New("no answer")})
}

func get(paths ...string) *soap.GetParameterValues {
	return &soap.GetParameterValues{ParameterNames: paths}
}

type rpcCase struct {
	request soap.Message
	want    string
}

func rpcCases() []rpcCase {
	longKey := strings.Repeat("k", soap.MaxKey+1)
	typed := func(name, value, kind string) *soap.SetParameterValues {
		return &soap.SetParameterValues{ParameterList: []soap.ParameterValue{{Name: name, Value: value, Type: kind}}}
	}
	return []rpcCase{
		{&soap.GetRPCMethods{}, "ok"},
		{&soap.Unknown{Name: "GetOptions"}, "9000"},
		{&soap.GetParameterNames{}, "ok"},
		{&soap.GetParameterNames{ParameterPath: "Device.Nothing."}, "9005"},
		{&soap.GetParameterNames{ParameterPath: info + "UpTime", NextLevel: true}, "9003"},
		{get(""), "ok"},
		{get(info+"VendorConfigFile.", "Device.Users.User.*.Username"), "ok"},
		{get(info+"UpTime", info+"Nothing"), "9005"},
		{get("Device.DeviceInfo"), "9005"},
		{get("Device.X_00AB12_Broken"), "9002"},
		{set(), "ok"},
		{typed(server+"PeriodicInformEnable", "0", "boolean"), "ok"},
		{typed(server+"PeriodicInformInterval", "60", "int"), "ok"},
		{typed(server+"PeriodicInformInterval", "1", "boolean"), "9003 9006"},
		{set(info+"ProvisioningCode", "x", info+"UpTime", "1", server+"PeriodicInformInterval", "0", info+"Nothing", ""), "9003 9008 9007 9005"},
		{set(info+"ProvisioningCode", "a", info+"ProvisioningCode", "b"), "9003"},
		{set(server+"URL", "ftp://acs.example.net/"), "9003 9007"},
		{set(server+"URL", ""), "9003 9007"},
		{set(server+"Username", "a\r\nb: c"), "9003 9007"},
		{set(jitterAt+"BootMinMs", "2", jitterAt+"BootMaxMs", "1"), "9003 9007 9007"},
		{&soap.SetParameterValues{ParameterKey: longKey}, "9003"},
		{&soap.GetParameterAttributes{ParameterNames: []string{"Device."}}, "ok"},
		{&soap.GetParameterAttributes{ParameterNames: []string{"Device.Nothing"}}, "9005"},
		{notifyAt(1, server), "ok"},
		{notifyAt(2, info), "9009"},
		{notifyAt(7, info+"SoftwareVersion"), "9003"},
		{notifyAt(1, "Device.Users.User.*.Username"), "9005"},
		{&soap.AddObject{ObjectName: "Device.Users.User.", ParameterKey: longKey}, "9003"},
		{&soap.AddObject{ObjectName: "Device.Users.User."}, "ok"},
		{&soap.AddObject{ObjectName: "Device.Users.User."}, "ok"},
		{&soap.AddObject{ObjectName: "Device.Users.User."}, "9004"},
		{&soap.AddObject{ObjectName: info}, "9005"},
		{&soap.DeleteObject{ObjectName: "Device.Users.User.1.", ParameterKey: longKey}, "9003"},
		{&soap.DeleteObject{ObjectName: "Device.Users.User.1."}, "ok"},
		{&soap.DeleteObject{ObjectName: "Device.Users.User.1."}, "9005"},
		{&soap.ScheduleInform{DelaySeconds: 1<<32 - 1}, "ok"},
		{&soap.ScheduleInform{}, "9003"},
		{&soap.ScheduleInform{DelaySeconds: 1, CommandKey: longKey}, "9003"},
		{&soap.Download{FileType: "1 Firmware Upgrade Image", URL: "http://192.0.2.1/image"}, "9001"},
		{&soap.Reboot{CommandKey: longKey}, "9003"},
		{&soap.Reboot{}, "ok"},
		{&soap.FactoryReset{}, "ok"},
	}
}

func (r *rig) expectOutcomes(cases []rpcCase, replies []soap.Message) {
	r.t.Helper()
	for i, c := range cases {
		if got := outcome(replies[i]); got != c.want {
			r.t.Errorf("%s %+v: got %s (%.200s), want %s", c.request.Method(), c.request, got, fmt.Sprint(replies[i]), c.want)
		}
	}
}

func requestsOf(cases []rpcCase) (requests []soap.Message) {
	for _, c := range cases {
		requests = append(requests, c.request)
	}
	return requests
}

func TestEveryRPCAndFault(t *testing.T) {
	var envelopes [][]byte
	for _, root := range []objects.Root{objects.Device2, objects.Device1} {
		for _, version := range []soap.Version{soap.V10, soap.V11, soap.V14} {
			virtual(t, func(_ *testing.T, r *rig) {
				r.config.DataModel.Root, r.config.ACS.Version, r.parts = root, version, []datamodel.Part{extras}
				cases := rpcCases()
				session := r.register(requestsOf(cases)...)
				r.expectOutcomes(cases, session.Replies)
				envelopes = append(envelopes, session.Envelopes...)
			})
		}
	}
	t.Run("schema", func(t *testing.T) { reference.ValidateEnvelopes(t, envelopes...) })
}

func TestForcedInformParameters(t *testing.T) {
	common := []string{info + "HardwareVersion", info + "SoftwareVersion", server + "ConnectionRequestURL", server + "ParameterKey"}
	for root, own := range map[objects.Root][]string{
		objects.Device2: {"Device.RootDataModelVersion", info + "ProvisioningCode", server + "AliasBasedAddressing"},
		objects.Device1: {"Device.DeviceSummary", "Device.LAN.IPAddress"},
	} {
		virtual(t, func(t *testing.T, r *rig) {
			r.config.DataModel.Root = root
			var names []string
			for _, p := range r.register().Inform.ParameterList {
				names = append(names, p.Name)
			}
			want := slices.Concat(common, own)
			if slices.Sort(names); !slices.Equal(names, slices.Sorted(slices.Values(want))) {
				t.Errorf("%v: %q", root, names)
			}
		})
	}
}

func TestParameterKeyChangesOnlyWithSuccess(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		good, bad := set(info+"ProvisioningCode", "a<b>&\r\n"), set(info+"ProvisioningCode", "lost", info+"UpTime", "1")
		good.ParameterKey, bad.ParameterKey = "good", "bad"
		r.register(good, bad)
		r.powerCut()
		session := r.next("1 BOOT")
		key, _ := session.Value(server + "ParameterKey")
		if code, _ := session.Value(info + "ProvisioningCode"); key != "good" || code != "a<b>&\r\n" {
			t.Errorf("key %q, code %q", key, code)
		}
	})
}

func TestMethodsThatCannotWorkAreNotListed(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.config.Hooks = platform.Hooks{}
		cases := []rpcCase{{&soap.GetRPCMethods{}, "ok"}, {&soap.Reboot{}, "9001"}, {&soap.FactoryReset{}, "9001"}}
		cases = append(cases, slices.Repeat([]rpcCase{{&soap.ScheduleInform{DelaySeconds: 60}, "ok"}}, 16)...)
		cases = append(cases, rpcCase{&soap.ScheduleInform{DelaySeconds: 60}, "9001"})
		replies := r.register(requestsOf(cases)...).Replies
		r.expectOutcomes(cases, replies)
		want := "[GetRPCMethods GetParameterNames GetParameterValues SetParameterValues GetParameterAttributes SetParameterAttributes " +
			"AddObject DeleteObject ScheduleInform Download ScheduleDownload Upload CancelTransfer GetAllQueuedTransfers]"
		if got := fmt.Sprint(replies[0].(*soap.GetRPCMethodsResponse).MethodList); got != want {
			t.Errorf("listed %s", got)
		}
		r.expectHooks()
	})
}

func TestFlashThatTakesNothing(t *testing.T) {
	for _, cause := range []error{syscall.ENOSPC, syscall.EROFS} {
		virtual(t, func(t *testing.T, r *rig) {
			r.flashErr, r.config.Periodic.Enable, r.parts = cause, true, []datamodel.Part{extras}
			cases := []rpcCase{
				{set(info+"ProvisioningCode", "x"), "9002"}, {notifyAt(1, info), "9002"}, {&soap.AddObject{ObjectName: "Device.Users.User."}, "9002"},
				{&soap.ScheduleInform{DelaySeconds: 1}, "9002"}, {get(""), "ok"},
			}
			r.expectOutcomes(cases, r.register(requestsOf(cases)...).Replies)
			r.next("2 PERIODIC")
			if r.value(info+"ProvisioningCode") != "" || !strings.Contains(r.Status().StateError, cause.Error()) {
				t.Errorf("status %+v", r.Status())
			}
			r.expectHooks()

			r.locked(func() { r.flashErr = nil })
			r.next("2 PERIODIC")
			r.powerCut()
			r.next("1 BOOT")
		})
	}
}

func TestRecordedGenieACSRequests(t *testing.T) {
	files, _ := filepath.Glob(reference.Capture(t, "*.xml"))
	// The download is refused because the box has no firmware key.
	faults := map[string]string{"Download.xml": "9001"}
	served := 0
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		envelope, err := soap.Decode(content, soap.CPELimits())
		if err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		if !soap.IsRequest(envelope.Body) {
			continue // The session engine's own tests take the responses.
		}
		served++
		virtual(t, func(t *testing.T, r *rig) {
			r.parts = []datamodel.Part{extras}
			add := &soap.AddObject{ObjectName: "Device.Users.User."}
			r.register(add)
			if _, isDelete := envelope.Body.(*soap.DeleteObject); isDelete {
				r.call(add)
			}
			if got := outcome(r.call(envelope.Body)[0]); got != cmp.Or(faults[filepath.Base(file)], "ok") {
				t.Errorf("%s: %s", filepath.Base(file), got)
			}
		})
	}
	if served < 16 {
		t.Errorf("only %d recorded requests were found", served)
	}
}
