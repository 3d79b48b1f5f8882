package cwmp

import (
	"context"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// maxRemembered bounds what isSecretFunc keeps of names that an ACS makes up.
const maxRemembered = 2000

// isSecretFunc tells the trace which values to hide. It asks the model once for each
// column of a table, since a reply can have thousands of rows.
func (c *Client) isSecretFunc(ctx context.Context) func(path string) bool {
	known := map[string]bool{}
	return func(path string) bool {
		column := datamodel.Path(path).Generic()
		secret, asked := known[column]
		if !asked {
			// The trace goes to the log, which must not fill with copies of itself.
			secret = c.model.HasSecret(ctx, column) || datamodel.IsAgentLog(column) && strings.HasSuffix(column, ".Tail")
			if len(known) < maxRemembered {
				known[column] = secret
			}
		}
		return secret
	}
}
