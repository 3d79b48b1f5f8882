package configs_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/configs"
)

type fanConfig struct {
	Mode     string        `key:"mode" oneof:"auto,quiet"`
	Interval time.Duration `key:"interval" min:"1s"`
	Password string        `key:"password" secret:"true"`
}

func writeYAML(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "agent.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestOptionalSectionIsReadLikeAnyOther(t *testing.T) {
	fan := fanConfig{Mode: "auto", Interval: time.Minute}
	path := writeYAML(t, minimal+"fan: {password: 1.10}")
	t.Setenv("STBAGENT_FAN_MODE", "Quiet")
	_, settings, err := configs.Load(path, configs.Optional("fan", &fan))
	if want := (fanConfig{Mode: "quiet", Interval: time.Minute, Password: "1.10"}); err != nil || fan != want {
		t.Fatalf("got %+v, %v", fan, err)
	}
	if !slices.Contains(settings, configs.Setting{Key: "fan.password", Value: "(hidden)", Origin: configs.FromFile}) {
		t.Errorf("got %v", settings)
	}

	_, _, err = configs.Load(writeYAML(t, minimal+"fan: {interval: 0}"), configs.Optional("fan", &fan))
	if err == nil || !strings.Contains(err.Error(), "agent.yaml:3: fan.interval: ") {
		t.Errorf("got %v", err)
	}
}

func TestLeftOutSectionMustBeEmpty(t *testing.T) {
	t.Setenv("STBAGENT_FAN_MODE", "")
	for _, text := range []string{"", "fan:", "fan: {}", "fan:\n  #mode: auto"} {
		if _, _, err := configs.Load(writeYAML(t, minimal+text), configs.LeftOut("fan")); err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
	path := writeYAML(t, minimal+"fan: {mode: auto}")
	t.Setenv("STBAGENT_FAN_PASSWORD", "hunter2")
	_, _, err := configs.Load(path, configs.LeftOut("fan"))
	if want := path + ":3: fan: not in this build\nSTBAGENT_FAN_PASSWORD: fan: not in this build"; err == nil || err.Error() != want {
		t.Errorf("got %v\nwant %s", err, want)
	}
}

func TestLoadOnlyIgnoresOtherKeysButNotTypos(t *testing.T) {
	path := writeYAML(t, "acs: {url: nonsense, colour: red}\nfan: {mode: auto}\njitter: {boot_max: 90}")
	t.Setenv("STBAGENT_ACS_TIMEOUT", "never")
	t.Setenv("STBAGENT_STATE_DIR", "/data")
	file, err := configs.LoadOnly(path, "jitter", "state_dir")
	if err != nil || file.Agent.Jitter.BootMax != 90*time.Second || file.StateDir != "/data" {
		t.Fatalf("got %+v, %v", file, err)
	}
	if file, err := configs.LoadOnlyFromFile(path, "state_dir"); err != nil || file.StateDir == "/data" {
		t.Errorf("got %+v, %v", file, err)
	}
	for text, want := range map[string]string{
		"boot_max: 90":             "did you mean jitter.boot_max",
		"jiter: {boot_max: 90}":    "did you mean jitter?",
		"jitter: {boot_max: 25h}":  "jitter.boot_max",
		"jitter: {boot_maxx: 25s}": "did you mean boot_max?",
	} {
		if _, err := configs.LoadOnly(writeYAML(t, text), "jitter"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
}
