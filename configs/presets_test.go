package configs

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"aead.dev/minisign"

	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/linux"
)

// These tests never run a preset's hooks, which would reboot or flash this machine.

func TestPresetsLoad(t *testing.T) {
	presets, _ := filepath.Glob("presets/*.yaml")
	if len(presets) == 0 {
		t.Fatal("no presets")
	}
	key, _, _ := minisign.GenerateKey(nil) // The QEMU image has it in a file.
	for _, preset := range presets {
		t.Run(filepath.Base(preset), func(t *testing.T) {
			t.Setenv("STBAGENT_FIRMWARE_PUBLIC_KEY", key.String())
			file, _, err := Load(preset)
			if err != nil {
				t.Fatal(err)
			}
			inMemory := func(folder string) bool {
				parent := filepath.Dir(folder)
				return parent == "/run" || parent == "/var/run" || parent == "/dev" || parent == "/tmp"
			}
			if !inMemory(file.RunDir) || inMemory(file.StateDir) || file.StateDir == Default().StateDir && file.StateCopy == "" {
				t.Errorf("run_dir is %s and state_dir is %s; want a tmpfs and a data partition", file.RunDir, file.StateDir)
			}
			hooks := file.Agent.Hooks
			if !strings.Contains(strings.Join(hooks.FactoryReset, " "), "/libexec/stbagent/") {
				t.Errorf("factory_reset is %q; want one of the scripts that erase the subscriber's data", hooks.FactoryReset)
			}
			if done := hooks.FactoryResetDone; filepath.Dir(done) != file.StateDir || filepath.Base(preset) != "android.yaml" && !slices.Contains(hooks.FactoryReset, done) {
				t.Errorf("factory_reset_done is %q; want a file in state_dir that the hook makes", done)
			}
			for _, hook := range []platform.Command{hooks.Reboot, hooks.FactoryReset, hooks.InstallFirmware} {
				if len(hook) == 0 || !filepath.IsAbs(hook[0]) {
					t.Fatalf("hooks are %q; want each with an absolute path", hooks)
				}
				if _, script, ours := strings.Cut(hook[0], "/libexec/stbagent/"); ours {
					if _, err := os.Stat("../scripts/hooks/" + script); err != nil {
						t.Error(err)
					}
				}
			}
		})
	}
}

func TestPresetsIdentifyTheirBoxes(t *testing.T) {
	for _, board := range []struct {
		preset, serial, version string
		files                   map[string]string
	}{
		{"linux", "10000000a1b2c3d4", "2.1", map[string]string{
			"proc/device-tree/serial-number": "10000000a1b2c3d4\x00",
			"etc/os-release":                 "NAME=Acme\nVERSION_ID=2.1\n",
		}},
		{"enigma2", "H7S19A004211", "7.4-20260301", map[string]string{
			"proc/stb/info/sn":  "H7S19A004211\n",
			"etc/image-version": "version=7.4\nbuild=20260301\n",
		}},
		{"android", "AML905X40021", "4711", map[string]string{
			"proc/cmdline":      "init=/init androidboot.serialno=AML905X40021 mac=00:15:18:01:81:31\n",
			"system/build.prop": "ro.build.version.incremental=4711\n",
		}},
	} {
		t.Run(board.preset, func(t *testing.T) {
			root := t.TempDir()
			for name, content := range board.files {
				path := filepath.Join(root, name)
				if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
					t.Fatal(err)
				}
				if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			t.Setenv("STBAGENT_PLATFORM_ROOT", root)
			file, _, err := Load("presets/" + board.preset + ".yaml")
			if err != nil {
				t.Fatal(err)
			}
			box := linux.New(file.Linux(), nil)
			serial, err := box.Identify(t.Context())
			if version := box.Describe().SoftwareVersion.Value; err != nil || serial.Value != board.serial || version != board.version {
				t.Errorf("serial %q (%v) and version %q; want %q and %q", serial.Value, err, version, board.serial, board.version)
			}
		})
	}
}
