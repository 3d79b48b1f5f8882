package agent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// These keep one huge request from pushing all else out of the log's tail.
const (
	pathsPerLine   = 20
	maxLoggedPaths = 100
)

// logUpdate names what a request has changed. It gives no values, since a
// secret may be set under any name. What the box's software publishes is a reading, not a change.
func (a *Agent) logUpdate(update datamodel.Update) {
	var message string
	switch update.Kind {
	case datamodel.ValuesSet:
		message = "values set"
	case datamodel.RowAdded:
		message = "row added"
	case datamodel.RowDeleted:
		message = "row deleted"
	case datamodel.AttributesSet:
		message = "attributes set"
	default:
		return
	}
	log := a.deps.Log.With("by", callerName(update.By))
	paths := update.Paths()
	for line := range slices.Chunk(paths[:min(len(paths), maxLoggedPaths)], pathsPerLine) {
		log.Info(message, "paths", strings.Join(line, " "))
	}
	if more := len(paths) - maxLoggedPaths; more > 0 {
		log.Info(message, "more", more)
	}
}

// logRefusal records a write that was refused to someone other than the ACS.
func (a *Agent) logRefusal(caller datamodel.Caller, err error) {
	a.deps.Log.Warn("request refused", "by", callerName(caller), "error", fmt.Sprintf("%.4096s", err))
}

// callerName uses the caller's String method, if it has one.
func callerName(caller datamodel.Caller) string {
	if named, ok := caller.(fmt.Stringer); ok {
		return named.String()
	}
	return fmt.Sprintf("%T", caller)
}
