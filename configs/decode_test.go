package configs

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/jitter"
	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/linux"
)

// sampleFile has a field of each kind that the loader knows.
type sampleFile struct {
	ACS    sampleACS `key:"acs"`
	Device struct {
		OUI                string `key:"oui" required:"true"`
		Serial             string `key:"serial"`
		linux.DeviceConfig `key:",inline"`
	} `key:"device"`
	Jitter   jitter.Policy        `key:"jitter"`
	Hooks    platform.Hooks       `key:"hooks"`
	Identity linux.IdentityConfig `key:"identity"`
	Enable   bool                 `key:"enable"`
	Interval time.Duration        `key:"interval" min:"1s" max:"24h"`
	Port     uint16               `key:"port" min:"1"`
	Offset   int8                 `key:"offset"`
	Verify   string               `key:"verify" oneof:"signature,installer"`
	Brokers  []string             `key:"brokers"`
	Values   map[string]string    `key:"values"`
	Proxy    *sampleACS           `key:"proxy"`
}

type sampleACS struct {
	URL      string `key:"url"`
	Password string `key:"password" secret:"true"`
	PIN      int    `key:"pin" secret:"true"`
}

func (a sampleACS) Validate() error {
	if _, err := url.Parse(a.URL); err != nil {
		return fmt.Errorf("url: %w", err)
	}
	return nil
}

func sampleDefaults() sampleFile {
	return sampleFile{
		Jitter: jitter.DefaultPolicy(), Identity: linux.DefaultIdentityConfig(),
		Enable: true, Interval: time.Hour, Port: 7547, Verify: "signature",
	}
}

// SetEnvironment sets NAME=VALUE variables until its result is called, so that
// the cases of one test do not see each other's.
func SetEnvironment(t *testing.T, environ ...string) (unset func()) {
	var names []string
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
		names = append(names, name)
	}
	return func() {
		for _, name := range names {
			t.Setenv(name, "")
		}
	}
}

func decodeWith(t *testing.T, path string, environ []string, target *sampleFile) ([]Setting, error) {
	defer SetEnvironment(t, environ...)()
	return (&loader{path: path, variables: variablesSet()}).load(target)
}

