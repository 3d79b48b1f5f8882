// Package configs loads the agent's configuration file. The folder also holds
// the annotated default file and the board presets.
package configs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/agent/control"
	"github.com/stbagent/stbagent/agent/cwmp/management"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/platform/linux"
)

// DefaultPath is read when no file is named.
const DefaultPath = "/etc/stbagent/agent.yaml"

// The values of platform.kind.
const (
	KindLinux     = "linux"
	KindSimulated = "sim"
)

// File is the whole configuration.
type File struct {
	Device   Device               `key:"device"`
	Agent    agent.Config         `key:",inline"`
	Platform Platform             `key:"platform"`
	Identity linux.IdentityConfig `key:"identity"`
	Control  control.Config       `key:"control"`
	Log      Log                  `key:"log"`
	StateDir string               `key:"state_dir" required:"true"`
	RunDir   string               `key:"run_dir"`
	// StateMount is a mount point to wait for before the state is read.
	StateMount string `key:"state_mount"`
	// StateCopy is a folder that keeps the state while an upgrade erases StateDir.
	StateCopy string `key:"state_copy"`
}

// StatePlace says where the state is kept.
func (f *File) StatePlace() state.Place {
	return state.Place{Dir: f.StateDir, Mount: f.StateMount, Copy: f.StateCopy}
}

// Device is the section "device", which the agent and the platform share.
type Device struct {
	Names    management.Device  `key:",inline"`
	Detected linux.DeviceConfig `key:",inline"`
}

// Platform is the section "platform".
type Platform struct {
	Kind  string               `key:"kind" oneof:"linux,sim"`
	Linux linux.PlatformConfig `key:",inline"`
}

// Log is the section "log".
type Log struct {
	Level  slog.Level `key:"level" oneof:"debug,info,warn,error"`
	Format string     `key:"format" oneof:"text,json"`
	// Trace logs every HTTP message of a session, with secrets hidden.
	Trace bool `key:"trace"`
}

// Default lacks only the ACS's URL and the device's names.
func Default() File {
	return File{
		Agent:    agent.DefaultConfig(),
		Platform: Platform{Kind: KindLinux, Linux: linux.DefaultPlatformConfig()},
		Identity: linux.DefaultIdentityConfig(),
		Log:      Log{Format: "text"},
		StateDir: "/var/lib/stbagent",
	}
}

// Load reads the file at path and then the environment. An empty path means
// DefaultPath, which need not exist if the environment says enough.
func Load(path string, sections ...Section) (*File, []Setting, error) {
	return load(&loader{path: path, sections: sections, variables: variablesSet()})
}

// LoadOnly is Load for a program that needs few top-level keys. The others are
// neither read nor checked, so it does not depend on the box's other files, the
// agent's own environment or the features of the agent's build.
func LoadOnly(path string, keys ...string) (*File, error) {
	file, _, err := load(&loader{path: path, only: keys, variables: variablesSet()})
	return file, err
}

// LoadOnlyFromFile is LoadOnly without the environment, for a program that does not run on the box.
func LoadOnlyFromFile(path string, keys ...string) (*File, error) {
	file, _, err := load(&loader{path: path, only: keys})
	return file, err
}

func load(l *loader) (*File, []Setting, error) {
	if l.path == "" {
		if _, err := os.Stat(DefaultPath); !errors.Is(err, fs.ErrNotExist) {
			l.path = DefaultPath
		}
	}
	file := Default()
	settings, err := l.load(&file)
	if err != nil && l.path == "" {
		err = fmt.Errorf("%s does not exist, and --config names no other file\n%w", DefaultPath, err)
	}
	if err != nil {
		return nil, nil, err
	}
	file.Agent.Device = file.Device.Names
	file.Agent.WaitForReady = file.Control.WaitForReady
	file.RunDir = cmp.Or(file.RunDir, file.StateDir)
	file.Agent.DownloadDir = cmp.Or(file.Agent.DownloadDir, file.StateDir)
	if l.only == nil {
		// What is left to check lies between sections.
		if err := file.Agent.Validate(); err != nil {
			return nil, nil, err
		}
	}
	return &file, settings, nil
}

// Linux gathers what a real box needs.
func (f *File) Linux() linux.Config {
	return linux.Config{Platform: f.Platform.Linux, Identity: f.Identity, Device: f.Device.Detected}
}
