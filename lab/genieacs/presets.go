// Package genieacs loads provisions and presets for this agent into a GenieACS.
package genieacs

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// The provisions, by their files' names. Each has one preset for each model.
const (
	bootstrap   = "bootstrap"
	detect      = "detect"
	credentials = "credentials"
	jitter      = "jitter"
	firmware    = "firmware"
)

const (
	namePrefix = "stbagent-"
	// presetWeight puts the presets after GenieACS's stock ones, which have 0, so that their values win.
	presetWeight = 10
	maxWindow    = 24 * time.Hour
)

// Config is all that is wanted for one model of box.
type Config struct {
	OUI, ProductClass string
	// ExtDir is GenieACS's folder of extensions.
	ExtDir string
	// OwnLogins gives each box its own login to the ACS.
	OwnLogins bool
	Windows   []Window
	Rollout   Rollout
}

// Window is a parameter of the box's Jitter object, such as BootMaxMs.
type Window struct {
	Name   string
	Length time.Duration
}

// Rollout offers an image, unless File is empty.
type Rollout struct {
	// File is the image's name on GenieACS's file server.
	File string
	// From lists the software versions to upgrade.
	From []string
	// Percent is the share of those boxes that get the image, besides the pilots.
	Percent float64
}

// Validate reports the first setting that makes no sense.
func (c Config) Validate() error {
	switch {
	case !regexp.MustCompile(`^[0-9A-F]{6}$`).MatchString(c.OUI):
		return fmt.Errorf("the OUI must be six hexadecimal digits, not %q", c.OUI)
	case (c.Rollout.File == "") != (len(c.Rollout.From) == 0) || slices.Contains(c.Rollout.From, ""):
		return errors.New("a rollout needs both an image and the versions to upgrade from")
	case c.Rollout.File == "" && c.Rollout.Percent != 0:
		return errors.New("a share of the boxes needs an image")
	case !(c.Rollout.Percent >= 0 && c.Rollout.Percent <= 100):
		return errors.New("the share of the boxes must be 0 to 100 percent")
	}
	lengths := map[string]time.Duration{}
	for _, window := range c.Windows {
		if window.Length > maxWindow {
			return fmt.Errorf("%s may be 24 hours at most", window.Name)
		}
		lengths[window.Name] = window.Length
	}
	// A box whose own maximum is lower would refuse a lone minimum in every session.
	if lengths["BootMinMs"] > lengths["BootMaxMs"] {
		return errors.New("BootMinMs needs BootMaxMs, and must not exceed it")
	}
	return nil
}

// preset is a record of GenieACS's collection of that name.
type preset struct {
	Weight         int             `json:"weight"`
	Channel        string          `json:"channel"`
	Events         map[string]bool `json:"events"`
	Precondition   string          `json:"precondition"`
	Configurations []configuration `json:"configurations"`
}

type configuration struct {
	Type string `json:"type"`
	Name string `json:"name"`
	// Args holds strings, numbers and booleans. GenieACS would take a list for an expression.
	Args []any `json:"args"`
}

func (c Config) presetName(provision string) string {
	return namePrefix + c.OUI + "-" + c.ProductClass + "-" + provision
}

// presets returns those that are wanted, by provision.
func (c Config) presets(keyID string) map[string]preset {
	// GenieACS fetches a precondition's parameters from every device, so these name only what it has itself.
	isModel := "DeviceID.OUI = " + quote(c.OUI) + " AND DeviceID.ProductClass = " + quote(c.ProductClass)
	isAgent := isModel + " AND Tags.stbagent IS NOT NULL"
	presets := map[string]preset{
		bootstrap:   newPreset(bootstrap, isModel),
		detect:      newPreset(detect, isModel, c.OUI),
		credentials: newPreset(credentials, isAgent, keyID, c.OwnLogins),
	}
	presets[bootstrap].Events["0 BOOTSTRAP"] = true
	if len(c.Windows) > 0 {
		args := []any{c.OUI}
		for _, window := range c.Windows {
			args = append(args, window.Name, window.Length.Milliseconds())
		}
		presets[jitter] = newPreset(jitter, isAgent, args...)
	}
	if c.Rollout.File != "" {
		args := []any{c.Rollout.File, c.Rollout.Percent}
		for _, version := range c.Rollout.From {
			args = append(args, version)
		}
		presets[firmware] = newPreset(firmware, isAgent, args...)
		// After a power cut, all boxes would otherwise fetch the image at once.
		presets[firmware].Events["1 BOOT"] = false
	}
	return presets
}

// newPreset gives each provision its own channel, so that a fault in one does not hold up the others.
func newPreset(provision, precondition string, args ...any) preset {
	name := namePrefix + provision
	return preset{
		Weight: presetWeight, Channel: name, Events: map[string]bool{}, Precondition: precondition,
		Configurations: []configuration{{Type: "provision", Name: name, Args: args}},
	}
}

// quote writes a string of GenieACS's expression language.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
