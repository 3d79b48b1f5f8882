package cwmp

import "errors"

// This file has what CWMP does for a box that USP controllers manage too, or alone.

// ErrNoACS refuses what only an ACS could be told.
var ErrNoACS = errors.New("this box has no ACS")

// HasACS is false for a box that has no ACS URL and expects none from DHCP.
func (c *Client) HasACS() bool { return c.server.HasACS() }

// SettingsChanged has the loop call Reconfigure. The caller need not hold WriteLock.
func (c *Client) SettingsChanged() { c.send(settingsChanged) }
