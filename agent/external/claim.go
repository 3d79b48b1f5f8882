package external

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// MaxClaims bounds the claims that stand at one time.
const MaxClaims = 256

// Apply puts writes into effect, under the terms of datamodel.Writer's Apply.
type Apply func(ctx context.Context, changes []datamodel.Change) error

type claim struct {
	prefix string
	writer datamodel.Writer
}

// Claim sends the writes to one parameter, or to all below a prefix that ends
// in a dot, to apply until release is called. Claims cannot overlap.
//
// A write that apply accepts replaces a published value. It never hides a
// reading: where nothing is published, the claimant publishes if it needs to.
func (v *Values) Claim(prefix string, apply Apply) (release func(), err error) {
	c, err := v.addClaim(prefix, apply)
	if err != nil {
		return nil, err
	}
	return func() { v.release(c) }, nil
}

func (v *Values) addClaim(prefix string, apply Apply) (*claim, error) {
	if v == nil {
		return nil, errNoValues
	}
	if path := datamodel.Path(prefix); !path.IsRooted() || path.HasWildcard() || len(path) > datamodel.MaxPathLength {
		return nil, fmt.Errorf("expected a path that begins with %q, without wildcards", datamodel.RootPath)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.claims) >= MaxClaims {
		return nil, fmt.Errorf("at most %d paths can be claimed", MaxClaims)
	}
	for _, other := range v.claims {
		if datamodel.Path(other.prefix).Selects(prefix) || datamodel.Path(prefix).Selects(other.prefix) {
			return nil, fmt.Errorf("%s is already claimed", other.prefix)
		}
	}
	c := &claim{prefix: prefix}
	c.writer.Apply = func(ctx context.Context, changes []datamodel.Change) error {
		return v.write(ctx, changes, apply)
	}
	v.claims = append(v.claims, c)
	v.abandoned = slices.DeleteFunc(v.abandoned, func(old *claim) bool { return datamodel.Path(prefix).Selects(old.prefix) })
	return c, nil
}

func (v *Values) release(c *claim) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.claims = slices.DeleteFunc(v.claims, func(other *claim) bool { return other == c })
}

func (v *Values) writerOf(path string) *datamodel.Writer {
	for _, claims := range [...][]*claim{v.claims, v.abandoned} {
		for _, c := range claims {
			if datamodel.Path(c.prefix).Selects(path) {
				return &c.writer
			}
		}
	}
	return nil
}

func (v *Values) write(ctx context.Context, changes []datamodel.Change, apply Apply) error {
	v.mu.RLock()
	before := v.revision
	v.mu.RUnlock()
	if err := apply(ctx, changes); err != nil {
		return err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, change := range changes {
		// What the claimant published meanwhile, perhaps a rounded value, is the truth.
		e, published := v.values[change.Path]
		if growth := len(change.Value) - len(e.value); published && e.revision <= before && v.bytes+growth <= MaxBytes {
			v.bytes += growth
			e.value = strings.Clone(change.Value)
			v.values[change.Path] = e
		}
	}
	return nil
}
