// Package agentlog lets the operator read the end of the agent's log and set its
// level, through Device.X_<OUI>_AgentLog. Some ACSs, such as GenieACS, have no Upload.
package agentlog

import (
	"bytes"
	"context"
	"log/slog"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/objects"
)

// MaxTail is the most that Tail holds, in bytes.
const MaxTail = 16 << 10

// Log is the program's log.
type Log struct {
	// Level is the one that the logger obeys, and FactoryLevel the configured one.
	Level        *slog.LevelVar
	FactoryLevel slog.Level
	// Recent returns the latest whole lines.
	Recent func() ([]byte, error)
}

// New returns the feature's constructor.
func New(log Log) feature.Constructor {
	return func(host *feature.Host) (feature.Feature, error) {
		name := objects.VendorName(host.OUI, datamodel.AgentLogName)
		spec := datamodel.Spec{Enum: []string{"debug", "info", "warn", "error"}}
		level := datamodel.TextSetting(datamodel.RootPath+name+".Level", spec, strings.ToLower(log.FactoryLevel.String()))
		return &object{log: log, model: host.Model, name: name, level: level}, nil
	}
}

type object struct {
	log   Log
	model *datamodel.Model
	name  string
	level datamodel.Setting[string]
}

func (l *object) Declare(device *datamodel.Object) {
	device.Object(l.name, func(o *datamodel.Object) {
		o.Settings(nil, l.level)
		datamodel.Group(o, l.log.Recent, func(lines []byte) {
			// Each session adds a line, so active notification would never rest.
			o.Value("Tail", datamodel.Spec{MaxLength: MaxTail, Notify: datamodel.NotifyNeverActive}, tail(lines))
		})
	})
}

// tail returns the last whole lines that fit.
func tail(lines []byte) string {
	if len(lines) > MaxTail {
		_, lines, _ = bytes.Cut(lines[len(lines)-MaxTail-1:], []byte("\n"))
	}
	return string(lines)
}

func (l *object) Handle(_ context.Context, event feature.Event) {
	if event == feature.ApplySettings {
		_ = l.log.Level.UnmarshalText([]byte(l.level.In(l.model))) // The model has checked it.
	}
}

func (*object) Close() {}
