package main

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
)

const simulatedBox = `acs: {url: "https://127.0.0.1:1/"}
device: {manufacturer: Acme, oui: 00AB12, product_class: Box}
platform: {kind: sim}
`

// writeConfig makes agent.yaml in a new working folder.
func writeConfig(t *testing.T, text string) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("agent.yaml", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestCheckNamesProblemsAndWarnings(t *testing.T) {
	needSimulator(t)
	for lines, want := range map[string]struct{ warning, problem string }{
		"":                     {},
		"colour: red":          {problem: "colour: unknown key"},
		"run_dir: agent.yaml":  {warning: "run_dir depends on", problem: "run_dir: stat agent.yaml/: not a directory"},
		"download_dir: ~/down": {warning: "are not expanded"},
		"status: {groups: {a: [Device.DeviceInfo, Device.DeviceInfo.UpTime]}}":                   {warning: "Device.DeviceInfo: no such"},
		"vendor: {write_hooks: [{path: Device.Services.STBService.1.AVPlayers, command: [sh]}]}": {warning: "has nothing to take"},
	} {
		if strings.HasPrefix(lines, "status:") && !inThisBuild("mqttstatus") {
			want.warning, want.problem = "", "status: not in this build"
		}
		writeConfig(t, simulatedBox+"state_dir: "+t.TempDir()+"\n"+lines)
		var asJSON, asText strings.Builder
		var report checkReport
		err := check([]string{"--json", "--config", "agent.yaml"}, &asJSON)
		if json.Unmarshal([]byte(asJSON.String()), &report) != nil || strings.Contains(asJSON.String(), ":null") || (err == nil) != (want.problem == "") {
			t.Errorf("%q: %v, %s", lines, err, &asJSON)
		}
		for part, got := range map[*string][]string{&want.warning: report.Warnings, &want.problem: report.Problems} {
			if len(got) != min(len(*part), 1) || !strings.Contains(strings.Join(got, ""), *part) {
				t.Errorf("%q: got %q, want %q", lines, got, *part)
			}
		}
		if _ = check([]string{"--config", "agent.yaml"}, &asText); !strings.Contains(asText.String(), want.warning) {
			t.Errorf("%q: no warning in %s", lines, &asText)
		}
	}
}

func TestCheckNamesCleartextBasicForAnHTTPACS(t *testing.T) {
	needSimulator(t)
	writeConfig(t, simulatedBox+"state_dir: "+t.TempDir())
	t.Setenv("STBAGENT_ACS_URL", "HTTP://127.0.0.1:1/")
	for allowed, want := range map[string]string{
		"false": "fails unless acs.allow_cleartext_basic is set",
		"true":  "acs.allow_cleartext_basic lets the password go",
	} {
		t.Setenv("STBAGENT_ACS_ALLOW_CLEARTEXT_BASIC", allowed)
		var out strings.Builder
		if err := check([]string{"--config", "agent.yaml"}, &out); err != nil || strings.Count(out.String(), want) != 1 {
			t.Errorf("allowed %s: %v\n%s", allowed, err, &out)
		}
	}
}

func TestCommandsNeedOnlyTheFolders(t *testing.T) {
	// The rest comes from the agent's own environment, and its key has gone.
	folder := t.TempDir()
	writeConfig(t, "firmware: {public_key: absent.pub}\nstate_dir: "+folder)
	t.Setenv("STBAGENT_DEVICE_SERIAL", "S1")
	if path, err := socketPath("agent.yaml"); path != folder+"/control.sock" {
		t.Errorf("got %q, %v", path, err)
	}
	if err := resetOffline("agent.yaml"); err != nil {
		t.Error(err)
	}
}

func TestResetDoesNotPretendWithTheWrongFolder(t *testing.T) {
	for line, want := range map[string]string{"state_dir: state": "state_dir is relative", "state_dir: .\nstatedir: x": "did you mean state_dir?"} {
		writeConfig(t, simulatedBox+line)
		if err := resetOffline("agent.yaml"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", line, err)
		}
	}
}

func TestCheckLeadsWithFindingsAndListsDefaultsOnRequest(t *testing.T) {
	needSimulator(t)
	writeConfig(t, simulatedBox+"state_dir: state\nhooks: {reboot: [./absent]}")
	t.Setenv("STBAGENT_ACS_PROXY", "http://box:halibut@127.0.0.1:1")
	printed := func(flags ...string) string {
		var out strings.Builder
		if err := check(append(flags, "--config", "agent.yaml"), &out); err == nil || strings.Contains(out.String(), "halibut") {
			t.Errorf("%v: %v\n%s", flags, err, &out)
		}
		return out.String()
	}
	brief := printed()
	inOrder := regexp.MustCompile(`(?s)^Detected\n  serial .*\nProblem: hooks.reboot.*\nWarning: state_dir.*\nSettings.*acs.url.*acs.proxy`)
	if !inOrder.MatchString(brief) || strings.Contains(brief, "(default)") {
		t.Errorf("got\n%s", brief)
	}
	for _, flag := range []string{"--all", "--json"} {
		if all := printed(flag); !strings.Contains(all, "acs.timeout") {
			t.Errorf("%s gives no defaults:\n%s", flag, all)
		}
	}
}
