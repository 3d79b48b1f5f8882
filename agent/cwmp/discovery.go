package cwmp

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"sync"
	"time"

	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/agent/cwmp/management"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/cwmpclient"
	"github.com/stbagent/stbagent/cwmpclient/dhcp"
	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/platform"
)

// rediscoverAfter is how long the ACS must be unreachable before the URL from
// DHCP is taken again (TR-069 3.1).
const rediscoverAfter = 300 * time.Second

// maxDoublings limits the growth of rediscoverAfter to about a day.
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

// discovery finds the ACS by DHCP (TR-069 3.1).
type discovery struct {
	server management.Server
	clock  platform.Clock
	saved  *state.Section[storedDiscovery]

	mu    sync.Mutex
	lease *lease

	// WriteLock guards the rest. unreachableSince is an uptime, and nil while the ACS answers.
	unreachableSince *time.Duration
	// rediscoveries counts the returns to DHCP's URL since a session completed.
	rediscoveries int
}

// DHCP takes the payload of a vendor option from the box's DHCP client. An empty
// one says that the lease lacks the option, or has ended.
func (c *Client) DHCP(option int, payload []byte) error {
	if option != dhcp.VendorIdentifying && option != dhcp.VendorOptionsV6 {
		return c.takeOffer(option, payload)
	}
	err := c.takeGateway(option, payload)
	if len(payload) == 0 {
		return err
	}
	return cmp.Or(err, c.takeOffer(option, payload))
}

func (c *Client) takeOffer(option int, payload []byte) error {
	offer, err := dhcp.Parse(option, payload)
	if errors.Is(err, dhcp.ErrNoOffer) || err == nil && offer.URL == "" {
		return nil
	}
	if !c.config.ACS.DHCPDiscovery {
		return errors.New("acs.dhcp_discovery is off")
	}
	if err == nil {
		err = c.server.CheckURL(offer.URL)
	}
	if err != nil {
		return err
	}
	c.discovery.offer(&lease{offer, option == dhcp.VendorOptionsV6})
	c.Recheck()
	return nil
}

// discover moves to the offered ACS if that is due, and returns when to look again.
func (c *Client) discover(ctx context.Context) time.Duration {
	offer, next := c.discovery.take(c.settings.URL, c.fallback.otherURL())
	if offer == nil {
		return next
	}
	c.log.Info("taking the ACS URL from DHCP")
	c.logSaveError(c.discovery.saved.SaveBestEffort(func(s *storedDiscovery) { s.URL = offer.URL }))
	c.logSaveError(c.model.Restore(offer.parameters()))
	c.reconfigure(ctx)
	return 0
}

// wasReached reports whether a session that failed did find the ACS. At a URL from
// DHCP that has never accepted an Inform, what answers may be some other server.
func (c *Client) wasReached(e *exchange, report *SessionReport) bool {
	if c.settings.URL == c.discovery.url() && c.events.IsPending(event.Bootstrap) {
		return false
	}
	failure, _ := errors.AsType[*cwmpclient.Error](report.Err)
	return e.connected || failure.Kind == cwmpclient.KindTLS
}

// url is the last one taken from DHCP, if any.
func (d *discovery) url() string { return d.saved.Get().URL }

// offer keeps the latest lease, but prefers DHCPv6 to DHCPv4.
func (d *discovery) offer(latest *lease) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if latest.isV6 || d.lease == nil || !d.lease.isV6 {
		d.lease = latest
	}
}

// setUnreachable starts or ends the count of the time without a connection.
func (d *discovery) setUnreachable(unreachable bool) {
	if !unreachable {
		d.unreachableSince = nil
	} else if d.unreachableSince == nil {
		d.unreachableSince = new(d.clock.Uptime())
	}
}

// forgetFailures follows a session that completed, or a fresh start.
func (d *discovery) forgetFailures() {
	d.unreachableSince = nil
	d.rediscoveries = 0
}

// giveUpAt is when an unreachable URL is left. The wait doubles while neither the
// box's own URL nor DHCP's works, since each move between them writes the flash.
func (d *discovery) giveUpAt() time.Duration {
	if d.unreachableSince == nil {
		return schedule.Never
	}
	return *d.unreachableSince + rediscoverAfter<<min(d.rediscoveries, maxDoublings)
}

// expiry is when the URL in use gives way to the one that worked before it, if it
// came from DHCP. Any outage of five minutes leads to DHCP's URL, and that may be
// long out of use.
func (d *discovery) expiry(inUse string) time.Duration {
	if inUse != d.url() {
		return schedule.Never
	}
	return d.giveUpAt()
}

// take returns the lease to move to if the box has no URL, or if it once found its
// ACS by DHCP and has lost it. Otherwise it returns when to ask again.
func (d *discovery) take(inUse, lastWorked string) (offer *lease, next time.Duration) {
	d.mu.Lock()
	offer = d.lease
	d.mu.Unlock()
	switch {
	case offer == nil || offer.URL == inUse || d.server.CheckURL(offer.URL) != nil:
		return nil, schedule.Never
	case inUse == "" && d.server.CheckMove(lastWorked, offer.URL) != nil:
		return nil, schedule.Never // Emptying the URL must not allow a downgrade from https.
	case inUse == "":
		return offer, 0
	case d.url() == "" || d.unreachableSince == nil:
		return nil, schedule.Never
	}
	if offer.URL != d.url() {
		d.rediscoveries = 0
	}
	if due := d.giveUpAt(); d.clock.Uptime() < due {
		return nil, due
	}
	d.rediscoveries++
	return offer, 0
}

// parameters returns the values that the lease sets, by path.
func (l *lease) parameters() map[string]*string {
	values := map[string]*string{management.URLPath: &l.URL}
	if l.ProvisioningCode != "" {
		values[management.ProvisioningCodePath] = &l.ProvisioningCode
	}
	if l.RetryMinimumWait != 0 {
		values[management.RetryMinimumWaitPath] = new(strconv.Itoa(int(l.RetryMinimumWait)))
	}
	if l.RetryMultiplier != 0 {
		values[management.RetryMultiplierPath] = new(strconv.Itoa(int(l.RetryMultiplier)))
	}
	return values
}
