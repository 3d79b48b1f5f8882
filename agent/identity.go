package agent

import (
	"context"
	"errors"
	"time"

	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/platform"
)

const (
	identitySection = "identity"

	longestIdentityWait = time.Minute
)

type storedIdentity struct {
	Serial      platform.Finding `json:"serial"`
	Fingerprint string           `json:"fingerprint,omitempty"`
}

// Serial finds the box's serial number and stores it, so that the box keeps its
// name when an upgrade adds or moves a source.
func Serial(ctx context.Context, config *Config, box platform.Identifier, store *state.Store) (platform.Finding, error) {
	if config.Device.Serial != "" {
		return platform.Finding{Value: config.Device.Serial, Source: "device.serial"}, nil
	}
	section, fingerprint := state.SectionOf[storedIdentity](store, identitySection), box.Fingerprint()
	stored := *section.Get()
	sameHardware := stored.Serial.Value != "" && platform.SameHardware(stored.Fingerprint, fingerprint)
	if sameHardware && fingerprint != "" {
		return stored.Serial, nil
	}
	found, err := box.Identify(ctx)
	// With no fingerprint, only the serial's own source can show that the state
	// was copied from another box.
	if sameHardware && (err != nil || found.Source != stored.Serial.Source) {
		return stored.Serial, nil
	}
	if err == nil {
		// Unsaved, it is detected again at the next start.
		_ = section.Record(func(s *storedIdentity) { *s = storedIdentity{found, fingerprint} })
	}
	return found, err
}

// identify waits for a source that errs, such as a front panel that is still starting.
func identify(ctx context.Context, config *Config, deps *Deps) (platform.Finding, error) {
	for wait := time.Second; ; wait = min(2*wait, longestIdentityWait) {
		serial, err := Serial(ctx, config, deps.Box, deps.Store)
		if _, absent := errors.AsType[*platform.NoIdentityError](err); err == nil || absent || ctx.Err() != nil {
			return serial, err
		}
		deps.Log.Warn("cannot read the serial number", "error", err, "retry_in", wait)
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return serial, ctx.Err()
		}
	}
}
