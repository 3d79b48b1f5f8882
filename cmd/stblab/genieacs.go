package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/stbagent/stbagent/internal/httpurl"
	"github.com/stbagent/stbagent/lab/genieacs"
)

const genieACSHelp = `Usage: stblab genieacs --oui OUI --product-class CLASS [flags]

Loads provisions and presets for one model of box into a GenieACS: bootstrap,
credentials, jitter and staged firmware. They act only on boxes of that model
that run stbagent. Run it on GenieACS's host, as GenieACS's user.

The flags say all that is wanted. Run it again to change something: without
--firmware a rollout stops, and without a window the boxes keep the one they have.`

func runGenieACS(ctx context.Context, args []string, stdout, _ io.Writer) error {
	var config genieacs.Config
	flags := newFlags(genieACSHelp, stdout)
	nbi := flags.String("nbi", "http://127.0.0.1:7557", "GenieACS's northbound interface is at `URL`")
	flags.StringVar(&config.ExtDir, "ext-dir", "/opt/genieacs/ext", "GenieACS's extensions are in `FOLDER`")
	flags.StringVar(&config.OUI, "oui", "", "the model's `OUI`")
	flags.StringVar(&config.ProductClass, "product-class", "", "the model's product `CLASS`")
	flags.BoolVar(&config.OwnLogins, "own-logins", false, "also give each box its own login to the ACS, if cwmp.auth accepts it")
	windows := []struct {
		flag, usage string
		genieacs.Window
	}{
		{"boot-min", "boxes wait at least `D` after a boot; needs --boot-max", genieacs.Window{Name: "BootMinMs"}},
		{"boot-max", "boxes wait at most `D` after a boot", genieacs.Window{Name: "BootMaxMs"}},
		{"reboot-max", "boxes wait at most `D` after a reboot that was ordered", genieacs.Window{Name: "RebootMaxMs"}},
		{"bootstrap-max", "boxes wait at most `D` before a BOOTSTRAP", genieacs.Window{Name: "BootstrapMaxMs"}},
	}
	for i, window := range windows {
		flags.Var(duration(&windows[i].Length), window.flag, window.usage)
	}
	flags.StringVar(&config.Rollout.File, "firmware", "", "offer the image that GenieACS's file server has as `NAME`, once to each box")
	flags.StringSliceVar(&config.Rollout.From, "from", nil, "to boxes that run one of these `VERSIONS`, separated by commas")
	flags.Float64Var(&config.Rollout.Percent, "percent", 0, "to `N` percent of them, and to those with the tag stbagent-pilot")
	if err := parseFlags(flags, args, "oui", "product-class"); err != nil {
		return err
	}
	config.OUI = strings.ToUpper(config.OUI)
	for i, version := range config.Rollout.From {
		config.Rollout.From[i] = strings.TrimSpace(version)
	}
	for _, window := range windows {
		if flags.Changed(window.flag) {
			config.Windows = append(config.Windows, window.Window)
		}
	}
	if err := config.Validate(); err != nil {
		return usageError{err}
	}
	address, err := httpurl.Parse(*nbi)
	if err != nil {
		return usagef("--nbi %v", err)
	}
	return genieacs.Load(ctx, address, config, func(change string) { fmt.Fprintln(stdout, change) })
}
