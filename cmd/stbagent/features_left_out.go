//nolint:unused // A build with every feature calls none of leftOut's methods.
package main

import (
	"errors"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/configs"
)

// thisBuild has a method for each feature, in feature_NAME.go. Where the tag
// omit_NAME leaves that file out, the method of leftOut takes its place.
type thisBuild struct{ leftOut }

type leftOut struct{}

func (leftOut) diagnostics() wiring { return wiring{} }

func (leftOut) bulkData() wiring { return wiring{} }

func (leftOut) xmpp() wiring { return wiring{} }

func (leftOut) mqttStatus() wiring {
	return wiring{sections: []configs.Section{configs.LeftOut("status")}}
}

func (leftOut) modules() wiring { return wiring{} }

func (leftOut) usp() wiring { return wiring{sections: []configs.Section{configs.LeftOut("usp")}} }

func (leftOut) simulator() wiring {
	return wiring{replaceBox: func(file *configs.File, _ *agent.Deps) error {
		if file.Platform.Kind == configs.KindSimulated {
			return errors.New("platform.kind: sim is not in this build")
		}
		return nil
	}}
}
