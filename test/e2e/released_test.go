package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// releasedCommit wrote format 1 of the state and schema 1 of the bench ACS's database.
const releasedCommit = "712df7a"

// releasedSource unpacks the released commit. A source archive or a shallow
// clone does not have it, so there the test is skipped even in CI.
func releasedSource(t testing.TB) string {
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
	needFeatures(t, "mqttstatus", "simulator")
	t.Parallel()
	released, current := releasedProgram(t, "stbagent"), program(t, "stbagent")
	// The platform keeps `check` from reading this machine, and the addresses from asking DNS.
	common := []string{"STBAGENT_PLATFORM_KIND=sim", "STBAGENT_STATE_DIR=" + t.TempDir()}
	compare := func(file string, variables ...string) {
		environment := slices.Concat(common, variables)
		before, _ := checkedSettings(t, released, file, environment)
		after, problems := checkedSettings(t, current, file, environment)
		if len(before) == 0 || len(after) == 0 {
			t.Fatalf("%s gave %d settings before and %d after: %q", file, len(before), len(after), problems)
		}
		if before["acs.fallback_after"].Origin == "default" {
			delete(before, "acs.fallback_after") // Its default has changed.
		}
		for key, setting := range before {
			expectEqual(t, filepath.Base(file)+": "+key, after[key], setting)
		}
	}

	presets, err := filepath.Glob(filepath.Join(releasedSource(t), "configs", "presets", "*.yaml"))
	must(t, err)
	publicKey := publishImage(t, filepath.Join(t.TempDir(), "image"), 1)
	for _, file := range append(presets, filepath.Join(releasedSource(t), "configs", "agent.yaml")) {
		compare(file, "STBAGENT_ACS_URL=https://127.0.0.1/cwmp", "STBAGENT_FIRMWARE_PUBLIC_KEY="+publicKey)
	}

	variables := strings.Split(readSpellings(t, "env"), "\n")
	for _, format := range []string{"yaml", "json", "toml"} {
		text := readSpellings(t, format)
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		must(t, err)
		for name, content := range map[string]string{
			"plain." + format:                    text,
			"windows." + strings.ToUpper(format): "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"),
			"utf16." + format:                    utf16,
		} {
			file := filepath.Join(t.TempDir(), name)
			writeFile(t, file, content)
			compare(file)
			compare(file, variables...)
		}
	}

	// A shell that sources a file with CRLF leaves a CR in each variable.
	empty := filepath.Join(t.TempDir(), "empty.yaml")
	writeFile(t, empty, "")
	compare(empty, strings.Split(strings.ReplaceAll(readSpellings(t, "env"), "\n", "\r\n"), "\n")...)
}

// readSpellings returns a configuration whose values are spelt in unusual ways.
func readSpellings(t *testing.T, format string) string {
	text, err := os.ReadFile(filepath.Join("testdata", "spellings."+format))
	must(t, err)
	return string(text)
}

type checkedSetting struct{ Key, Value, Origin string }

func checkedSettings(t *testing.T, binary, file string, environment []string) (settings map[string]checkedSetting, problems []string) {
	check := exec.Command(binary, "check", "--json", "--config", file)
	check.Env = environment
	output, _ := check.Output() // It fails for the hooks that this machine lacks.
	var report struct {
		Settings []checkedSetting
		Problems []string
	}
	must(t, json.Unmarshal(output, &report))
	settings = map[string]checkedSetting{}
	for _, setting := range report.Settings {
		settings[setting.Key] = setting
	}
	return settings, report.Problems
}
