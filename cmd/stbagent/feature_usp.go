//go:build !omit_usp

package main

import (
	"github.com/stbagent/stbagent/agent/usp"
	"github.com/stbagent/stbagent/configs"
)

func (thisBuild) usp() wiring {
	config := new(usp.Config)
	return wiring{
		name:      "usp",
		sections:  []configs.Section{configs.Optional("usp", config)},
		construct: usp.New(config),
		check:     config.Warn,
	}
}
