//go:build linux || darwin

package main

import (
	"io"

	"github.com/spf13/pflag"

	"github.com/stbagent/stbagent/internal/digest"
	"github.com/stbagent/stbagent/internal/trust"
	"github.com/stbagent/stbagent/lab/fleet"
)

// target holds the flags that say which ACS simulated boxes call, and as whom.
type target struct {
	config *fleet.Config
	login  digest.Credentials
	caFile string
	quiet  bool
}

func declareTarget(flags *pflag.FlagSet, config *fleet.Config) *target {
	t := &target{config: config}
	device := &config.Agent.Device
	flags.StringVar(&config.Agent.ACS.URL, "acs", "", "the ACS's `URL`")
	declareLogin(flags, &t.login, "every box logs in as `NAME` (default OUI-ProductClass-Serial)")
	flags.StringVar(&t.caFile, "ca-file", "", "trust the PEM certificates in `FILE` instead of the system's")
	flags.StringVar(&config.Prefix, "prefix", config.Prefix, "serials begin with `TEXT`")
	flags.Func("oui", "the boxes' `OUI` (default "+string(device.OUI)+")", func(text string) error {
		return device.OUI.UnmarshalText([]byte(text))
	})
	flags.StringVar(&device.ProductClass, "product-class", device.ProductClass, "the boxes' product `CLASS`")
	flags.BoolVar(&t.quiet, "quiet", false, "show no progress")
	return t
}

// complete puts the parsed flags into the configuration, and checks it.
func (t *target) complete(progress io.Writer) (err error) {
	completeLogin(&t.login)
	t.config.Agent.ACS.Username = t.login.Username
	t.config.Agent.ACS.Password = t.login.Password
	if !t.quiet {
		t.config.Progress = progress
	}
	if err := t.config.Validate(); err != nil {
		return usageError{err}
	}
	t.config.CA, err = trust.ReadFile("--ca-file", t.caFile)
	return err
}
