//go:build !linux

package state

import (
	"context"
	"errors"
)

// watchFolder needs Linux. Elsewhere only stblab uses this package, and keeps no folder.
func watchFolder(context.Context, string) (<-chan struct{}, error) { return nil, errors.ErrUnsupported }
