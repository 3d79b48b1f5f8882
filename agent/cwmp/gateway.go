package cwmp

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/cwmpclient/dhcp"
)

const gatewayPath = "Device.GatewayInfo."

// storedGateway outlasts a restart of the agent, as the lease does. It does not outlast a boot.
type storedGateway struct {
	// BootID is empty until a lease has named a gateway.
	BootID string         `json:"boot_id,omitempty"`
	V4     storedIdentity `json:"v4,omitzero"`
	V6     storedIdentity `json:"v6,omitzero"`
}

type storedIdentity struct {
	OUI          string `json:"oui,omitempty"`
	SerialNumber string `json:"serial,omitempty"`
	ProductClass string `json:"product_class,omitempty"`
}

// gateway is Device.GatewayInfo (TR-069 Annex F).
type gateway struct {
	bootID string
	saved  *state.Section[storedGateway]

	// saving keeps the writes in the order of the leases.
	saving sync.Mutex
	mu     sync.Mutex
	// leases is kept apart from saved, because a factory reset ends no lease.
	leases storedGateway
}

func newGateway(store *state.Store, bootID string) *gateway {
	g := &gateway{bootID: bootID, saved: state.SectionOf[storedGateway](store, "gateway")}
	if stored := g.saved.Get(); stored.BootID == bootID {
		g.leases = *stored
	}
	return g
}

func (g *gateway) current() storedGateway {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.leases
}

// isUnsettled is true until a lease of this boot has named a gateway. Until then,
// the empty values are no reason for a session.
func (g *gateway) isUnsettled() bool { return g.current().BootID == "" }

// record takes the gateway of a lease, or none, and reports whether that is news.
func (g *gateway) record(option int, identity dhcp.Identity) (changed bool) {
	g.saving.Lock()
	defer g.saving.Unlock()
	next := g.current()
	lease := &next.V4
	if option == dhcp.VendorOptionsV6 {
		lease = &next.V6
	}
	former := *lease
	if former == storedIdentity(identity) {
		return false
	}
	*lease = storedIdentity(identity)
	next.BootID = g.bootID
	g.mu.Lock()
	g.leases = next
	g.mu.Unlock()
	store := func(s *storedGateway) { *s = next }
	if former == (storedIdentity{}) {
		// This happens in every boot, whose session writes anyway.
		g.saved.SaveLater(store)
	} else {
		// If this write fails, a restart shows the former gateway until the lease is renewed.
		_ = g.saved.SaveBestEffort(store)
	}
	return true
}

func (g *gateway) declare(o *datamodel.Object) {
	leases := g.current()
	identity := cmp.Or(leases.V6, leases.V4)
	o.Value("ManufacturerOUI", datamodel.Spec{MaxLength: 6, Notify: datamodel.NotifyDefaultActive}, identity.OUI)
	name := datamodel.Spec{MaxLength: 64, Notify: datamodel.NotifyDefaultActive}
	o.Value("ProductClass", name, identity.ProductClass)
	o.Value("SerialNumber", name, identity.SerialNumber)
}

// takeGateway follows option 125 or 17. One that is empty or cannot be read blanks the gateway.
func (c *Client) takeGateway(option int, payload []byte) error {
	identity, err := dhcp.ParseGateway(option, payload)
	if errors.Is(err, dhcp.ErrOtherVendor) {
		return nil
	}
	if c.gateway.record(option, identity) {
		c.send(addressChanged) // Like a new address, it can come to many boxes at once.
	}
	return err
}

// gatewayPaths lists the parameters of GatewayInfo, less those that a port has
// declared in their place. The ACS chooses how those are notified.
func (c *Client) gatewayPaths(ctx context.Context) (paths []string) {
	// The error only says that a port has declared none of them.
	_ = c.model.Describe(ctx, []string{gatewayPath}, func(p *datamodel.Param) {
		if p.Notify == datamodel.NotifyDefaultActive {
			paths = append(paths, p.Path)
		}
	})
	return paths
}

// restoreGatewayNotification turns active notification back on for a new ACS (TR-069 F.2.2).
func (c *Client) restoreGatewayNotification(ctx context.Context) {
	var changes []datamodel.AttributeChange
	for _, path := range c.gatewayParameters {
		param := datamodel.Param{Path: path, Spec: datamodel.Spec{Notify: datamodel.NotifyDefaultActive}}
		if level, _ := c.model.AttributesOf(&param); level != datamodel.Active {
			changes = append(changes, datamodel.AttributeChange{Path: path, Notification: new(datamodel.Active)})
		}
	}
	if changes != nil {
		c.logSaveError(c.model.SetAttributes(ctx, changes))
	}
}
