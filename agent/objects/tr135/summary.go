package tr135

import (
	"context"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/state"
)

// Summary returns the service's part of a Device:1 DeviceSummary (TR-106 3.7),
// such as "STBService:1.4[1](CA:1, DRM:1)".
func (from Sources) Summary(ctx context.Context) string {
	return "STBService:1.4[1](" + strings.Join(from.Profiles(ctx), ", ") + ")"
}

// Profiles lists the profiles that the service meets now: each of their
// parameters exists, those that must be writable have been claimed, and at
// least one is in a table row, so that no profile is met by having no rows.
func (from Sources) Profiles(ctx context.Context) (names []string) {
	s := newService(from)
	s.profilesOnly = true
	// The service stores nothing, and its path always exists.
	found, _ := datamodel.New(state.InMemory(), s.declareServices).Names(ctx, Path, false)
	isWritable := make(map[string]bool, len(found))
	for _, name := range found {
		isWritable[name.Path] = name.Writable
	}
	var inUse, unmet traits
	for _, name := range found {
		if !datamodel.Path(name.Path).IsObject() {
			continue
		}
		at := objectAt(name.Path[len(Path):])
		if at == nil {
			continue
		}
		for _, p := range at.params {
			canWrite, exists := isWritable[name.Path+p.name]
			if !exists || p.traits.has(writeRequired) && !canWrite {
				unmet |= p.traits
			}
		}
		for _, child := range at.children {
			if _, exists := isWritable[name.Path+child.name+"."]; !exists && !child.traits.has(someRows) {
				unmet |= child.traits
			}
		}
		// A stream row says nothing of CA, DRM, PVR or IPTV, though their profiles have a parameter there.
		if at.traits.has(table) && at != streams.children[0] {
			inUse |= at.traits
		}
	}
	for i, name := range profileNames {
		if (inUse &^ unmet).has(1 << i) {
			names = append(names, name)
		}
	}
	return names
}
