package agent

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/platform"
)

const (
	identitySection = "identity"

	longestIdentityWait = time.Minute
)

var errDriversPending = errors.New("waiting for the drivers that identify this box")

type storedIdentity struct {
	Serial      platform.Finding `json:"serial"`
	Fingerprint string           `json:"fingerprint,omitempty"`
	// SharedFacts are those in Fingerprint that a family of boxes has in common.
	// They are kept because an upgrade may hide the values that show this.
	SharedFacts []string `json:"shared_facts,omitempty"`
}

// origin says which box a stored identity comes from.
type origin uint8

const (
	otherBox origin = iota
	thisBox
	// unknownBox means that the fingerprints cannot tell.
	unknownBox
	// unknownYet means that they may tell once more drivers have loaded.
	unknownYet
)

func (s storedIdentity) origin(hardware platform.Hardware) origin {
	if s.Serial.Value == "" {
		return otherBox
	}
	own := platform.WithoutFacts(s.Fingerprint, slices.Concat(s.SharedFacts, hardware.SharedFacts()))
	switch platform.CompareHardware(own, hardware.Fingerprint) {
	case platform.Alike:
		return thisBox
	case platform.Different:
		return otherBox
	}
	hadSharedFacts := own != s.Fingerprint
	hadNoFacts := own == "" && hardware.Fingerprint == ""
	hadOnlyLateFacts := strings.HasPrefix(own, ";")
	switch {
	case hardware.Unreadable || hadSharedFacts || hadNoFacts:
		return unknownBox
	case hardware.Booting && hadOnlyLateFacts:
		return unknownYet
	}
	return otherBox
}

// Serial finds the box's serial number and stores it, so that the box keeps its
// name when an upgrade adds or moves a source.
func Serial(ctx context.Context, config *Config, box platform.Identifier, store *state.Store) (platform.Finding, error) {
	if config.Device.Serial != "" {
		return platform.Finding{Value: config.Device.Serial, Source: "device.serial"}, nil
	}
	inspector, ok := box.(platform.HardwareInspector)
	if !ok {
		inspector = plainInspector{box}
	}
	hardware := inspector.InspectHardware()
	section := state.SectionOf[storedIdentity](store, identitySection)
	identity, err := section.Get().update(ctx, box, inspector, hardware)
	if err != nil {
		return platform.Finding{}, err
	}
	for _, fact := range hardware.SharedFacts() {
		if !slices.Contains(identity.SharedFacts, fact) {
			identity.SharedFacts = append(slices.Clone(identity.SharedFacts), fact)
		}
	}
	// Unsaved, it is detected again at the next start.
	_ = section.Record(func(s *storedIdentity) { *s = identity })
	return identity.Serial, nil
}

// update returns s if it still holds for the box, or else the box's new identity.
func (s storedIdentity) update(
	ctx context.Context, box platform.Identifier, inspector platform.HardwareInspector, hardware platform.Hardware,
) (storedIdentity, error) {
	origin := s.origin(hardware)
	shared := s.Serial.Value != "" && inspector.SharedSerial(s.Serial.Value)
	if origin == thisBox && !shared {
		return s, nil
	}
	found, err := box.Identify(ctx)
	switch {
	case shared:
		// Any usable serial is better, but a shared one is better than none.
		if err != nil {
			return s, nil
		}
	case origin == unknownBox:
		// Only the serial's own source can show that the state was copied from another box.
		if err != nil || found.Source != s.Serial.Source || found == s.Serial {
			return s, nil
		}
	case origin == unknownYet:
		if err != nil || found != s.Serial {
			return s, errDriversPending
		}
		return s, nil
	}
	return storedIdentity{Serial: found, Fingerprint: hardware.StoredFingerprint}, err
}

// plainInspector serves a box that has only a fingerprint.
type plainInspector struct{ platform.Identifier }

func (p plainInspector) InspectHardware() platform.Hardware {
	fingerprint := p.Fingerprint()
	return platform.Hardware{Fingerprint: fingerprint, StoredFingerprint: fingerprint}
}

func (plainInspector) SharedSerial(string) bool { return false }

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
