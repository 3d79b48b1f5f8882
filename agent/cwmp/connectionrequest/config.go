package connectionrequest

import (
	"errors"
	"net"
	"net/netip"
	"strconv"
	"time"

	"github.com/stbagent/stbagent/internal/digest"
)

// Config holds this package's two sections of the configuration file. Embed it
// with `key:",inline"`.
type Config struct {
	ConnectionRequest ListenerConfig `key:"connection_request"`
	STUN              STUNConfig     `key:"stun"`
}

// ListenerConfig says where and from whom connection requests are taken.
type ListenerConfig struct {
	// Listen is [address]:port, for both TCP and UDP.
	Listen   string `key:"listen"`
	Username string `key:"username"`
	Password string `key:"password" secret:"true"`
	// UDP is false to keep the UDP port closed unless STUN is enabled.
	UDP       bool             `key:"udp"`
	Algorithm digest.Algorithm `key:"algorithm" oneof:"MD5,SHA-256"`
	// MaxPerMinute limits authenticated requests, but for those that follow an RPC. Zero is no limit.
	MaxPerMinute int `key:"max_per_minute" min:"0"`
}

// STUNConfig holds the factory values of the STUN parameters.
type STUNConfig struct {
	Enable bool `key:"enable"`
	// Server is the ACS's host if empty.
	Server       string        `key:"server"`
	Port         uint16        `key:"port" min:"1"`
	Username     string        `key:"username"`
	Password     string        `key:"password" secret:"true"`
	KeepAliveMin time.Duration `key:"keep_alive_min" min:"1s" max:"24h"`
	KeepAliveMax time.Duration `key:"keep_alive_max" min:"1s" max:"24h"`
}

// DefaultConfig has no password, so it opens no port.
func DefaultConfig() Config {
	return Config{
		ConnectionRequest: ListenerConfig{Listen: ":7547", UDP: true, Algorithm: digest.MD5, MaxPerMinute: 60},
		// Many home routers forget a UDP binding after 30 s.
		STUN: STUNConfig{Port: 3478, KeepAliveMin: 20 * time.Second, KeepAliveMax: 2 * time.Minute},
	}
}

// Validate checks the listening address.
func (c ListenerConfig) Validate() error {
	_, _, err := c.endpoint()
	return err
}

// endpoint returns an invalid host if every address of the box is listened on.
func (c ListenerConfig) endpoint() (host netip.Addr, port uint16, err error) {
	hostText, portText, splitErr := net.SplitHostPort(c.Listen)
	number, portErr := strconv.ParseUint(portText, 10, 16)
	host, hostErr := netip.ParseAddr(hostText)
	if splitErr != nil || portErr != nil || hostErr != nil && hostText != "" {
		return netip.Addr{}, 0, errors.New(`listen: expected a port and at most an IP address, as in ":7547" or "192.0.2.1:7547"`)
	}
	if host.IsUnspecified() {
		host = netip.Addr{}
	}
	return host, uint16(number), nil
}

// Validate checks that the periods are in order.
func (c STUNConfig) Validate() error {
	if c.KeepAliveMax < c.KeepAliveMin {
		return errors.New("keep_alive_max: must not be less than keep_alive_min")
	}
	return nil
}