// decodeSample decodes text as the file agent.EXTENSION, which errors name without its folder.
func decodeSample(t *testing.T, extension, text string, environ ...string) (sampleFile, []Setting, error) {
	t.Helper()
	folder := t.TempDir() + "/"
	if err := os.WriteFile(folder+"agent."+extension, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	file := sampleDefaults()
	file.Device.OUI = "00AB12"
	settings, err := decodeWith(t, folder+"agent."+extension, environ, &file)
	if err != nil {
		err = errors.New(strings.ReplaceAll(err.Error(), folder, ""))
	}
	return file, settings, err
}

func mustDecodeSample(t *testing.T, extension, text string, environ ...string) sampleFile {
	t.Helper()
	file, _, err := decodeSample(t, extension, text, environ...)
	if err != nil {
		t.Fatalf("%s %q: %v", extension, text, err)
	}
	return file
}

func readSample(t testing.TB, extension string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", "sample."+extension))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestEveryFormatAndEncodingMeansTheSame(t *testing.T) {
	want := sampleDefaults()
	want.ACS = sampleACS{URL: "https://acs.example.net/cwmp", Password: "1.10"}
	want.Device.OUI, want.Device.Serial, want.Device.ModelName = "001122", "0123456789012345678901", "Télé 4K"
	want.Jitter.BootMax, want.Jitter.NetworkMax = 1500*time.Millisecond, new(2*time.Minute)
	want.Hooks.Reboot = platform.Command{"/sbin/reboot", "-d", "010", "true"}
	want.Identity.Sources = []linux.SerialSource{{Builtin: "cpuinfo"}, {File: "/factory/sn"}}
	want.Enable, want.Port = false, 8080
	want.Values = map[string]string{"Device.X_ACME.Mode": "Eco", "device.x_acme.mode": "0x1F"}

	for _, extension := range []string{"yaml", "json", "toml"} {
		text := readSample(t, extension)
		utf16 := []byte{0xFF, 0xFE}
		for _, char := range text {
			utf16 = append(utf16, byte(char), byte(char>>8))
		}
		for _, variant := range []string{text, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"), string(utf16)} {
			if got := mustDecodeSample(t, extension, variant); !reflect.DeepEqual(got, want) {
				t.Errorf("%s:\n got %+v\nwant %+v", extension, got, want)
			}
		}
	}
}

func TestIdentifiersKeepTheirSpelling(t *testing.T) {
	layouts := map[string]string{
		"yml":  "device: {serial: %s}\nhooks: {reboot: [x, %[1]s]}",
		"JSON": `{"device":{"serial":%s},"hooks":{"reboot":["x",%[1]s]}}`,
		"toml": "device.serial=%s # it's 007\nhooks = {reboot = ['x', %[1]s]}",
	}
	for extension, layout := range layouts {
		words := []string{"001122", "00E012", "12E345", "00AB12", "0123456789012345678901", "1.10", "true", "0x1F", "1_000", "-0"}
		if extension != "JSON" {
			words = append(words, "2024-01-02", "12:30:45", "+1", "inf")
		}
		for _, word := range words {
			file := mustDecodeSample(t, extension, fmt.Sprintf(layout, word))
			if file.Device.Serial != word || file.Hooks.Reboot[1] != word {
				t.Errorf("%s: %s became %q and %q", extension, word, file.Device.Serial, file.Hooks.Reboot[1])
			}
		}
	}
}

func TestSpellingsOfValues(t *testing.T) {
	for text, want := range map[string]Setting{
		"interval: 90":                              {"interval", "1m30s", FromFile},
		"interval: '1.5'":                           {"interval", "1.5s", FromFile},
		"interval: 1 h 30 m":                        {"interval", "1h30m0s", FromFile},
		"interval:":                                 {"interval", "1h0m0s", FromDefault},
		"interval: ''":                              {"interval", "1h0m0s", FromDefault},
		"jitter: ~":                                 {"jitter.boot_max", "10s", FromDefault},
		"jitter: {wakeup_max: 0}":                   {"jitter.wakeup_max", "0s", FromFile},
		"# nothing":                                 {"jitter.wakeup_max", "", FromDefault},
		"enable: Off":                               {"enable", "false", FromFile},
		"enable: YES":                               {"enable", "true", FromFile},
		"port: 0080":                                {"port", "80", FromFile},
		"port: 80.0":                                {"port", "80", FromFile},
		"verify: Installer":                         {"verify", "installer", FromFile},
		"port: 0x50":                                {"port", "80", FromFile},
		"offset: -128":                              {"offset", "-128", FromFile},
		"brokers: mqtt://a":                         {"brokers", `["mqtt://a"]`, FromFile},
		"hooks: {reboot: [ls, ~, null, '']}":        {"hooks.reboot", `["ls", "~", "null", ""]`, FromFile},
		"---\nport: 1\n---\n":                       {"port", "1", FromFile},
		"identity:":                                 {"identity.sources[2]", "cpuinfo", FromDefault},
		"acs: {password: hunter2}":                  {"acs.password", "(hidden)", FromFile},
		"acs:\n  password: # none yet":              {"acs.password", "", FromDefault},
		"brokers: ['mqtt://u:p@ss@h:1883']":         {"brokers", `["mqtt://[hidden]@h:1883"]`, FromFile},
		"brokers: ['mqtt://hunter2@h']":             {"brokers", `["mqtt://[hidden]@h"]`, FromFile},
		"acs: {url: 'https://h/a?t=hunter2'}":       {"acs.url", "https://h/a?[hidden]", FromFile},
		"acs: {url: 'https://h/a#hunter2'}":         {"acs.url", "https://h/a#[hidden]", FromFile},
		"acs: {url: 'h/?t=hunter2&u=http://b'}":     {"acs.url", "h/?[hidden]", FromFile},
		"hooks: {reboot: [wget, 'h/a?t=hunter2']}":  {"hooks.reboot", `["wget", "h/a?[hidden]"]`, FromFile},
		"values: {a: '“4K”'}":                       {"values.a", "“4K”", FromFile},
		"identity:\n  sources:\n  -\n  - file: /f":  {"identity.sources[0].file", "/f", FromFile},
		"values: {A.b: 1}":                          {"values.A.b", "1", FromFile},
		"x-a: &a {url: a}\nacs: {<<: *a}":           {"acs.url", "a", FromFile},
		"acs: &a {url: a}\nproxy: *a":               {"proxy.url", "a", FromFile},
		"x-a: &a {url: a}\nacs: {<<: [*a], url: b}": {"acs.url", "b", FromFile},
		"identity: {sources: [{uart: {port: /p, reply: x}}]}":    {"identity.sources[0].uart.baud", "115200", FromDefault},
		"identity: {sources: [mac, {file: /f, pattern: '(.)'}]}": {"identity.sources[1].pattern", "(.)", FromFile},
	} {
		if _, settings, err := decodeSample(t, "yaml", text); !slices.Contains(settings, want) {
			t.Errorf("%q: want %v in %v, %v", text, want, settings, err)
		}
	}
}

func TestMistakesAreNamedAndSecretsAreNot(t *testing.T) {
	for _, test := range []struct{ extension, text, want string }{
		{"yaml", "acs:\n  ulr: x", "agent.yaml:2: acs.ulr: unknown key; did you mean url?"},
		{"yaml", "ACS: {}", "did you mean acs?"},
		{"yaml", "acs:\nurl: x", "did you mean acs.url, inside its section?"},
		{"yaml", "acs: {colour: x}", "expected one of url, password, pin"},
		{"yaml", "port: 1\nport: 2", "agent.yaml:1: port: is given again on line 2"},
		{"json", "{\"port\": 1,\n\"port\": 2}", "agent.json:1: port: is given again on line 2"},
		{"toml", "[acs]\n[device]\n[acs]", "agent.toml:1: acs: is given again on line 3"},
		{"toml", "port = 1\nport.x = 2", "port: is given again on line 2"},
		{"yaml", "device: {oui: ''}", "device.oui: is required, in the file or as STBAGENT_DEVICE_OUI"},
		{"yaml", "port: 65536", `port: "65536": expected a whole number from 1 to 65535`},
		{"yaml", "port: 0", "from 1 to 65535"},
		{"yaml", "offset: 128", "from -128 to 127"},
		{"yaml", "interval: 0.5", "expected at least 1s"},
		{"yaml", "interval: 25h", "expected at most 24h"},
		{"yaml", "interval: 1 30", "expected seconds, or a duration"},
		{"yaml", "interval: 1,5", "expected seconds, or a duration"},
		{"yaml", "jitter: {boot_min: -1}", "expected at least 0s"},
		{"yaml", "enable: maybe", "expected true or false"},
		{"yaml", "verify: none", "expected one of signature, installer"},
		{"yaml", "jitter:\n  boot_min: 11", "agent.yaml:2: jitter.boot_min (11s) must not exceed boot_max (10s)"},
		{"yaml", "hooks: {reboot: /sbin/reboot -f}", `hooks.reboot: expected a list, because no shell reads a command: ["/sbin/reboot", "-f"]`},
		{"yaml", "hooks: {reboot: sync; reboot}", `["/bin/sh", "-c", "sync; reboot"]`},
		{"yaml", "identity: {sources: [cpu]}", `identity.sources[0]: "cpu": expected device_tree`},
		{"yaml", "identity: {sources: [{file: a, mac: b}]}", "a list entry of their own"},
		{"yaml", "identity: {sources: [{uart: {port: p}}]}", "identity.sources[0].uart.reply: is required"},
		{"yaml", "brokers: {a: b}", "expected a list"},
		{"yaml", "values: [a]", "expected a section of names and values"},
		{"yaml", "port: 1\n---\nport: 2", "expected one document"},
		{"yaml", "x-a: &a [*a]", "nested more than 32 deep"},
		{"yaml", "x-a: &a [1,1,1,1,1,1,1,1,1,1]\nx-b: &b [" + strings.Repeat("*a,", 99) + "]\nx-c: [" + strings.Repeat("*b,", 99) + "]", "aliases expanded"},
		{"json", strings.Repeat("[", 100) + strings.Repeat("]", 100), "nested more than 32 deep"},
		{"toml", "a = " + strings.Repeat("[", 40) + strings.Repeat("]", 40), "nested more than 32 deep"},
		{"yaml", strings.Repeat("#\n", maxDocumentSize), "larger than 256 kB"},
		{"yaml", "brokers: [" + strings.Repeat("[],", 60) + "]", "and 10 more"},
		{"json", "{\n\"verify\": \"caf\xe9\"}", "agent.json: line 2: expected UTF-8"},
		{"json", "{}\n{}", "expected the file to end"},
		{"json", `{"acs": {`, "the file ends before"},
		{"yaml", "acs:\n\turl: x", "line 2 is indented with a tab"},
		{"toml", "port =\u00A01", "line 1 has a no-break space"},
		{"json", "{\n\t\"port\": 1,\n}", "line 2 ends in a comma"},
		{"json", "// a\n{}", "line 1 is a comment"},
		{"conf", "", "ends in .yaml, .yml, .json or .toml"},

		{"yaml", "acs: {pin: hunter2}", "acs.pin: expected a whole number"},
		{"yaml", "acs: {password:hunter2}", "a colon and a space"},
		{"yaml", "acs:\n  password:hunter2", "acs: expected a section with the keys url"},
		{"yaml", "acs:\n  password:\u00A0hunter2", "acs: expected a section, but a colon in it is followed by a no-break space"},
		{"yaml", "acs:\n  password: *hunter2", "begins with * must be in quotes"},
		{"yaml", "acs:\n  password: !hunter2", "acs.password: a value that begins with ! must be in quotes"},
		{"yaml", "acs:\n  password: &hunter2", "must be in quotes"},
		{"yaml", "acs:\n  password: #hunter2\n  url: x", "must be in quotes"},
		{"yaml", "acs:\n  password: [hunter2]", "must be in quotes"},
		{"yaml", "acs:\n  password: @hunter2", "line 2 has a value that begins with @"},
		{"yaml", "acs:\n  password: “hunter2”", "acs.password: a value begins with a typographic quote"},
		{"yaml", "acs:\n  password: |\n    hunter2\n", "acs.password: the value ends in a line break"},
		{"yaml", "acs: {url: 'http://u:hunter2/x@host'}", "acs.url: not a valid URL"},
		{"yaml", "port: http://u:hunter2@host", `"http://[hidden]@host": expected a whole number`},
		{"yaml", "port: u:hunter2@host", `"[hidden]@host": expected a whole number`},
		{"yaml", "port: http://host/?t=a hunter2", `"http://host/?[hidden]": expected a whole number`},
		{"yaml", "acs: {url: 'http://ho st/?t=hunter2'}", "acs.url: not a valid URL"},
		{"yaml", "hooks: {reboot: 'wget http://host/?t=hunter2 -q'}", `["wget", "http://host/?[hidden]", "-q"]`},
		{"yaml", "acs: {password: a,b,hunter2, url: x}", "acs.password: a value that has a comma must be in quotes"},
		{"json", "{\"acs\":\n{\"password\": hunter2}}", "line 2: invalid character looking for beginning of value"},
		{"toml", "[acs]\npassword = hunter2\n\n\n", "agent.toml: line 2: "},
	} {
		_, _, err := decodeSample(t, test.extension, test.text)
		if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60q:\n got %v\nwant %s", test.text, err, test.want)
		}
	}
}

