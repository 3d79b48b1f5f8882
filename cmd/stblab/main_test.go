//go:build linux

package main

import (
	"bufio"
	"context"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/lab/fleet"
	"github.com/stbagent/stbagent/lab/plan"
	"github.com/stbagent/stbagent/lab/tune"
)

// commandTime is more than any command needs. It ends a server that a mistaken line has started.
const commandTime = 3 * time.Minute

func stblab(t *testing.T, line string) (status int, stdout, stderr string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), commandTime)
	defer cancel()
	var out, errs strings.Builder
	status = run(ctx, strings.Fields(line), &out, &errs)
	if ctx.Err() != nil {
		t.Fatalf("%s did not end:\n%s%s", line, &out, &errs)
	}
	return status, out.String(), errs.String()
}

func decode[Result any](t *testing.T, line string) (result Result) {
	t.Helper()
	status, stdout, stderr := stblab(t, line+" --json")
	if err := json.Unmarshal([]byte(stdout), &result); status != 0 || err != nil {
		t.Fatalf("%s: status %d, %v\n%s", line, status, err, stderr)
	}
	return result
}

func writeFile(t *testing.T, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// writeCertificate returns the files of one that names 127.0.0.1.
func writeCertificate(t *testing.T) (certificate, keyFile string) {
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	key, _ := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	keyFile = writeFile(t, "key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	certificate = writeFile(t, "cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}))
	return certificate, keyFile
}

// startACS returns the URL that it prints.
func startACS(t *testing.T, flags string) string {
	t.Helper()
	return startServer(t, "acs --quiet --listen 127.0.0.1:0 "+flags)
}

// startServer runs a command until the test ends, and returns the first line that it prints.
func startServer(t *testing.T, line string) string {
	t.Helper()
	ctx, stop := context.WithCancel(context.Background())
	reader, writer := io.Pipe()
	ended := make(chan int)
	go func() {
		status := run(ctx, strings.Fields(line), writer, t.Output())
		writer.Close()
		ended <- status
	}()
	t.Cleanup(func() {
		stop()
		if status := <-ended; status != 0 {
			t.Errorf("%s: status %d", line, status)
		}
	})
	url, _ := bufio.NewReader(reader).ReadString('\n')
	go io.Copy(io.Discard, reader) //nolint:errcheck // it ends with the command
	return strings.TrimSpace(url)
}

func TestMistakesAreNamed(t *testing.T) {
	url := startACS(t, "--control "+filepath.Join(t.TempDir(), "control"))
	for line, want := range map[string]string{
		"":                                     "Usage",
		"storm":                                `no command "storm"`,
		"plan --devices 5":                     "--capacity is required",
		"plan --boot-max -1":                   "not negative",
		"plan --devices 5 --capacity 5 extra":  `"extra"`,
		"fleet --devices 5":                    "--acs is required",
		"fleet --devices 5 --acs 127.0.0.1:1":  "http or https URL",
		"fleet --devices 0 --acs http://[::1]": "devices must",
		"plan --devices 100,000":               "expected a whole number",
		"plan --colour":                        "unknown flag: --colour",
		"acs set A -- --json":                  `PATH=VALUE, not "--json"`,
		"plan --devices 0 --capacity 5":        "devices must",
		"fleet --devices 1 --acs http://[::1] --outage 5":                          "needs --scenario outage",
		"fleet --devices 1 --acs http://[::1] --scenario outage --outage 2562047h": "outage must be at most",
		"acs set A Device.N=a\x01":                                                 "XML cannot carry",
		"acs set A Device.N=caf\xe9":                                               "XML cannot carry",
		"acs --without cache":                                                      "address-cache",
		"acs --tls-cert a.pem":                                                     "together",
		"merge":                                                                    "name the files",
		"tune --devices 5":                                                         "--acs is required",
		"tune --devices 0 --acs ACS":                                               "devices must",
		"tune --devices 5 --acs ACS --max-rate 1e9":                                "max-rate must",
		"fleet --devices 4 --acs ACS --shards 4":                                   "given together",
		"fleet --devices 4 --acs ACS --shards 4 --shard 4":                         "from 0 to 3",
		"fleet --devices 4 --acs ACS --shards 4 --shard 0":                         "need start-at",
		"fleet --devices 4 --acs ACS --start-at 14:00":                             "with its zone",
		"fleet --devices 4 --acs ACS --start-at 2001-01-01T00:00:00Z":              "within the next",
		"plan --devices 5 --capacity 2,5":                                          "such as 500 or 2.5",
		"acs format":                                                               `no command "format"`,
		"acs upgrade A f --window 1h":                                              "a window such as",
		"acs upgrade A f --window 0-1h --delay 5":                                  "no --delay",
		"acs schedule-inform A 500ms":                                              "whole number of seconds",
		"genieacs --oui 12 --product-class Box":                                    "six hexadecimal",
		"acs get A":                                                                "BOX PATH...",
		"acs set A Device.N":                                                       "PATH=VALUE",
		"acs notify A Device.N --level loud":                                       "passive",
	} {
		if status, stdout, stderr := stblab(t, strings.Replace(line, "--acs ACS", "--acs "+url, 1)); status != 2 || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%q: status %d, want %q in %s", line, status, want, stderr)
		}
	}
}

