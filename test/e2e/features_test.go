package e2e

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/reference"
)

// needFeatures skips a test if the build tags leave out one of the named features.
func needFeatures(t testing.TB, names ...string) {
	t.Helper()
	for _, name := range omittedFeatures() {
		if slices.Contains(names, name) {
			t.Skipf("OMIT leaves out %s", name) //nolint:forbidigo // The build was asked to lack it.
		}
	}
}

// distributedCore builds the agent as `make dist OMIT=all` does.
func distributedCore(t testing.TB, target string) string {
	t.Helper()
	folder := filepath.Join(builds.folder, "core")
	path := filepath.Join(folder, target, "stbagent")
	return buildOnce(t, path, reference.Program(t, "make"), "-C", "../..", "DIST="+folder, "OMIT=all", "go_env.linux-386=GOARCH=386", path)
}

func coreProgram(t testing.TB) string { return distributedCore(t, "linux-"+runtime.GOARCH) }

// omitTags is the tags of scripts/tags.sh for OMIT=all.
func omitTags(t *testing.T) string {
	t.Helper()
	tags, err := exec.Command("../../scripts/tags.sh", "all").Output()
	must(t, err)
	return strings.TrimSpace(string(tags))
}

func featuresInVersion(t *testing.T, binary string) []string {
	t.Helper()
	printed, err := exec.Command(binary, "version").Output()
	must(t, err)
	first, names, _ := strings.Cut(string(printed), "\nfeatures: ")
	if !strings.HasPrefix(first, "stbagent ") || strings.Count(string(printed), "\n") != 2 {
		t.Errorf("version printed %q", printed)
	}
	return slices.Sorted(strings.FieldsSeq(names))
}

func TestVersionNamesEveryFeatureThatIsNotOmitted(t *testing.T) {
	expectEqual(t, "the core", featuresInVersion(t, coreProgram(t)), []string{"none"})
	var want []string
	for tag := range strings.SplitSeq(omitTags(t), ",") {
		name, isFeature := strings.CutPrefix(tag, "omit_")
		if isFeature && !slices.Contains(omittedFeatures(), name) {
			want = append(want, name)
		}
	}
	if len(want) > 0 {
		slices.Sort(want)
		expectEqual(t, "this build", featuresInVersion(t, program(t, "stbagent")), want)
	}
}

func TestCoreRefusesTheKeysOfFeatures(t *testing.T) {
	for section, want := range map[string]string{
		"status: {interval: 1h}": "status: not in this build",
		"platform: {kind: sim}":  "platform.kind: sim is not in this build",
	} {
		b := newBox(t, "http://127.0.0.1:1/", section)
		b.command = []string{coreProgram(t)}
		for _, command := range []string{"check", "run"} {
			if printed, err := b.cli(command); err == nil || !strings.Contains(printed, want) {
				t.Errorf("%s with %s: %v\n%s", command, section, err, printed)
			}
		}
	}
}

func TestDeviceSummaryClaimsOnlyWhatIsBuilt(t *testing.T) {
	needFeatures(t, "diagnostics")
	for binary, want := range map[string]string{
		program(t, "stbagent"): "Device:1.2[](Baseline:1, LAN:1, GatewayInfo:1, UDPConnReq:1, IPPing:1, TraceRoute:1),",
		coreProgram(t):         "Device:1.2[](Baseline:1, LAN:1, GatewayInfo:1, UDPConnReq:1),",
	} {
		acs, url := startACS(t)
		b := newBox(t, url, "data_model: {root: 'Device:1'}")
		b.command = []string{binary}
		b.start()
		if summary, _ := acs.Next(t).Value("Device.DeviceSummary"); !strings.HasPrefix(summary, want) {
			t.Errorf("got %s, want %s", summary, want)
		}
		b.stop()
	}
}

func TestCoreKeepsTheStateOfFeatures(t *testing.T) {
	needFeatures(t, "bulkdata")
	const table, name = "Device.BulkData.Profile.", "Device.BulkData.Profile.1.Name"
	acs, url := startACS(t)
	b := newBox(t, url)
	writeFile(t, b.path("state/state.json"), `{"version": 1, "status": {"boot_id": "a", "boot_count": 7}}`)
	boots := 0
	boot := func(binary string, requests ...soap.Message) []soap.Message {
		t.Helper()
		acs.Queue(requests...)
		b.command = []string{binary}
		b.reboot()
		session := acs.Next(t)
		must(t, session.Err)
		boots++
		b.awaitLog("msg=session", boots)
		b.stop()
		return session.Replies
	}
	full, core := program(t, "stbagent"), coreProgram(t)

	boot(full, &soap.AddObject{ObjectName: table}, setValues(name, "hourly"),
		&soap.SetParameterAttributes{ParameterList: []soap.AttributeChange{{Name: name, NotificationChange: true, Notification: 1}}})
	replies := boot(core, getValues(name), setValues(server+"Username", "makes the core save the state"))
	if _, refused := replies[0].(*soap.Fault); !refused {
		t.Errorf("the core answered %+v", replies[0])
	}
	replies = boot(full, getValues(name), &soap.GetParameterAttributes{ParameterNames: []string{name}}, &soap.AddObject{ObjectName: table})
	expectEqual(t, "value", valuesIn(replies[0]), map[string]string{name: "hourly"})
	expectEqual(t, "notification", replies[1].(*soap.GetParameterAttributesResponse).ParameterList[0].Notification, 1)
	expectEqual(t, "next row", replies[2], &soap.AddObjectResponse{InstanceNumber: 2})

	b.command = []string{core}
	b.mustCLI("reset")
	expectEqual(t, "boot count after a factory reset", b.stored("status", "boot_count"), 7.0)
}
