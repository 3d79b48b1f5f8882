package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/agent/status"
	"github.com/stbagent/stbagent/configs"
	"github.com/stbagent/stbagent/internal/redact"
	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/linux"
)

const checkTimeout = time.Minute

// checkReport is what `stbagent check` prints. In Detected and Stored, Origin
// is the value's source.
type checkReport struct {
	Settings []configs.Setting `json:"settings"`
	Detected []configs.Setting `json:"detected"`
	Stored   []configs.Setting `json:"stored"`
	// Warnings may be mistakes, or right for another box.
	Warnings []string `json:"warnings"`
	Problems []string `json:"problems"`
}

// check changes nothing and contacts no ACS, so it is safe beside a running agent.
func check(args []string, out io.Writer) error {
	flags := newFlags()
	asJSON := flags.Bool("json", false, "")
	withDefaults := flags.Bool("all", false, "")
	// Empty lists are [] in JSON, where nil ones would be null.
	none := []configs.Setting{}
	report := checkReport{Settings: none, Detected: none, Stored: none, Warnings: []string{}, Problems: []string{}}
	wirings := features()
	file, settings, problems := load(flags, args, wirings)
	if problems == nil {
		ctx, cancel := context.WithTimeout(context.Background(), checkTimeout)
		defer cancel()
		report.Settings = settings
		problems = errors.Join(report.inspect(ctx, file, wirings), report.checkInstallation(file))
	}
	if problems != nil {
		report.Problems = strings.Split(problems.Error(), "\n")
	}
	if *asJSON && !errors.Is(problems, pflag.ErrHelp) {
		return errors.Join(problems, json.NewEncoder(out).Encode(report))
	}
	report.print(out, *withDefaults)
	if problems == nil {
		fmt.Fprintln(out, "The configuration is valid.")
	}
	return problems
}

func (r *checkReport) inspect(ctx context.Context, file *configs.File, wirings []wiring) error {
	r.warnOfCleartext("acs.url", file.Agent.ACS.URL, file.Agent.ACS.AllowCleartextBasic)
	deps, err := boxDeps(file, wirings)
	if err != nil {
		return err
	}
	if deps.Store, err = state.Peek(file.StateDir); err != nil {
		return fmt.Errorf("state_dir: %w", err)
	}
	serial, err := agent.Serial(ctx, &file.Agent, deps.Box, deps.Store)
	if err != nil {
		return err
	}
	config := file.Agent
	config.Device.Serial = serial.Value
	deps.Log = slog.New(warningHandler{warnings: &r.Warnings})
	deps.Features = append(deps.Features, new(recentLog).parameters(file.Log))
	box, err := agent.New(ctx, &config, deps)
	if err != nil {
		return err
	}
	if current := box.Status(); current.ACSSource != status.FromFile {
		r.warnOfCleartext("the stored ACS URL", current.ACSURL, config.ACS.AllowCleartextBasic)
	}
	for _, each := range wirings {
		if each.check != nil {
			each.check(ctx, box.Model(), deps.Log)
		}
	}

	described := deps.Box.Describe()
	r.detected("serial", serial)
	r.detected("model", described.Model)
	r.detected("hardware_version", described.HardwareVersion)
	r.detected("software_version", described.SoftwareVersion)
	if host, ok := deps.Box.(*linux.Box); ok {
		r.warnOfFixedVersion(host, file)
	}
	address := platform.Finding{Source: cmp.Or(file.Platform.Linux.Interface, "route to the ACS")}
	if found, err := box.FindAddress(ctx); err != nil {
		address.Source = err.Error()
	} else {
		address.Value = found.String()
	}
	r.detected("ip_address", address)
	r.detected("boot_id", platform.Finding{Value: deps.Box.BootID(), Source: file.Platform.Kind})
	clock := platform.Finding{Value: deps.Box.Now().Format(time.RFC3339), Source: "set"}
	switch {
	case !deps.Box.ClockTrusted():
		clock.Source = "not set, so certificate dates are not checked"
	case !platform.ClockKnownSet(deps.Box):
		clock.Source = "plausible but not known to be set, so only the expiry of certificates is checked"
	}
	r.detected("clock", clock)

	for _, stored := range box.Model().StoredValues(ctx) {
		value := redact.URL(stored.Value)
		if stored.Secret {
			value = redact.Hidden
		}
		r.Stored = append(r.Stored, configs.Setting{Key: stored.Path, Value: value, Origin: "state"})
	}
	return nil
}