func TestEveryCommandHasHelp(t *testing.T) {
	var names []string
	for _, c := range commands() {
		names = append(names, c.name)
	}
	for _, v := range verbs() {
		names = append(names, "acs "+v.name)
	}
	for _, v := range uspOperator().verbs {
		names = append(names, "usp "+v.name)
	}
	for _, name := range names {
		if status, stdout, _ := stblab(t, name+" --help"); status != 0 || !strings.HasPrefix(stdout, "Usage: stblab "+name) {
			t.Errorf("%s: status %d, %s", name, status, stdout)
		}
	}
}

func TestThePastedLinesLoadInTheAgent(t *testing.T) {
	// The second needs a longer interval too.
	for _, site := range []string{"plan --devices 2000 --capacity 100", "plan --devices 3000 --capacity 1", "plan --devices 1 --capacity 9"} {
		first := decode[plan.Plan](t, site)
		withFile := site + " --config " + writeFile(t, "agent.yaml", []byte(first.Config))
		if second := decode[plan.Plan](t, withFile); !reflect.DeepEqual(second.Current, first.Recommended) {
			t.Errorf("%s gave %+v\nnot %+v", first.Config, second.Current, first.Recommended)
		}
		if third := decode[plan.Plan](t, withFile+" --boot-max 7"); third.Current.BootMaxSeconds != 7 {
			t.Errorf("the flag lost to the file: %+v", third.Current)
		}
	}
}

func TestPlanNeedsNoneOfTheBoxsFiles(t *testing.T) {
	file := writeFile(t, "agent.yaml", []byte("jitter: {boot_max: 33}\nfirmware: {public_key: /absent.pub}\ncontrol: {group: absent}\n"))
	if got := decode[plan.Plan](t, "plan --devices 0100 --capacity 010 --config "+file); got.Current.BootMaxSeconds != 33 || got.Devices != 100 || got.Capacity != 10 {
		t.Errorf("got %+v", got)
	}
}

