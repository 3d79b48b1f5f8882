package httpurl

import (
	"errors"
	"net/url"
	"strconv"
)

// PortNumber returns the port of a URL of any scheme, or standard if it names none.
func PortNumber(target *url.URL, standard uint16) (uint16, error) {
	if target.Port() == "" {
		return standard, nil
	}
	port, err := strconv.ParseUint(target.Port(), 10, 16)
	if err != nil || port == 0 {
		return 0, errors.New("expected a port from 1 to 65535")
	}
	return uint16(port), nil
}
