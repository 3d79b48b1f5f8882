// Package dhcp knows TR-069's vendor options: the ACS's details (3.1), and the
// identities of a box and its gateway (Annex F).
package dhcp

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/stbagent/stbagent/internal/httpurl"
)

// The options that Parse reads.
const (
	VendorSpecific    = 43  // DHCPv4
	VendorIdentifying = 125 // DHCPv4
	VendorOptionsV6   = 17  // DHCPv6
)

// broadbandForum is an IANA enterprise number.
const broadbandForum = 3561

// ErrNoOffer means that an option says nothing of an ACS. That is common, since
// other vendors use the same options.
var ErrNoOffer = errors.New("the DHCP option has nothing about an ACS")

var errCutShort = errors.New("the DHCP option is cut short")

// Offer is what a DHCP server said. Each field is a valid value for its
// parameter, or zero if it was not given.
type Offer struct {
	URL              string
	ProvisioningCode string
	// RetryMinimumWait is in seconds, and RetryMultiplier in thousandths.
	RetryMinimumWait uint16
	RetryMultiplier  uint16
}

// The sub-options of TR-069 Table 2. Option 125 adds ten to each.
const (
	subURL = iota + 1
	subProvisioningCode
	subRetryMinimumWait
	subRetryMultiplier
)

// Parse reads an option's payload, without its code and length. One bad value
// refuses the whole offer.
func Parse(option int, payload []byte) (Offer, error) {
	var offer Offer
	err := readOption(option, payload, func(code int64, value string) error {
		if option == VendorIdentifying {
			code -= 10
		}
		return offer.set(code, value)
	})
	if errors.Is(err, ErrOtherVendor) || err == nil && offer == (Offer{}) {
		err = ErrNoOffer
	}
	if err != nil {
		return Offer{}, err
	}
	return offer, nil
}

// visitor takes one of the Broadband Forum's sub-options.
type visitor func(code int64, value string) error

func readOption(option int, payload []byte, visit visitor) error {
	switch option {
	case VendorSpecific:
		return readAll(payload, option, visit)
	case VendorIdentifying:
		return readEnterprises(payload, visit)
	case VendorOptionsV6:
		if len(payload) < 4 {
			return errCutShort
		}
		if binary.BigEndian.Uint32(payload) != broadbandForum {
			return ErrOtherVendor
		}
		return readAll(payload[4:], option, visit)
	}
	return fmt.Errorf("expected DHCP option 43, 125 or 17, not %d", option)
}

// readEnterprises follows RFC 3925 section 4.
func readEnterprises(payload []byte, visit visitor) error {
	for len(payload) > 0 {
		enterprise, data, rest, err := cut(payload, 4, 1)
		if err == nil && enterprise == broadbandForum {
			err = readAll(data, VendorIdentifying, visit)
		}
		if err != nil {
			return err
		}
		payload = rest
	}
	return nil
}

func readAll(data []byte, option int, visit visitor) error {
	const pad, end = 0, 255 // Only option 43 has them (RFC 2132 8.4).
	width := 1
	if option == VendorOptionsV6 {
		width = 2
	}
	for len(data) > 0 && (option != VendorSpecific || data[0] != end) {
		if option == VendorSpecific && data[0] == pad {
			data = data[1:]
			continue
		}
		code, value, rest, err := cut(data, width, width)
		if err != nil {
			return err
		}
		if err := visit(code, strings.TrimRight(string(value), "\x00")); err != nil {
			return fmt.Errorf("DHCP option %d: %w", option, err)
		}
		data = rest
	}
	return nil
}

// cut takes a code, a length and a value off the front of data.
func cut(data []byte, codeSize, lengthSize int) (code int64, value, rest []byte, err error) {
	start := codeSize + lengthSize
	if len(data) < start || bigEndian(data[codeSize:start]) > int64(len(data)-start) {
		return 0, nil, nil, errCutShort
	}
	end := start + int(bigEndian(data[codeSize:start]))
	return bigEndian(data[:codeSize]), data[start:end], data[end:], nil
}

func bigEndian(bytes []byte) (n int64) {
	for _, b := range bytes {
		n = n<<8 | int64(b)
	}
	return n
}

func (o *Offer) set(code int64, value string) (err error) {
	switch code {
	case subURL:
		if _, err := httpurl.Parse(value); err != nil || !isText(value, 256) {
			return errors.New("the URL must be http or https, with a host, no user name and at most 256 characters")
		}
		o.URL = value
	case subProvisioningCode:
		if !isText(value, 64) {
			return errors.New("the provisioning code must be text of at most 64 characters")
		}
		o.ProvisioningCode = value
	case subRetryMinimumWait:
		o.RetryMinimumWait, err = number("minimum wait", value, 1)
	case subRetryMultiplier:
		o.RetryMultiplier, err = number("multiplier", value, 1000)
	}
	return err
}

func isText(value string, longest int) bool {
	return utf8.ValidString(value) && utf8.RuneCountInString(value) <= longest &&
		!strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsPrint(r) })
}

func number(name, value string, least uint64) (uint16, error) {
	n, err := strconv.ParseUint(value, 10, 16)
	if err != nil || n < least {
		return 0, fmt.Errorf("the retry %s must be a number from %d to 65535, as text", name, least)
	}
	return uint16(n), nil
}
