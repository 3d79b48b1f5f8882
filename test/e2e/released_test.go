package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// releasedCommit wrote format 1 of the state and schema 1 of the bench ACS's database.
const releasedCommit = "712df7a"

// releasedSource unpacks the released commit. A source archive or a shallow
// clone does not have it, so there the test is skipped even in CI.
func releasedSource(t *testing.T) string {
	t.Helper()
	if exec.Command("git", "cat-file", "-e", releasedCommit+"^{commit}").Run() != nil {
		t.Skipf("git has no commit %s; fetch the whole history to test against that release", releasedCommit)
	}
	folder := filepath.Join(builds.folder, releasedCommit)
	return buildOnce(t, folder, "sh", "-ec", `mkdir "$0"; git -C ../.. archive "$1" | tar -x -C "$0"`, folder, releasedCommit)
}

func releasedProgram(t *testing.T, name string) string {
	t.Helper()
	source := releasedSource(t)
	path := filepath.Join(source, "bin", name)
	return buildOnce(t, path, "go", "build", "-C", source, "-trimpath", "-buildvcs=false", "-o", path, "./cmd/"+name)
}

// Each boot reads all that the boots before it stored, and stores more.
func TestStateOutlastsUpgradeAndRollback(t *testing.T) {
	t.Parallel()
	released, current := releasedProgram(t, "stbagent"), program(t, "stbagent")
	acs, url := startACS(t)
	b := newBox(t, url, panelVendor)
	writeFile(t, b.path("apply"), applyScript)

	want := map[string]string{}
	for i, binary := range []string{released, current, released, current, released, current} {
		row, text := fmt.Sprint(slots, i+1, ".Text"), fmt.Sprint("boot ", i+1)
		acs.Queue(getValues(slots), &soap.AddObject{ObjectName: slots}, setValues(row, text, server+"Username", text))
		b.command = []string{binary}
		b.reboot()
		session := acs.Next(t)
		if bootstrap := slices.Contains(session.Events(), "0 BOOTSTRAP"); bootstrap != (i == 0) || session.Err != nil {
			t.Fatalf("%s: events %q, %v", text, session.Events(), session.Err)
		}
		expectEqual(t, "rows at "+text, valuesIn(session.Replies[0]), want)
		want[row] = text
		b.awaitLog("msg=session", i+1)
		b.stop()
	}
	if strings.Contains(b.log.String(), "damaged") {
		t.Error("a release took the other's state for damaged")
	}
}

func TestBenchDatabaseOutlastsUpgradeAndRollback(t *testing.T) {
	t.Parallel()
	released, current := releasedProgram(t, "stblab"), program(t, "stblab")
	folder := t.TempDir()
	var serials []string
	for i, stblab := range []string{released, current, released} {
		lab := func(args ...string) *exec.Cmd {
			return exec.CommandContext(t.Context(), stblab, slices.Concat([]string{"acs"}, args, []string{"--control", filepath.Join(folder, "acs.sock")})...)
		}
		acs := lab("--listen", "127.0.0.1:0", "--quiet", "--db", filepath.Join(folder, "acs.db"))
		printed, err := acs.StdoutPipe()
		must(t, err)
		must(t, acs.Start())
		url, err := bufio.NewReader(printed).ReadString('\n')
		must(t, err)

		serials = append(serials, fmt.Sprint("BOX000", i+1))
		b := newBox(t, strings.TrimSpace(url), "device: {manufacturer: Acme, oui: 00AB12, product_class: Box, serial: "+serials[i]+"}")
		b.start()
		b.awaitLog("msg=session", 1)
		b.stop()
		for _, serial := range serials {
			eventually(t, "the first event of "+serial, func() bool {
				events, _ := lab("events", serial).Output()
				return strings.Contains(string(events), "0 BOOTSTRAP")
			})
		}
		must(t, acs.Process.Signal(syscall.SIGTERM))
		must(t, acs.Wait())
	}
}

func TestReleasedConfigurationFilesGiveTheSameValues(t *testing.T) {
	t.Parallel()
	released, current := releasedProgram(t, "stbagent"), program(t, "stbagent")
	// The address keeps `check` from asking DNS, and the platform from reading this machine.
	environment := []string{"STBAGENT_ACS_URL=https://127.0.0.1/cwmp", "STBAGENT_PLATFORM_KIND=sim", "STBAGENT_STATE_DIR=" + t.TempDir(),
		"STBAGENT_FIRMWARE_PUBLIC_KEY=" + publishImage(t, filepath.Join(t.TempDir(), "image"), 1)}
	settings := func(binary, file string) map[string]string {
		check := exec.Command(binary, "check", "--json", "--config", file)
		check.Env = environment
		output, _ := check.Output() // It fails for the hooks that this machine lacks.
		return settingsIn(t, output)
	}
	files, err := filepath.Glob(filepath.Join(releasedSource(t), "configs", "presets", "*.yaml"))
	must(t, err)
	for _, file := range append(files, filepath.Join(releasedSource(t), "configs", "agent.yaml")) {
		before, after := settings(released, file), settings(current, file)
		if len(before) == 0 {
			t.Errorf("%s gave no settings", file)
		}
		delete(before, "acs.fallback_after") // Its default has changed.
		for key, value := range before {
			expectEqual(t, filepath.Base(file)+": "+key, after[key], value)
		}
	}
}

func settingsIn(t *testing.T, report []byte) map[string]string {
	var parsed struct {
		Settings []struct{ Key, Value, Origin string }
	}
	must(t, json.Unmarshal(report, &parsed))
	settings := map[string]string{}
	for _, setting := range parsed.Settings {
		settings[setting.Key] = setting.Value
	}
	return settings
}
