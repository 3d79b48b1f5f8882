package configs_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/agent/mqttstatus"
	"github.com/stbagent/stbagent/agent/usp"
	"github.com/stbagent/stbagent/configs"
)

func loadText(t *testing.T, text string, environ ...string) (*configs.File, []configs.Setting, error) {
	t.Helper()
	defer configs.SetEnvironment(t, environ...)()
	return configs.Load(writeYAML(t, text), configs.Optional("status", new(mqttstatus.DefaultConfig())), configs.Optional("usp", new(usp.Config)))
}

func TestAnnotatedFileShowsEveryDefault(t *testing.T) {
	content, err := os.ReadFile("agent.yaml")
	if err != nil {
		t.Fatal(err)
	}
	_, defaults, err := loadText(t, string(content))
	if err != nil {
		t.Fatal(err)
	}
	_, shown, err := loadText(t, regexp.MustCompile(`(?m)^( *)#(\w)`).ReplaceAllString(string(content), "$1$2"))
	if err != nil || len(shown) != len(defaults) {
		t.Fatalf("%d settings against %d: %v", len(shown), len(defaults), err)
	}
	for i, setting := range defaults {
		if shown[i].Value != setting.Value {
			t.Errorf("%s: the file shows %q, but the default is %q", setting.Key, shown[i].Value, setting.Value)
		}
		name, _, _ := strings.Cut(setting.Key[strings.LastIndexByte(setting.Key, '.')+1:], "[")
		if !strings.Contains(string(content), name) {
			t.Errorf("%s is not in the file", setting.Key)
		}
	}
}

const minimal = "acs: {url: 'https://acs.example.net/'}\ndevice: {manufacturer: Acme, oui: 001122, product_class: 007}\n"

func TestMinimalFile(t *testing.T) {
	file, _, err := loadText(t, minimal, "STBAGENT_STATE_DIR=/data", "STBAGENT_DEVICE_OUI=00:ab:12")
	if err != nil {
		t.Fatal(err)
	}
	if device := file.Agent.Device; device.OUI != "00AB12" || device.ProductClass != "007" || file.RunDir != "/data" || file.Agent.DownloadDir != "/data" {
		t.Errorf("device %+v, folders %q and %q", device, file.RunDir, file.Agent.DownloadDir)
	}
}

func TestBadValuesNameTheirKey(t *testing.T) {
	for variable, key := range map[string]string{
		"ACS_URL=acs.example.net":                  "acs.url",
		"ACS_URL=http://me:pw@example.net/":        "acs.url",
		"ACS_URL=http://example.net:99999/":        "acs.url",
		"ACS_KEY_FILE=/key.pem":                    "acs.cert_file",
		"ACS_CWMP_VERSION=2":                       "acs.cwmp_version",
		"DEVICE_OUI=1122":                          "device.oui",
		"JITTER_BOOT_MIN=11":                       "jitter.boot_min",
		"JITTER_BOOT_MAX=-1":                       "jitter.boot_max",
		"PERIODIC_INTERVAL=0":                      "periodic.interval",
		"PERIODIC_INTERVAL=1500ms":                 "periodic.interval",
		"RETRY_MINIMUM_WAIT=1.5":                   "retry.minimum_wait",
		"DATA_MODEL_ROOT=InternetGateway:1":        "data_model.root",
		"LOG_LEVEL=loud":                           `log.level: "loud": expected one of debug`,
		"DEVICE_SERIAL=" + strings.Repeat("9", 65): "device.serial",
	} {
		if _, _, err := loadText(t, minimal, "STBAGENT_"+variable); err == nil || !strings.Contains(err.Error(), key) || strings.Contains(err.Error(), "pw") {
			t.Errorf("%s: %v", variable, err)
		}
	}
}

func TestSecretVendorValueIsHidden(t *testing.T) {
	_, settings, err := loadText(t, minimal+`vendor:
  parameters:
    - {name: Device.X_001122_PIN, value: hunter2, secret: true, writable: true}
    - {name: Device.X_001122_Colour, value: black}
`)
	for key, value := range map[string]string{"vendor.parameters[0].value": "(hidden)", "vendor.parameters[1].value": "black"} {
		if !slices.Contains(settings, configs.Setting{Key: key, Value: value, Origin: configs.FromFile}) {
			t.Errorf("%s is not shown as %s: %v", key, value, err)
		}
	}
}
