package main

import (
	"cmp"
	"context"
	"log/slog"
	"strings"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/configs"
)

// wiring joins one optional feature to the program. Any field may be empty.
type wiring struct {
	// name is the one that OMIT takes. It is empty if the feature is left out.
	name     string
	sections []configs.Section
	// construct makes the agent's feature. It is called after sections are read.
	construct feature.Constructor
	// replaceBox may put another box in place of the real one.
	replaceBox func(file *configs.File, deps *agent.Deps) error
	// check logs the feature's warnings for `stbagent check`.
	check func(ctx context.Context, model *datamodel.Model, log *slog.Logger)
}

// features lists every feature, in the order in which they declare their parameters.
func features() []wiring {
	var b thisBuild
	return []wiring{b.diagnostics(), b.bulkData(), b.mqttStatus(), b.xmpp(), b.modules(), b.usp(), b.simulator()}
}

// featureNames is like "diagnostics bulkdata", or "none" for the core.
func featureNames() string {
	var names []string
	for _, each := range features() {
		if each.name != "" {
			names = append(names, each.name)
		}
	}
	return cmp.Or(strings.Join(names, " "), "none")
}