func TestAllMistakesAreReportedAtOnce(t *testing.T) {
	_, _, err := decodeSample(t, "yaml", "prot: 1\nenable: 2\njitter: {boot_min: 1h}\ndevice: {oui: a, oui: b}", "STBAGENT_INTERVAL=x")
	if err == nil || strings.Count(err.Error(), "\n") != 4 {
		t.Errorf("want five lines, got:\n%v", err)
	}
}

func TestTOMLArraysOfTables(t *testing.T) {
	file := mustDecodeSample(t, "toml", "[[identity.sources]]\nfile = '''a 007'''\n[[identity.sources]]\n[identity.sources.uart]\nport = \"\"\"\n\"1\" 2\"\"\"\nreply = 'x'\n[identity]\nplaceholders = [1]")
	if sources := file.Identity.Sources; len(sources) != 2 || sources[0].File != "a 007" || sources[1].UART.Port != `"1" 2` {
		t.Errorf("got %+v", sources)
	}
}

func TestEnvironmentOverridesTheFile(t *testing.T) {
	for variable, want := range map[string]Setting{
		"STBAGENT_ACS_URL=http://b/?x=1":         {"acs.url", "http://b/?[hidden]", FromEnvironment},
		"STBAGENT_ACS_URL=":                      {"acs.url", "https://acs.example.net/cwmp", FromFile},
		"STBAGENT_DEVICE_MODEL_NAME=[null]":      {"device.model_name", "[null]", FromEnvironment},
		"STBAGENT_JITTER_BOOT_MAX=2.5\r":         {"jitter.boot_max", "2.5s", FromEnvironment},
		"STBAGENT_JITTER_WAKEUP_MAX=3":           {"jitter.wakeup_max", "3s", FromEnvironment},
		"STBAGENT_PROXY={url: p}":                {"proxy.url", "p", FromEnvironment},
		"STBAGENT_BROKERS=mqtt://a, mqtt://b":    {"brokers", `["mqtt://a", "mqtt://b"]`, FromEnvironment},
		`STBAGENT_HOOKS_REBOOT=[a, "b,c", 007]`:  {"hooks.reboot", `["a", "b,c", "007"]`, FromEnvironment},
		"STBAGENT_HOOKS_REBOOT=[]":               {"hooks.reboot", "[]", FromEnvironment},
		"STBAGENT_IDENTITY_SOURCES=[{file: /x}]": {"identity.sources[0].file", "/x", FromEnvironment},
		"STBAGENT_VALUES={A.b: 1}":               {"values.A.b", "1", FromEnvironment},
		"STBAGENT_TEST_PORT=1":                   {"port", "8080", FromFile},
		"STBAGENT_SERVICE_HOST=192.0.2.1":        {"port", "8080", FromFile},
	} {
		if _, settings, err := decodeSample(t, "yaml", readSample(t, "yaml"), variable); !slices.Contains(settings, want) {
			t.Errorf("%q: want %v in %v, %v", variable, want, settings, err)
		}
	}
	for variable, want := range map[string]string{
		"STBAGENT_ASC_URL=x":           "STBAGENT_ASC_URL: unknown variable; did you mean STBAGENT_ACS_URL?",
		"STBAGENT_ACS_COLOUR=x":        "STBAGENT_ACS_COLOUR: unknown variable",
		"STBAGENT_PORT=x":              `STBAGENT_PORT: port: "x": expected a whole number`,
		"STBAGENT_HOOKS_REBOOT=a b":    `["a", "b"]`,
		"STBAGENT_BROKERS=[a":          "expected a list such as",
		"STBAGENT_JITTER_BOOT_MIN=100": "STBAGENT_JITTER_BOOT_MIN: jitter.boot_min",
	} {
		if _, _, err := decodeSample(t, "yaml", "", variable); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s:\n got %v\nwant %s", variable, err, want)
		}
	}
}

