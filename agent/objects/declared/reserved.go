package declared

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
)

// reservedNames never grows. A port may have declared any other name before the
// agent had it, so a name that is built in later gives way to a declaration.
//
//go:embed reserved.txt
var reservedNames string

// Reserved returns what Env.IsReserved is for an agent.
func Reserved(root objects.Root, oui string) func(generic string) bool {
	ownRoot := strings.TrimPrefix(root.String(), "Device:")
	return func(generic string) bool {
		object := strings.ReplaceAll(generic, objects.VendorName(oui, ""), objects.VendorName("<OUI>", ""))
		parameter := ""
		if !datamodel.Path(object).IsObject() {
			object, parameter = datamodel.Path(object).Split()
		}
		for line := range strings.Lines(reservedNames) {
			if !strings.Contains(line, object) {
				continue
			}
			if words := strings.Fields(line); words[1] == object && (words[0] == "*" || words[0] == ownRoot) {
				return parameter == "" || slices.Contains(words[2:], parameter)
			}
		}
		return false
	}
}
