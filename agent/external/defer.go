package external

import (
	"context"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// Defer has the model defer the writes to the claim on prefix, once check has
// passed them. Call it before the model takes writes.
func (v *Values) Defer(prefix string, check func([]datamodel.Change) datamodel.Rejection) {
	v.mu.Lock()
	defer v.mu.Unlock()
	writer := v.writerOf(prefix)
	writer.Check = check
	writer.DeferTo = prefix
}

// ApplyDeferred gives changes to apply, and then replaces published values as a claim does.
func (v *Values) ApplyDeferred(ctx context.Context, changes []datamodel.Change, apply Apply) error {
	return v.write(ctx, changes, apply)
}