func TestEnvironmentAloneLeavesSharedDefaultsAlone(t *testing.T) {
	shared := time.Minute
	file := sampleDefaults()
	file.Jitter.NetworkMax = &shared
	if _, err := decodeWith(t, "", []string{"STBAGENT_DEVICE_OUI=001122", "STBAGENT_JITTER_NETWORK_MAX=1"}, &file); err != nil {
		t.Fatal(err)
	}
	if file.Device.OUI != "001122" || *file.Jitter.NetworkMax != time.Second || shared != time.Minute || file.Proxy != nil {
		t.Errorf("got %+v, and the default is %v", file, shared)
	}
}

func TestAbsentFileIsErrNotExist(t *testing.T) {
	if _, err := decodeWith(t, filepath.Join(t.TempDir(), "agent.yaml"), nil, new(sampleFile)); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	extensions := []string{"yaml", "json", "toml"}
	for i, extension := range extensions {
		f.Add(uint8(i), readSample(f, extension), "[mac, {file: a}]")
	}
	f.Fuzz(func(t *testing.T, format uint8, text, sources string) {
		if strings.Contains(sources, "\x00") {
			return // No variable can hold it.
		}
		file, settings, err := decodeSample(t, extensions[format%3], text, "STBAGENT_IDENTITY_SOURCES="+sources)
		if err == nil && (file.Device.OUI == "" || file.Interval < time.Second || file.Port == 0) {
			t.Errorf("accepted %+v", file)
		}
		for _, setting := range settings {
			if setting.Key == "acs.password" && setting.Value != "" && setting.Value != hiddenText {
				t.Errorf("showed %v", setting)
			}
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	for _, extension := range []string{"yaml", "json", "toml"} {
		b.Run(extension, func(b *testing.B) {
			for b.Loop() {
				file := sampleDefaults()
				if _, err := (&loader{path: "testdata/sample." + extension}).load(&file); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