func TestAFleetMeetsTheACSOverTLSAndDigest(t *testing.T) {
	certificate, keyFile := writeCertificate(t)
	t.Setenv("TMPDIR", t.TempDir())
	t.Setenv(passwordVariable, "secret")
	if status, _, stderr := stblab(t, "acs list"); status != 1 || !strings.Contains(stderr, "no ACS is running") {
		t.Errorf("status %d, %s", status, stderr)
	}
	url := startACS(t, "--username box --tls-cert "+certificate+" --tls-key "+keyFile)

	if status, _, stderr := stblab(t, "fleet --devices 1 --acs "+url+" --ca-file "+os.DevNull); status != 1 || !strings.Contains(stderr, "is empty") {
		t.Errorf("status %d, %s", status, stderr)
	}

	page := filepath.Join(t.TempDir(), "fleet.html")
	result := decode[fleet.Result](t, "fleet --devices 5 --boot-max 0 --duration 20 --until-all-in --username box --acs "+url+" --ca-file "+certificate+" --report "+page)
	if result.Succeeded != 5 || result.Failed != 0 {
		t.Errorf("got %+v", result)
	}
	if html, _ := os.ReadFile(page); strings.Count(string(html), `<div class="desktop"><svg`) != 2 {
		t.Errorf("the report is %s", html)
	}
	if boxes := decode[[]map[string]string](t, "acs list"); len(boxes) != 5 || boxes[4]["serial"] != "SIM00000005" {
		t.Errorf("got %v", boxes)
	}
	if _, stdout, _ := stblab(t, "acs events SIM00000002"); strings.Count(stdout, "SIM00000002") != 2 || !strings.Contains(stdout, "0 BOOTSTRAP") {
		t.Errorf("got %s", stdout)
	}
	if status, _, stderr := stblab(t, "acs reboot SIM9"); status != 1 || !strings.Contains(stderr, `no box "SIM9"`) {
		t.Errorf("status %d, %s", status, stderr)
	}
}

func TestAFleetTakesItsSettingsButNotItsACSFromAFile(t *testing.T) {
	url := startACS(t, "--control "+filepath.Join(t.TempDir(), "control"))
	file := writeFile(t, "agent.yaml", []byte("acs: {url: "+url+"/other}\njitter: {boot_max: 20ms}\nperiodic: {interval: 2h}\n"))
	line := "fleet --devices 2 --acs " + url + " --config " + file
	if got := decode[fleet.Result](t, line); got.BootMaxSeconds != 0.02 || got.IntervalSeconds != 7200 || got.ACS != url || got.DevicesIn != 2 {
		t.Errorf("got %+v", got)
	}
	if got := decode[fleet.Result](t, line+" --boot-max 0 --interval 0"); got.BootMaxSeconds != 0 || got.IntervalSeconds != 0 {
		t.Errorf("the flags lost to the file: %+v", got)
	}
}

func TestTunesAnswerSuitsTheAgent(t *testing.T) {
	url := startACS(t, "--control "+filepath.Join(t.TempDir(), "control"))
	// One step and a short trial. Whether that passes depends on the machine, and the answer is printed either way.
	_, stdout, stderr := stblab(t, "tune --json --max-rate 2 --devices 2 --interval 1 --oui 00cafe --acs "+url)
	var got tune.Result
	if err := json.Unmarshal([]byte(stdout), &got); err != nil {
		t.Fatalf("%v\n%s", err, stderr)
	}
	want := []tune.Parameter{
		{Name: "Device.ManagementServer.X_00CAFE_Jitter.BootMinMs"},
		{Name: "Device.ManagementServer.X_00CAFE_Jitter.BootMaxMs", Value: int64(got.BootMaxSeconds) * 1000},
		{Name: "Device.ManagementServer.PeriodicInformInterval", Value: 60},
	}
	if !reflect.DeepEqual(got.Parameters, want) {
		t.Errorf("got %v", got.Parameters)
	}
	pasted := decode[plan.Plan](t, "plan --devices 2 --capacity 2 --config "+writeFile(t, "agent.yaml", []byte(got.Config)))
	if pasted.Current.BootMaxSeconds != got.BootMaxSeconds || pasted.Current.IntervalSeconds != 60 {
		t.Errorf("%s gave %+v", got.Config, pasted.Current)
	}
}

func FuzzDuration(f *testing.F) {
	for _, text := range []string{"90", "0.5", "1h30m", "-1", "1e3", "NaN"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var first, second durationValue
		if first.Set(text) == nil && (second.Set(first.String()) != nil || first != second || first < 0) {
			t.Errorf("%q gave %v, then %v", text, time.Duration(first), time.Duration(second))
		}
	})
}
