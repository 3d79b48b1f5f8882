package hook

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/platform"
)

func TestCommandsGetNoSettingsButTheFolders(t *testing.T) {
	for _, name := range []string{"ACS_PASSWORD", "ACS_URL", "VENDOR_PARAMETERS", "PASSWORD"} {
		t.Setenv("STBAGENT_"+name, "hunter2")
	}
	kept := []string{"STBAGENT_STATE_DIR", "STBAGENT_RUN_DIR", "VENDOR_BOARD"}
	for _, name := range kept {
		t.Setenv(name, "kept")
	}
	ofHook, err := Exec{}.Run(t.Context(), platform.Command{"env"}, nil)
	if err != nil {
		t.Fatal(err)
	}

	record := filepath.Join(t.TempDir(), "record")
	if err := (Detached{}).Start(platform.Command{"sh", "-c", `env >"$0"`, record + ".env"}, record); err != nil {
		t.Fatal(err)
	}
	if err := (Detached{}).Wait(t.Context(), record); err != nil {
		t.Fatal(err)
	}
	ofInstaller, err := os.ReadFile(record + ".env")
	if err != nil {
		t.Fatal(err)
	}

	for who, variables := range map[string]string{"hook": string(ofHook), "installer": string(ofInstaller)} {
		if strings.Contains(variables, "hunter2") {
			t.Errorf("the %s got a secret", who)
		}
		for _, name := range kept {
			if !strings.Contains(variables, name+"=kept\n") {
				t.Errorf("the %s lacks %s", who, name)
			}
		}
	}
}
