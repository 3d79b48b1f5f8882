//go:build !omit_usp

package main

import "github.com/stbagent/stbagent/agent/usp"

func (thisBuild) usp() wiring { return wiring{name: "usp", construct: usp.New} }
