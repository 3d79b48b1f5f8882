package dhcp

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
)

// Identity names a box or its gateway (TR-069 Annex F). A part that is not known is empty.
type Identity struct {
	OUI, SerialNumber, ProductClass string
}

// The sub-options of TR-069 Table 106. Option 17 adds ten to each.
const (
	subDeviceOUI = iota + 1
	subDeviceSerialNumber
	subDeviceProductClass
	subGatewayOUI
	subGatewaySerialNumber
	subGatewayProductClass
)

// ErrOtherVendor is for an option 17 of another enterprise. A lease has that option
// once for each enterprise, so it says nothing of the gateway.
var ErrOtherVendor = errors.New("the DHCP option is another vendor's")

// identityOffset is what an option adds to the sub-options of Table 106.
func identityOffset(option int) (int64, error) {
	switch option {
	case VendorIdentifying:
		return 0, nil
	case VendorOptionsV6:
		return 10, nil
	}
	return 0, fmt.Errorf("expected DHCP option 125 or 17, not %d", option)
}

// ParseGateway reads the gateway's identity from the payload of option 125 or 17.
// One bad value refuses all of it. An empty payload names no gateway.
func ParseGateway(option int, payload []byte) (Identity, error) {
	offset, err := identityOffset(option)
	if err != nil || len(payload) == 0 {
		return Identity{}, err
	}
	var gateway Identity
	err = readOption(option, payload, func(code int64, value string) error { return gateway.setGateway(code-offset, value) })
	if err != nil {
		return Identity{}, err
	}
	return gateway, nil
}

func (i *Identity) setGateway(code int64, value string) error {
	switch code {
	case subGatewayOUI:
		if value != "" && (len(value) != 6 || strings.Trim(value, "0123456789ABCDEFabcdef") != "") {
			return errors.New("the gateway's OUI must be six hexadecimal digits, as text")
		}
		i.OUI = strings.ToUpper(value)
	case subGatewaySerialNumber:
		if !isText(value, 64) {
			return errors.New("the gateway's serial number must be text of at most 64 characters")
		}
		i.SerialNumber = value
	case subGatewayProductClass:
		if !isText(value, 64) {
			return errors.New("the gateway's product class must be text of at most 64 characters")
		}
		i.ProductClass = value
	}
	return nil
}

// DevicePayload returns the payload of the option 125 or 17 by which a box names itself.
func DevicePayload(option int, device Identity) ([]byte, error) {
	offset, err := identityOffset(option)
	if err != nil {
		return nil, err
	}
	var data []byte
	add := func(code int64, value string) {
		if option == VendorOptionsV6 {
			data = binary.BigEndian.AppendUint16(data, uint16(code+offset))
			data = binary.BigEndian.AppendUint16(data, uint16(len(value)))
		} else {
			data = append(data, byte(code), byte(len(value)))
		}
		data = append(data, value...)
	}
	add(subDeviceOUI, device.OUI)
	add(subDeviceSerialNumber, device.SerialNumber)
	if device.ProductClass != "" {
		add(subDeviceProductClass, device.ProductClass)
	}

	payload := binary.BigEndian.AppendUint32(nil, broadbandForum)
	if option == VendorIdentifying {
		payload = append(payload, byte(len(data)))
	}
	payload = append(payload, data...)
	if option == VendorIdentifying && len(payload) > math.MaxUint8 {
		return nil, fmt.Errorf("the box's identity takes %d bytes, and DHCP option 125 holds 255", len(payload))
	}
	return payload, nil
}
