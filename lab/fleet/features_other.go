//go:build !linux

package fleet

import (
	"github.com/stbagent/stbagent/agent/bulkdata"
	"github.com/stbagent/stbagent/agent/feature"
)

// boxFeatures lacks the diagnostics, which use Linux's socket options.
func boxFeatures() []feature.Constructor { return []feature.Constructor{bulkdata.New} }
