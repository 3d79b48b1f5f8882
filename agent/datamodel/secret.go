package datamodel

import "context"

// HoldsSecret reports whether one of the changes is to a secret, or to a
// parameter that cannot be found and so may be one.
func (m *Model) HoldsSecret(ctx context.Context, changes []Change) bool {
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
	}
	secret := false
	err := m.Describe(ctx, paths, func(p *Param) { secret = secret || p.Secret })
	return secret || err != nil
}
