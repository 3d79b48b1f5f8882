package tr135

import (
	"context"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// Summary returns the service's part of a Device:1 DeviceSummary (TR-106 3.7),
// such as "STBService:1.4[1](CA:1, DRM:1)". It may be called during a walk of m.
func Summary(ctx context.Context, m *datamodel.Model) string {
	return "STBService:1.4[1](" + strings.Join(Profiles(ctx, m), ", ") + ")"
}

type judgingKey struct{}

// judgingProfiles is true in a walk that can skip what no profile needs, and so opens no tuner.
func judgingProfiles(ctx context.Context) bool { return ctx.Value(judgingKey{}) != nil }

// Profiles lists the profiles that the service meets now: each of their
// parameters exists, those that must be writable have been claimed, and at
// least one is in a table row, so that no profile is met by having no rows.
func Profiles(ctx context.Context, m *datamodel.Model) (names []string) {
	// A model without the service has no names, and meets nothing.
	found, _ := m.Names(context.WithValue(ctx, judgingKey{}, true), Path, false)
	isWritable := make(map[string]bool, len(found))
	for _, name := range found {
		isWritable[name.Path] = name.Writable
	}
	var inUse, unmet traits
	for _, name := range found {
		if !strings.HasSuffix(name.Path, ".") {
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
			if _, exists := isWritable[name.Path+child.name+"."]; !exists {
				unmet |= child.traits
			}
		}
		// A stream row says nothing of CA or DRM, though both profiles have a parameter there.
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
