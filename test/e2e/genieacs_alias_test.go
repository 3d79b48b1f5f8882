//go:build interop

package e2e

import "testing"

// GenieACS names rows by number, so it only sees the announcement and the Alias parameters.
func TestGenieACSWritesAnAlias(t *testing.T) {
	const alias = "Device.Services.STBService.1.Alias"
	g, b := registeredWithGenie(t)
	expectEqual(t, "the announcement", g.value(server+"AliasBasedAddressing"), "true")
	expectEqual(t, "the first alias", g.read(alias), "cpe-1")
	g.set(nil, [2]string{alias, "television"})
	expectParts(t, "stbagent get", b.mustCLI("get", "Device.Services.STBService.[television].Alias"), alias+"=television")
}
