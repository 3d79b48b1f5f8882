package usp

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// maxInstanceID is the length of the last part of an endpoint ID (R-ARC.6).
	maxInstanceID = 50
	// maxControllerID is far beyond any that the standard allows.
	maxControllerID = 256
)

// defaultEndpointID is os::<OUI>-<serial>. A serial that is too long for it is cut
// short and followed by a hash, so that boxes whose serials differ at the end stay apart.
func defaultEndpointID(oui, serial string) string {
	instance := oui + "-" + escapeID(serial)
	if len(instance) <= maxInstanceID {
		return "os::" + instance
	}
	sum := sha256.Sum256([]byte(serial))
	suffix := fmt.Sprintf("-%x", sum[:8])
	start := instance[:maxInstanceID-len(suffix)]
	if escape := strings.LastIndexByte(start, '%'); escape > len(start)-len("%XX") {
		start = start[:escape]
	}
	return "os::" + start + suffix
}

// escapeID follows R-ARC.5. It also escapes dots, at which some controllers cut an ID.
func escapeID(text string) string {
	var escaped strings.Builder
	for _, b := range []byte(text) {
		if 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || b == '-' || b == '_' {
			escaped.WriteByte(b)
		} else {
			fmt.Fprintf(&escaped, "%%%02X", b)
		}
	}
	return escaped.String()
}

// checkOwnID applies R-ARC.2a, R-ARC.5 and R-ARC.6.
func checkOwnID(id string) error {
	parts := regexp.MustCompile(`^[a-z]+:[\w.-]*:((?:[\w.-]|%[[:xdigit:]]{2})+)$`).FindStringSubmatch(id)
	if parts == nil || len(parts[1]) > maxInstanceID {
		return fmt.Errorf("expected scheme:authority:instance, such as os::00AB12-123456, "+
			"whose instance has at most %d letters, digits, - . _ and %%XX escapes", maxInstanceID)
	}
	return nil
}

// checkControllerID asks for less than checkOwnID, since not every controller keeps to the standard's form.
func checkControllerID(id string) error {
	isUnfit := func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) }
	if len(id) > maxControllerID || !utf8.ValidString(id) || strings.ContainsFunc(id, isUnfit) {
		return errors.New("expected the controller's endpoint ID, such as self::acme, without spaces")
	}
	return nil
}
