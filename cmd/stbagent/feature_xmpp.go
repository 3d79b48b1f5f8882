//go:build !omit_xmpp

package main

import "github.com/stbagent/stbagent/agent/xmpp"

func (thisBuild) xmpp() wiring { return wiring{name: "xmpp", construct: xmpp.New} }