// warnOfCleartext warns of any http:// ACS, since only a session shows whether it asks for Basic.
func (r *checkReport) warnOfCleartext(subject, acsURL string, allowed bool) {
	if !strings.HasPrefix(strings.ToLower(acsURL), "http://") {
		return
	}
	consequence := "every session fails unless acs.allow_cleartext_basic is set"
	if allowed {
		consequence = "acs.allow_cleartext_basic lets the password go in clear text"
	}
	r.Warnings = append(r.Warnings, subject+" begins with http://; if that ACS asks for Basic authentication, "+consequence)
}

// warnOfFixedVersion warns of a software version that an upgrade would leave as it is.
func (r *checkReport) warnOfFixedVersion(host *linux.Box, file *configs.File) {
	doubt := host.VersionDoubt()
	if file.StateMount != "" && strings.HasPrefix(file.Linux().Device.SoftwareVersionFile, filepath.Clean(file.StateMount)+"/") {
		doubt = "its file is on " + file.StateMount + ", which flashing spares"
	}
	if doubt != "" {
		r.Warnings = append(r.Warnings, "software_version may not change with the firmware: "+doubt+
			". An upgrade could then read as failed, or be ordered again and again; have each image write its version in a file, and name that in device.software_version_file")
	}
}

func (r *checkReport) detected(key string, found platform.Finding) {
	r.Detected = append(r.Detected, configs.Setting{Key: key, Value: found.Value, Origin: configs.Origin(cmp.Or(found.Source, "not found"))})
}

// checkInstallation finds what would fail only later, in a customer's home.
func (r *checkReport) checkInstallation(file *configs.File) error {
	var problems []error
	if file.Platform.Kind == configs.KindLinux && linux.Volatile(file.StateDir) {
		problems = append(problems, fmt.Errorf("state_dir: %s is in memory, so a reboot would wipe it; expected a folder on flash", file.StateDir))
	}
	if err := file.StatePlace().CheckMount(); err != nil {
		r.Warnings = append(r.Warnings, fmt.Sprintf("state_mount: %v; the agent waits ten minutes for it, and saves nothing without it", err))
	}
	checkFolder := func(key, folder string) {
		if !filepath.IsAbs(folder) {
			r.Warnings = append(r.Warnings, key+" depends on where each command is run; ~ and $ are not expanded")
		}
		// With the slash, a file in the folder's place is an error too.
		if _, err := os.Stat(folder + "/"); err != nil && !errors.Is(err, os.ErrNotExist) {
			problems = append(problems, fmt.Errorf("%s: %w", key, err))
		}
	}
	checkFolder("state_dir", file.StateDir)
	if file.RunDir != file.StateDir {
		checkFolder("run_dir", file.RunDir)
	}
	if file.Agent.DownloadDir != file.StateDir {
		checkFolder("download_dir", file.Agent.DownloadDir)
	}
	checkCommand := func(key string, command platform.Command) {
		if len(command) == 0 {
			return
		}
		if _, err := exec.LookPath(command[0]); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", key, err))
		}
	}
	hooks := file.Agent.Hooks
	checkCommand("hooks.reboot", hooks.Reboot)
	checkCommand("hooks.factory_reset", hooks.FactoryReset)
	checkCommand("hooks.install_firmware", hooks.InstallFirmware)
	checkCommand("hooks.confirm_firmware", hooks.ConfirmFirmware)
	checkCommand("software_modules.command", file.Agent.Transfers.Modules.Command)
	for i, download := range file.Agent.Transfers.Downloads {
		checkCommand(fmt.Sprintf("downloads[%d].command", i), download.Command)
	}
	for key, command := range file.Agent.Vendor.Commands {
		checkCommand("vendor."+key, command)
	}
	return errors.Join(problems...)
}
