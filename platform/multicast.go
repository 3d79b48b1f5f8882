package platform

import (
	"net/netip"
	"time"
)

// Multicast is an optional part of Media, for a box that can receive IPTV.
type Multicast interface {
	// IGMP reads the state of the IGMP client. It fails if the box has none.
	IGMP() (IGMP, error)
}

// IGMP is the IGMP client at one moment. A number that is unknown is zero.
type IGMP struct {
	// Version is the highest that the client may use.
	Version    uint32
	Robustness uint32
	// MaxGroups is how many groups one socket may join.
	MaxGroups                 uint32
	UnsolicitedReportInterval time.Duration
	Memberships               []Membership
}

// Membership is a group that the box has joined on one link.
type Membership struct {
	Group netip.Addr
	Link  string
	// Version is the one in use on the link, which an older querier lowers.
	Version uint32
}
