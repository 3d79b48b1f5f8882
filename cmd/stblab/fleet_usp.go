//go:build linux || darwin

package main

import (
	"strings"

	"github.com/spf13/pflag"

	"github.com/stbagent/stbagent/agent/usp"
	"github.com/stbagent/stbagent/lab/controller"
)

// uspTarget holds the flags that give simulated boxes a controller in place of an ACS.
type uspTarget struct{ url, id, topic string }

func declareUSPTarget(flags *pflag.FlagSet) *uspTarget {
	u := new(uspTarget)
	flags.StringVar(&u.url, "usp", "", "in place of --acs, connect for USP to the ws://, wss://, mqtt:// or mqtts:// `URL`")
	flags.StringVar(&u.id, "controller-id", controller.DefaultID, "with --usp, the controller's endpoint `ID`")
	flags.StringVar(&u.topic, "topic", controller.DefaultTopic, "with --usp, the controller's `TOPIC` at the broker")
	return u
}

// complete puts the controller, with the login of t, into t's configuration.
func (u *uspTarget) complete(flags *pflag.FlagSet, t *target) error {
	switch {
	case !flags.Changed("acs") && !flags.Changed("usp"):
		return usagef("--acs is required, or else --usp")
	case flags.Changed("acs") && flags.Changed("usp"):
		return usagef("--acs and --usp exclude each other")
	case flags.Changed("acs") && (flags.Changed("controller-id") || flags.Changed("topic")):
		return usagef("--controller-id and --topic need --usp")
	case flags.Changed("acs"):
		return nil
	case flags.Changed("interval"):
		return usagef("--interval is for periodic Informs, which USP lacks")
	}
	completeLogin(&t.login)
	c := usp.Controller{ID: u.id, Server: usp.Server{Username: t.login.Username, Password: t.login.Password}}
	parse := c.WebSocket.UnmarshalText
	atBroker := strings.HasPrefix(strings.ToLower(u.url), "mqtt")
	if atBroker {
		parse = c.MQTT.UnmarshalText
	}
	if atBroker || flags.Changed("topic") {
		c.Topic = u.topic
	}
	if err := parse([]byte(u.url)); err != nil {
		return usagef("--usp: %w", err)
	}
	t.config.USP.Controllers = []usp.Controller{c}
	return nil
}
