package fleet

import (
	"github.com/stbagent/stbagent/agent/bulkdata"
	"github.com/stbagent/stbagent/agent/diagnostics"
	"github.com/stbagent/stbagent/agent/feature"
)

func boxFeatures() []feature.Constructor { return []feature.Constructor{diagnostics.New, bulkdata.New} }
