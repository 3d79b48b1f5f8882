package hook

import (
	"os"
	"slices"
	"strings"
)

// environment is the agent's own without its settings, any of which may hold a
// secret: a password, a URL with a token, a vendor parameter's default. The two
// folders stay, because `stbagent status` and the like find the agent by them.
func environment() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return strings.HasPrefix(name, "STBAGENT_") && name != "STBAGENT_STATE_DIR" && name != "STBAGENT_RUN_DIR"
	})
}
