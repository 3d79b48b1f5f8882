package agent

import (
	"time"

	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// oldACSPeriod is how long the agent speaks CWMP 1.0 to an ACS that seemed to
// know nothing newer, before it offers its own version again.
const oldACSPeriod = 24 * time.Hour

func (a *Agent) offeredVersion() soap.Version {
	if a.now() < a.oldACSUntil {
		return soap.V10
	}
	return a.config.ACS.Version
}

// versionSucceeded follows a session that completed in the agreed version.
func (a *Agent) versionSucceeded(agreed soap.Version) {
	if a.spokeNewer {
		a.oldACSUntil = 0 // What looked like an old ACS was more likely a passing fault.
	}
	a.spokeNewer = agreed > soap.V10
}

// versionFailed chooses the version for the retry (TR-069 3.2.1.1).
func (a *Agent) versionFailed(e *exchange, report *SessionReport) {
	switch {
	case report.TryVersion10 && e.version != soap.V10:
		a.oldACSUntil = a.now() + oldACSPeriod
	case !report.Informed && e.connected:
		a.oldACSUntil = 0
	}
}

// awaitsNewerVersion reports whether the session's version lacks an event that
// the box can send once it offers its own version again.
func (e *exchange) awaitsNewerVersion(code event.Code) bool {
	return !e.version.HasEvent(string(code)) && e.agent.config.ACS.Version.HasEvent(string(code))
}
