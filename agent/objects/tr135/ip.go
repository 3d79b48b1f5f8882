package tr135

import (
	"encoding/binary"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/platform"
)

const (
	frontEndTable = "Components.FrontEnd."
	// defaultIPRow leaves the low numbers to tuners.
	defaultIPRow = 101
)

// igmpClient is the kernel's part of the IP front end.
type igmpClient struct {
	platform.IGMP
	service *service
	// row is the front end's path below the service.
	row string
}

// addIPFrontEnd puts the IGMP client into the first row that has IP values of
// the player's or of the configuration, or else into a row of its own.
func (s *service) addIPFrontEnd(devices map[uint32]hardware) {
	multicast, ok := s.media.(platform.Multicast)
	if !ok {
		return
	}
	state, err := multicast.IGMP()
	if err != nil {
		return
	}
	number := uint32(defaultIPRow)
	for _, row := range s.givenRows(frontEndTable) {
		if devices[row] == nil && s.isGiven(datamodel.RowPath(frontEndTable, row)+"IP.") {
			number = row
			break
		}
	}
	devices[number] = &igmpClient{state, s, datamodel.RowPath(frontEndTable, number)}
}

func (*igmpClient) has(_ *datamodel.Object, at *object) bool { return at == &ipFrontEnd || at == &igmp }

func (c *igmpClient) read(_ *datamodel.Object, at *object) (all readings) {
	switch at {
	case &frontEnd:
		all.add("Status", "Enabled")
		if _, named := c.service.given(c.row, "Name"); !named {
			all.add("Name", "IP network")
		}
	case &igmp:
		all.flag("Enable", true)
		all.add("Status", "Enabled")
		all.add("ClientVersion", versionName(c.Version))
		all.setting("MaximumNumberOfConcurrentGroups", c.MaxGroups)
		all.setting("ClientRobustness", c.Robustness)
		seconds := int64((c.UnsolicitedReportInterval + time.Second - 1) / time.Second)
		all.setting("ClientUnsolicitedReportInterval", uint32(min(seconds, reportInterval.Range.Max)))
	}
	return all
}

// rows has each group once, since the address is the table's key. A group that
// the player lists itself keeps the player's row.
func (c *igmpClient) rows(table string, at *object) map[uint32]hardware {
	if at != &clientGroup {
		return nil
	}
	listed := map[string]uint32{}
	for _, row := range c.service.givenRows(table) {
		address, _ := c.service.given(datamodel.RowPath(table, row), "GroupAddress")
		listed[address] = row
	}
	groups := map[uint32]hardware{}
	for _, membership := range c.Memberships {
		number, isListed := listed[membership.Group.String()]
		if !isListed {
			number = groupNumber(membership.Group)
		}
		others, _ := groups[number].(joinedGroup)
		groups[number] = append(others, membership)
	}
	return groups
}

// groupNumber counts from 224.0.0.0, so a group always has the same row.
func groupNumber(group netip.Addr) uint32 {
	const firstGroup = 224 << 24
	return binary.BigEndian.Uint32(group.AsSlice()) - firstGroup + 1
}

func versionName(version uint32) string { return "v" + strconv.Itoa(int(version)) }

// joinedGroup is one group, on each link where the box has joined it.
type joinedGroup []platform.Membership

func (joinedGroup) has(*datamodel.Object, *object) bool { return false }

func (g joinedGroup) read(*datamodel.Object, *object) readings {
	var links []string
	version := g[0].Version
	for _, membership := range g {
		links = append(links, membership.Link)
		version = min(version, membership.Version)
	}
	return readings{{"GroupAddress", g[0].Group.String()}, {"Interfaces", strings.Join(links, ",")}, {"Version", versionName(version)}}
}
