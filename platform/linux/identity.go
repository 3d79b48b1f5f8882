package linux

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/internal/fact"
)

// maxSerial is the length of SerialNumber in TR-069's DeviceIdStruct.
const maxSerial = 64

// IdentityConfig is the section "identity".
type IdentityConfig struct {
	Sources []SerialSource `key:"sources"`
	// Placeholders are values that many boxes share, beside the well-known ones.
	Placeholders []string `key:"placeholders"`
}

// DefaultIdentityConfig has the sources that need no settings, the MAC address last.
func DefaultIdentityConfig() IdentityConfig {
	return IdentityConfig{Sources: []SerialSource{
		{Builtin: "device_tree"}, {Builtin: "cmdline"}, {Builtin: "cpuinfo"},
		{Builtin: "enigma2"}, {Builtin: "uboot"}, {Builtin: "mac"},
	}}
}

// absence says why a source has no serial number and will not have one later.
type absence string

func (a absence) Error() string { return string(a) }

// asAbsence tells a source that is not there from one that failed.
func asAbsence(err error) (absence, bool) {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, exec.ErrNotFound) {
		return "not present", true
	}
	return errors.AsType[absence](err)
}

// unlessAbsent returns err if it is a failure, and nil for a source that is not there.
func unlessAbsent(err error) error {
	if _, absent := asAbsence(err); absent {
		return nil
	}
	return err
}

// unlessMissingOrDenied is unlessAbsent for a file that the agent's user, or its
// SELinux domain, need not be allowed to read.
func unlessMissingOrDenied(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return unlessAbsent(err)
}

// Identify implements platform.Identifier.
func (b *Box) Identify(ctx context.Context) (platform.Finding, error) {
	var tried []string
	for _, source := range b.config.Identity.Sources {
		serial, err := b.serialFrom(ctx, source)
		if err == nil {
			return platform.Finding{Value: serial, Source: source.String()}, nil
		}
		why, absent := asAbsence(err)
		if !absent {
			// The next source would give this box another serial than when this one works.
			return platform.Finding{}, fmt.Errorf("serial number from %s: %w", source, err)
		}
		tried = append(tried, source.String()+": "+string(why))
	}
	return platform.Finding{}, &platform.NoIdentityError{Tried: tried}
}

// checkSerial trims what a source gave, and refuses what cannot identify a box.
func (b *Box) checkSerial(raw string) (string, error) {
	serial := firstLineOf(raw)
	switch {
	case serial == "":
		return "", absence("no value")
	case len(serial) > maxSerial:
		return "", absence(fmt.Sprintf("longer than %d characters", maxSerial))
	case strings.ContainsFunc(serial, func(char rune) bool { return char < ' ' || char > '~' }):
		return "", absence(fmt.Sprintf("%+q is not printable ASCII", serial))
	case b.isPlaceholder(serial):
		return "", absence(fmt.Sprintf("%q is a placeholder", serial))
	}
	return serial, nil
}

// SharedSerial implements platform.SharedSerialReporter.
func (b *Box) SharedSerial(serial string) bool { return b.isPlaceholder(serial) }

// isPlaceholder reports whether a value cannot tell one box from another. A new
// kind belongs in isFamilyValue, or stored fingerprints would stop matching.
func (b *Box) isPlaceholder(serial string) bool {
	digits := strings.TrimPrefix(normalize(serial), "0x")
	if digits == "" || strings.Trim(digits, "0") == "" || strings.Trim(digits, "f") == "" || strings.Trim(digits, "x") == "" {
		return true
	}
	if isFamilyValue(serial) && !b.keepsFamilyValues {
		return true
	}
	switch digits {
	case "12345678", "123456789", "0123456789", "1234567890", "0123456789abcdef", "1234567890abcdef", "deadbeef",
		"001518018131",     // The MAC address built into Amlogic's U-Boot.
		"c3d9b8674f4b94f6", // Shared by many Rockchip boards.
		"00904cc51238",     // The MAC address in Broadcom's Wi-Fi NVRAM template.
		"001122334455",
		"525400123456": // QEMU's first network card.
		return true
	}
	return isFillerText(serial) || isListed(b.config.Identity.Placeholders, serial)
}

// isFamilyValue recognises the shared values that the first release accepts.
func isFamilyValue(value string) bool {
	bare := strings.TrimPrefix(normalize(value), "0x")
	return isPrefixAndZeros(bare) || isListed(fact.FamilyValues(), bare)
}

func isListed(values []string, value string) bool {
	return slices.ContainsFunc(values, func(listed string) bool { return normalize(listed) == normalize(value) })
}

// isPrefixAndZeros recognises a serial whose own part was never filled in, such as
// Amlogic's 1b00000000000000, where only the chip's family is given.
func isPrefixAndZeros(value string) bool {
	const (
		longestPrefix = 8
		// A counter reaches a round number too, but hardly one with eight zeros.
		zerosAfterDigits  = 8
		zerosAfterLetters = 6
	)
	prefix := strings.TrimRight(value, "0")
	zeros := len(value) - len(prefix)
	zeroPadded := strings.HasPrefix(prefix, "00")
	if len(prefix) > longestPrefix || zeroPadded {
		return false
	}
	if strings.ContainsAny(prefix, "0123456789") {
		return zeros >= zerosAfterDigits
	}
	return zeros >= zerosAfterLetters
}

// isFillerText recognises what firmware shows when a value was never set.
func isFillerText(text string) bool {
	switch normalize(text) {
	case "unknown", "none", "null", "na", "default", "defaultstring", "notspecified", "notavailable", "notapplicable",
		"serial", "serialnumber", "systemserialnumber", "systemproductname", "tobefilledbyoem":
		return true
	}
	return false
}

// normalize drops case and separators, so that each spelling of a value compares equal.
func normalize(text string) string {
	return strings.Map(func(char rune) rune {
		if strings.ContainsRune(" :-._/", char) {
			return -1
		}
		return char
	}, strings.ToLower(text))
}
