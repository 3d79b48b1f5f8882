package cwmp

import (
	"context"
	"errors"
	"net/netip"
	"net/url"
	"time"

	"github.com/stbagent/stbagent/agent/cwmp/connectionrequest"
	"github.com/stbagent/stbagent/internal/httpclient"
	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/jitter"
)

const (
	// locateTimeout bounds a look-up that the run loop waits for.
	locateTimeout  = 2 * time.Second
	locateInterval = 5 * time.Minute
)

// followNetwork acts on a change of links, addresses or routes.
func (c *Client) followNetwork(ctx context.Context) {
	if c.nextLocate != schedule.Never {
		c.nextLocate = 0
	}
	wasRouted := c.routed
	renumbered, err := c.readAddress()
	c.syncPorts(ctx)
	// Only a real change cuts a retry wait short, since routers renew addresses every few minutes.
	routeIsBack := err == nil && !wasRouted
	if c.agenda.RetryCount() > 0 && (renumbered || routeIsBack || c.networkWasDown) {
		c.networkWasDown = false
		c.agenda.DueForEvent()
		c.spread(jitter.NetworkBack)
	}
}

// locate looks up the ACS after a restart that calls for no session. Without the
// ACS's address, the box could not notice a change of its own. It returns when to try again.
func (c *Client) locate(ctx context.Context) time.Duration {
	switch {
	case c.snapshot().peer.IsValid():
		c.nextLocate = schedule.Never
	case c.now() < c.nextLocate:
	case c.locateACS(ctx) == nil:
		c.nextLocate = schedule.Never
		c.send(networkChanged)
	default:
		c.nextLocate = c.now() + locateInterval
	}
	return c.nextLocate
}

// FindAddress works out the box's address without a session. It may ask DNS.
func (c *Client) FindAddress(ctx context.Context) (netip.Addr, error) {
	if !c.HasACS() {
		return netip.Addr{}, ErrNoACS
	}
	if err := c.locateACS(ctx); err != nil {
		return netip.Addr{}, err
	}
	return c.deps.Box.Address(c.snapshot().peer)
}

func (c *Client) locateACS(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, locateTimeout)
	defer cancel()
	host := hostOf(c.server.Current().URL)
	if c.deps.Proxy != nil {
		host = c.deps.Proxy.Host
	}
	found, err := c.deps.Lookup(ctx, "ip", host)
	if err == nil {
		c.notePeer(found[0].Unmap())
	}
	return err
}

// notePeer records where sessions connect to. Behind a proxy, only the ACS's URL
// tells where the ACS is: a proxy on the box does not put the ACS there.
func (c *Client) notePeer(peer netip.Addr) {
	acs := peer
	if c.deps.Proxy != nil {
		acs = httpclient.KnownAddress(hostOf(c.server.Current().URL))
	}
	c.updateSnapshot(func(s *snapshot) {
		s.peer = peer
		s.acs = acs
	})
}

// readAddress notes the box's address toward the ACS. While there is none, the
// last one is kept.
func (c *Client) readAddress() (renumbered bool, err error) {
	before := c.snapshot()
	if !before.peer.IsValid() {
		return false, errors.New("the ACS's address is not known yet")
	}
	address, err := c.deps.Box.Address(before.peer)
	c.routed = err == nil
	if err != nil {
		return false, err
	}
	c.updateSnapshot(func(s *snapshot) { s.address = address })
	c.requests.SetAddress(address)
	return address != before.address, nil
}

func hostOf(acsURL string) string {
	parsed, err := url.Parse(acsURL)
	if err != nil {
		return ""
	}
	return parsed.Hostname()
}

func (c *Client) syncPorts(ctx context.Context) {
	c.requests.Sync(ctx, connectionrequest.Situation{Enabled: c.settings.Enabled, ACSHost: hostOf(c.settings.URL), DefaultUsername: c.identity})
}
