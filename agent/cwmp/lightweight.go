package cwmp

import (
	"cmp"
	"context"
	"net"
	"strconv"
	"time"

	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/agent/cwmp/internal/lightnotify"
	"github.com/stbagent/stbagent/agent/cwmp/management"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/cwmpclient/lightweight"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/httpclient"
	"github.com/stbagent/stbagent/internal/schedule"
)

// lightweightGap is the least time between lightweight notifications, however fast values change.
const lightweightGap = time.Second

// lightweightState is the loop's part in lightweight notifications (TR-069 Annex M).
type lightweightState struct {
	// settings are zero while the ACS has chosen no parameter.
	settings management.Lightweight
	watcher  lightnotify.Watcher
	trigger  schedule.Recurrence
	// notBefore is an uptime.
	notBefore time.Duration
}

func (c *Client) newLightweightSender() *lightnotify.Sender {
	guard := httpclient.Guard{Dial: c.deps.Dial, Lookup: c.deps.Lookup, ACS: c.ACSAddress}
	return &lightnotify.Sender{Dial: guard.DialContext, Log: c.log, Finished: c.Recheck}
}

// configureLightweight puts the stored settings into effect, and reports whether values must be polled.
func (c *Client) configureLightweight() (needsPolling bool) {
	inUse := false
	for _, level := range c.model.LightweightLevels() {
		inUse = true
		needsPolling = needsPolling || level.IsActiveLightweight()
	}
	settings := c.server.Lightweight()
	if !inUse || !settings.Enabled || !c.settings.Enabled || c.settings.URL == "" {
		c.lightweight = lightweightState{}
		return false
	}
	c.lightweight.settings = settings
	c.lightweight.trigger.Identity = c.identity
	c.lightweight.trigger.Purpose = "lightweight"
	return needsPolling
}

// scanLightweight goes with each scan for the Inform's notifications.
func (c *Client) scanLightweight(ctx context.Context, wait datamodel.Wait, except []string) {
	if c.lightweight.settings.Enabled {
		c.lightweight.watcher.Scan(ctx, c.model.WithWait(wait), except...)
	}
}

// notifyLightweight sends the changes that are due, and returns when to look again.
func (c *Client) notifyLightweight(ctx context.Context) time.Duration {
	l := &c.lightweight
	if !l.settings.Enabled || c.events.IsPending(event.Bootstrap) {
		return schedule.Never
	}
	triggered := l.trigger.Advance(l.settings.Trigger, c.deps.Box) > 0
	if triggered || !l.watcher.HasScanned() {
		c.scan(ctx)
	}
	if triggered {
		l.watcher.Trigger()
	}
	if l.watcher.IsDue() && !c.lightweightSender.IsBusy() && c.now() >= l.notBefore {
		c.sendLightweight(ctx)
		l.notBefore = c.now() + lightweightGap
	}
	if l.watcher.IsDue() && !c.lightweightSender.IsBusy() {
		return min(l.notBefore, l.trigger.Next())
	}
	return l.trigger.Next() // A busy sender wakes the loop when it has finished.
}

func (c *Client) sendLightweight(ctx context.Context) {
	target := &c.lightweight.settings
	device := &c.config.Device
	envelope := lightweight.Envelope{
		Host:      net.JoinHostPort(cmp.Or(target.Host, hostOf(c.settings.URL)), strconv.Itoa(int(target.Port))),
		Timestamp: c.deps.Box.Now().Unix(),
		Username:  c.settings.Username, Password: c.settings.Password,
		Device: soap.DeviceID{OUI: string(device.OUI), ProductClass: device.ProductClass, SerialNumber: c.deps.Serial},
	}
	c.lightweightSender.Send(envelope, c.informList(ctx, c.lightweight.watcher.Take()))
}
