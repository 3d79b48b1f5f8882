package agent

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"syscall"
	"time"

	"github.com/stbagent/stbagent/agent/cwmp/connectionrequest"
	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/jitter"
)

const (
	// locateTimeout bounds a look-up that the run loop waits for.
	locateTimeout  = 2 * time.Second
	locateInterval = 5 * time.Minute
)

func (a *Agent) noteLinks() {
	if a.deps.System != nil {
		a.deps.System.NoteLinks()
	}
}

// followNetwork acts on a change of links, addresses or routes.
func (a *Agent) followNetwork(ctx context.Context) {
	a.noteLinks()
	if a.nextLocate != schedule.Never {
		a.nextLocate = 0
	}
	wasRouted := a.routed
	renumbered, err := a.readAddress()
	a.syncPorts(ctx)
	// Routers renew addresses every few minutes, which must not undo the backoff.
	if back := renumbered || err == nil && !wasRouted; a.agenda.RetryCount() > 0 && (back || a.networkWasDown) {
		a.networkWasDown = false
		a.agenda.Want()
		a.spread(jitter.NetworkBack)
	}
}

// locate finds the ACS for an agent that was restarted and has no session to
// hold, so that it notices a new address. It returns when to try again.
func (a *Agent) locate(ctx context.Context) time.Duration {
	switch {
	case a.viewed().peer.IsValid():
		a.nextLocate = schedule.Never
	case a.now() < a.nextLocate:
	case a.locateACS(ctx) == nil:
		a.nextLocate = schedule.Never
		a.send(networkChanged)
	default:
		a.nextLocate = a.now() + locateInterval
	}
	return a.nextLocate
}

// FindAddress works out the box's address without a session. It may ask DNS.
func (a *Agent) FindAddress(ctx context.Context) (netip.Addr, error) {
	if err := a.locateACS(ctx); err != nil {
		return netip.Addr{}, err
	}
	return a.deps.Box.Address(a.viewed().peer)
}

func (a *Agent) locateACS(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, locateTimeout)
	defer cancel()
	found, err := a.deps.Resolver.LookupNetIP(ctx, "ip", hostOf(a.server.Current().URL))
	if err == nil {
		a.show(func(v *view) { v.peer = found[0].Unmap() })
	}
	return err
}

// readAddress notes the box's address toward the ACS. While there is none, the
// last one stands.
func (a *Agent) readAddress() (renumbered bool, err error) {
	before := a.viewed()
	address, err := netip.Addr{}, errors.New("the ACS's address is not known yet")
	if before.peer.IsValid() {
		address, err = a.deps.Box.Address(before.peer)
	}
	if a.routed = err == nil; !a.routed {
		return false, err
	}
	a.show(func(v *view) { v.address = address })
	a.reach.SetAddress(address)
	return address != before.address, nil
}

// isLocalOutage reports whether a session failed before it could leave the box's own network.
func isLocalOutage(err error) bool {
	_, unresolved := errors.AsType[*net.DNSError](err)
	return unresolved || errors.Is(err, syscall.ENETUNREACH) || errors.Is(err, syscall.EHOSTUNREACH) || errors.Is(err, syscall.EADDRNOTAVAIL)
}

func hostOf(acsURL string) string {
	parsed, err := url.Parse(acsURL)
	if err != nil {
		return ""
	}
	return parsed.Hostname()
}

func (a *Agent) syncPorts(ctx context.Context) {
	a.reach.Sync(ctx, connectionrequest.Situation{Enabled: a.settings.Enabled, ACSHost: hostOf(a.settings.URL), DefaultUsername: a.identity})
}
