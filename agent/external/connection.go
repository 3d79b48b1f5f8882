package external

import (
	"context"
	"errors"
	"slices"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// ErrNotConnected refuses a write that is meant for software which has gone.
var ErrNotConnected = errors.New("the box's software is not connected")

// Connection is one piece of software that publishes and claims. It is for one goroutine.
type Connection struct {
	values *Values
	claims []*claim
}

// Connect returns a Connection, which its caller ends with Close or Disconnect.
func (v *Values) Connect() *Connection { return &Connection{values: v} }

// Publish is Values.Publish. A value belongs to whoever published it last.
func (c *Connection) Publish(ctx context.Context, model *datamodel.Model, values []datamodel.Change) error {
	_, err := c.values.publish(ctx, model, values, c)
	return err
}

// Claim is Values.Claim, for as long as the connection lasts.
func (c *Connection) Claim(prefix string, apply Apply) error {
	added, err := c.values.addClaim(prefix, apply)
	if err == nil {
		c.claims = append(c.claims, added)
	}
	return err
}

// HasClaims reports whether a Claim has succeeded.
func (c *Connection) HasClaims() bool { return len(c.claims) > 0 }

// Close releases the claims, and leaves the values.
func (c *Connection) Close() {
	for _, each := range c.claims {
		c.values.release(each)
	}
	c.claims = nil
}

// Disconnect withdraws the connection's values and releases its claims. Writes to
// what it had claimed get ErrNotConnected until that is claimed again.
func (c *Connection) Disconnect(model *datamodel.Model) {
	v := c.values
	if v == nil {
		return
	}
	v.mu.Lock()
	for _, each := range c.claims {
		v.abandoned = append(v.abandoned, &claim{prefix: each.prefix, writer: datamodel.Writer{Unavailable: ErrNotConnected}})
	}
	v.abandoned = slices.Delete(v.abandoned, 0, max(0, len(v.abandoned)-MaxClaims))
	v.mu.Unlock()
	c.Close()
	model.Announce(v.remove(func(_ string, e entry) bool { return e.publisher == c }))
}

// WhyAbsent returns ErrNotConnected for a writable parameter that has gone with
// the software that had claimed it, and otherwise nil. It is for Model.ExplainAbsence.
func (v *Values) WhyAbsent(ctx context.Context, model *datamodel.Model, path string) error {
	v.mu.RLock()
	writer := v.writerOf(path)
	v.mu.RUnlock()
	if writer == nil || writer.Unavailable == nil {
		return nil
	}
	paths := []string{path}
	if _, err := v.newNameChecker(ctx, paths).check(path); err != nil && !FindParams(ctx, model, paths)[path].Claimable {
		return nil
	}
	return writer.Unavailable
}
