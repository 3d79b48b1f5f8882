package cwmp

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/agent/cwmp/management"
	"github.com/stbagent/stbagent/cwmpclient"
	"github.com/stbagent/stbagent/cwmpclient/dhcp"
	"github.com/stbagent/stbagent/internal/schedule"
)

// rediscoverAfter is how long the ACS must refuse connections before DHCP is
// believed again (TR-069 3.1).
const rediscoverAfter = 300 * time.Second

// maxDoublings of rediscoverAfter make about a day.
const maxDoublings = 8

// lease is the latest offer from the box's DHCP client.
type lease struct {
	dhcp.Offer
	isV6 bool
}

type storedDiscovery struct {
	// URL is the last one taken from DHCP. While it is empty, the ACS was not found that way.
	URL string `json:"url,omitempty"`
}

// DHCP takes the payload of a vendor option from the box's DHCP client.
func (c *Client) DHCP(option int, payload []byte) error {
	if !c.config.ACS.DHCPDiscovery {
		return errors.New("acs.dhcp_discovery is off")
	}
	offer, err := dhcp.Parse(option, payload)
	if errors.Is(err, dhcp.ErrNoOffer) || err == nil && offer.URL == "" {
		return nil
	}
	if err == nil {
		err = c.server.CheckURL(offer.URL)
	}
	if err != nil {
		return err
	}
	c.updateSnapshot(func(s *snapshot) {
		// DHCPv6 outranks DHCPv4.
		if isV6 := option == dhcp.VendorOptionsV6; isV6 || s.lease == nil || !s.lease.isV6 {
			s.lease = &lease{offer, isV6}
		}
	})
	c.Recheck()
	return nil
}

// wasReached reports whether a session that failed did find the ACS. At a URL from
// DHCP that has never accepted an Inform, what answers may be some other server.
func (c *Client) wasReached(e *exchange, report *SessionReport) bool {
	if c.settings.URL == c.discovered.Get().URL && c.events.IsPending(event.Bootstrap) {
		return false
	}
	failure, _ := errors.AsType[*cwmpclient.Error](report.Err)
	return e.connected || failure.Kind == cwmpclient.KindTLS
}

// rediscoveryWait doubles while neither the box's own URL nor DHCP's works, since
// each move between them writes the flash.
func (c *Client) rediscoveryWait() time.Duration {
	return rediscoverAfter << min(c.rediscoveries, maxDoublings)
}

// discoveredURLExpiry is when a URL from DHCP that does not answer gives way to
// the one that worked before it. Any outage of five minutes leads to DHCP's URL,
// and that may be long out of use.
func (c *Client) discoveredURLExpiry() time.Duration {
	if c.settings.URL != c.discovered.Get().URL || c.unreachableSince == nil {
		return schedule.Never
	}
	return *c.unreachableSince + c.rediscoveryWait()
}

// discover takes the offered ACS if the box has none, or if it once found its
// ACS by DHCP and has lost it. It returns when to look again.
func (c *Client) discover(ctx context.Context) time.Duration {
	offer := c.snapshot().lease
	if offer == nil || offer.URL == c.settings.URL || c.server.CheckURL(offer.URL) != nil {
		return schedule.Never
	}
	// An empty URL in between is no way round the rule against a downgrade.
	if worked := c.fallback.Get(); c.settings.URL == "" && c.server.CheckMove(worked.Other.URL, offer.URL) != nil {
		return schedule.Never
	}
	if c.settings.URL != "" {
		if c.discovered.Get().URL == "" || c.unreachableSince == nil {
			return schedule.Never
		}
		if offer.URL != c.discovered.Get().URL {
			c.rediscoveries = 0
		}
		if due := *c.unreachableSince + c.rediscoveryWait(); c.now() < due {
			return due
		}
		c.rediscoveries++
	}
	values := map[string]*string{management.URLPath: &offer.URL}
	if offer.ProvisioningCode != "" {
		values[management.ProvisioningCodePath] = &offer.ProvisioningCode
	}
	if offer.RetryMinimumWait != 0 {
		values[management.RetryMinimumWaitPath] = new(strconv.Itoa(int(offer.RetryMinimumWait)))
	}
	if offer.RetryMultiplier != 0 {
		values[management.RetryMultiplierPath] = new(strconv.Itoa(int(offer.RetryMultiplier)))
	}
	c.log.Info("taking the ACS URL from DHCP")
	c.logSaveError(c.discovered.Record(func(s *storedDiscovery) { s.URL = offer.URL }))
	c.logSaveError(c.model.Restore(values))
	c.reconfigure(ctx)
	return 0
}
