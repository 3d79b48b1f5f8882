package main

import (
	"cmp"
	"context"
	"errors"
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
	return []wiring{b.diagnostics(), b.bulkData(), b.mqttStatus(), b.simulator()}
}

// thisBuild has a method for each feature, in feature_NAME.go. Where the tag
// omit_NAME leaves that file out, the method of leftOut takes its place.
type thisBuild struct{ leftOut }

type leftOut struct{}

func (leftOut) diagnostics() wiring { return wiring{} }

func (leftOut) bulkData() wiring { return wiring{} }

func (leftOut) mqttStatus() wiring {
	return wiring{sections: []configs.Section{configs.LeftOut("status")}}
}

func (leftOut) simulator() wiring {
	return wiring{replaceBox: func(file *configs.File, _ *agent.Deps) error {
		if file.Platform.Kind == configs.KindSimulated {
			return errors.New("platform.kind: sim is not in this build")
		}
		return nil
	}}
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
