//go:build !omit_modules

package main

import "github.com/stbagent/stbagent/agent/softwaremodules"

func (thisBuild) modules() wiring { return wiring{name: "modules", construct: softwaremodules.New} }
