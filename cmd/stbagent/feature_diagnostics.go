//go:build !omit_diagnostics

package main

import "github.com/stbagent/stbagent/agent/diagnostics"

func (thisBuild) diagnostics() wiring {
	return wiring{name: "diagnostics", construct: diagnostics.New}
}
