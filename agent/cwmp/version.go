package cwmp

import (
	"time"

	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// oldACSPeriod is how long the agent speaks CWMP 1.0 to an ACS that seemed to
// know nothing newer, before it offers its own version again.
const oldACSPeriod = 24 * time.Hour

// versionChoice decides between the configured version and 1.0.
type versionChoice struct {
	// oldUntil is the uptime until which 1.0 is offered.
	oldUntil time.Duration
	// spokeNewer is set while this ACS is taken to know a version above 1.0.
	spokeNewer bool
}

func (c *Client) offeredVersion() soap.Version {
	if c.now() < c.version.oldUntil {
		return soap.V10
	}
	return c.config.ACS.Version
}

// succeeded follows a session that completed in the agreed version.
func (v *versionChoice) succeeded(agreed soap.Version) {
	if v.spokeNewer {
		v.oldUntil = 0 // What looked like an old ACS was more likely a temporary fault.
	}
	v.spokeNewer = agreed > soap.V10
}

// failed chooses the version for the retry (TR-069 3.2.1.1).
func (v *versionChoice) failed(e *exchange, report *SessionReport, now time.Duration) {
	switch {
	case report.TryVersion10 && e.version != soap.V10:
		v.oldUntil = now + oldACSPeriod
	case !report.Informed && e.connected:
		v.oldUntil = 0
	}
}

// awaitsNewerVersion reports whether the session's version lacks an event that
// the box can send once it offers its own version again.
func (e *exchange) awaitsNewerVersion(code event.Code) bool {
	return !e.version.HasEvent(string(code)) && e.client.config.ACS.Version.HasEvent(string(code))
}
