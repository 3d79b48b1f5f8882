// Package release tells a program which release it is.
package release

import "runtime/debug"

// stamp is set by the linker, in scripts/build.sh and scripts/dist.mk.
var stamp string

// Version is the version that the build named, or else the one that Go
// recorded, as it does for `go install`.
func Version() string {
	if stamp != "" {
		return stamp
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "unreleased"
}
