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

	// driverLoadTime is how long after a boot drivers may still be loading.
	driverLoadTime = 2 * time.Minute
)

var errDriversPending = errors.New("waiting for the drivers that identify this box")

type storedIdentity struct {
	Serial      platform.Finding `json:"serial"`
	Fingerprint string           `json:"fingerprint,omitempty"`
}

// Serial finds the box's serial number and stores it. The stored one stays until
// something proves that the state was copied from another box, so an upgrade, a
// late driver or a read error does not change it.
func Serial(ctx context.Context, config *Config, box platform.Box, store *state.Store) (platform.Finding, error) {
	if config.Device.Serial != "" {
		return platform.Finding{Value: config.Device.Serial, Source: "device.serial"}, nil
	}
	section := state.SectionOf[storedIdentity](store, identitySection)
	identity, err := section.Get().update(ctx, box)
	if err != nil {
		return platform.Finding{}, err
	}
	// If this write fails, the serial is detected again at the next start.
	_ = section.SaveBestEffort(func(s *storedIdentity) { *s = identity })
	return identity.Serial, nil
}

// update returns s with the box's current facts, or else the box's new identity.
func (s storedIdentity) update(ctx context.Context, box platform.Box) (storedIdentity, error) {
	fingerprint := box.Fingerprint()
	likeness := platform.CompareHardware(s.Fingerprint, fingerprint)
	reporter, ok := box.(platform.SharedSerialReporter)
	shared := ok && reporter.SharedSerial(s.Serial.Value)
	kept := storedIdentity{s.Serial, platform.MergeFingerprints(s.Fingerprint, fingerprint)}
	if s.Serial.Value != "" && likeness == platform.Alike && !shared {
		return kept, nil
	}

	found, err := box.Identify(ctx)
	detected := storedIdentity{found, platform.MergeFingerprints("", fingerprint)}
	switch {
	case s.Serial.Value == "":
		return detected, err
	case shared && err != nil:
		return kept, nil // A shared serial is better than none.
	case shared || likeness == platform.Different:
		return detected, err
	case err == nil && found == s.Serial:
		return kept, nil
	case err == nil && found.Source == s.Serial.Source && !platform.HasFactFor(s.Fingerprint, s.Serial.Value):
		// The serial's own source shows another box. A serial that is also a fact
		// has been judged as one: the MAC of another interface proves nothing.
		return detected, nil
	case platform.HasFacts(s.Fingerprint) && box.Uptime() < driverLoadTime:
		return s, errDriversPending
	}
	return kept, nil
}

// identify waits for a source that fails, such as a front panel that is still starting.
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
