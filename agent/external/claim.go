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
func (f *Feed) Claim(prefix string, apply Apply) (release func(), err error) {
	if f == nil {
		return nil, errNoFeed
	}
	if !strings.HasPrefix(prefix, datamodel.RootPath) || len(prefix) > maxPath || strings.Contains(prefix, "*") {
		return nil, fmt.Errorf("expected a path that begins with %q, without wildcards", datamodel.RootPath)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.claims) >= MaxClaims {
		return nil, fmt.Errorf("at most %d paths can be claimed", MaxClaims)
	}
	for _, other := range f.claims {
		if datamodel.Selects(other.prefix, prefix) || datamodel.Selects(prefix, other.prefix) {
			return nil, fmt.Errorf("%s is already claimed", other.prefix)
		}
	}
	c := &claim{prefix: prefix}
	c.writer.Apply = func(ctx context.Context, changes []datamodel.Change) error {
		return f.write(ctx, changes, apply)
	}
	f.claims = append(f.claims, c)
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.claims = slices.DeleteFunc(f.claims, func(other *claim) bool { return other == c })
	}, nil
}

func (f *Feed) writerOf(path string) *datamodel.Writer {
	for _, c := range f.claims {
		if datamodel.Selects(c.prefix, path) {
			return &c.writer
		}
	}
	return nil
}

func (f *Feed) write(ctx context.Context, changes []datamodel.Change, apply Apply) error {
	f.mu.RLock()
	before := f.revision
	f.mu.RUnlock()
	if err := apply(ctx, changes); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, change := range changes {
		// What the claimant published meanwhile, perhaps a rounded value, is the truth.
		e, published := f.values[change.Path]
		if growth := len(change.Value) - len(e.value); published && e.revision <= before && f.bytes+growth <= MaxBytes {
			f.bytes += growth
			e.value = strings.Clone(change.Value)
			f.values[change.Path] = e
		}
	}
	return nil
}
