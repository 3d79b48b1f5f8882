// Package obuspa runs the Broadband Forum's USP agent, for comparisons with this one.
package obuspa

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
)

// Settings say who the agent is, and where its one controller listens.
type Settings struct {
	EndpointID, Serial string
	ControllerID       string
	// WebSocket is a ws:// URL on loopback, with a port.
	WebSocket string
}

// firstSettings name no listener and no server but the controller. The box is the
// one that the tests of this agent use.
const firstSettings = `Device.LocalAgent.EndpointID %q
Device.DeviceInfo.SerialNumber %q
Device.DeviceInfo.Manufacturer Acme
Device.DeviceInfo.ManufacturerOUI 00AB12
Device.DeviceInfo.ProductClass Box
Device.LocalAgent.Controller.1.Alias cpe-1
Device.LocalAgent.Controller.1.Enable true
Device.LocalAgent.Controller.1.EndpointID %q
Device.LocalAgent.Controller.1.AssignedRole Device.LocalAgent.ControllerTrust.Role.1
Device.LocalAgent.Controller.1.MTP.1.Alias cpe-1
Device.LocalAgent.Controller.1.MTP.1.Enable true
Device.LocalAgent.Controller.1.MTP.1.Protocol WebSocket
Device.LocalAgent.Controller.1.MTP.1.WebSocket.Host %q
Device.LocalAgent.Controller.1.MTP.1.WebSocket.Port %q
Device.LocalAgent.Controller.1.MTP.1.WebSocket.Path %q
Device.LocalAgent.Controller.1.MTP.1.WebSocket.EnableEncryption false
`

// Command returns the command that runs program with all its files in folder.
func Command(program, folder string, s Settings) (*exec.Cmd, error) {
	address, err := url.Parse(s.WebSocket)
	if err != nil {
		return nil, err
	}
	file := filepath.Join(folder, "first-settings.txt")
	text := fmt.Appendf(nil, firstSettings, s.EndpointID, s.Serial, s.ControllerID, address.Hostname(), address.Port(), address.Path)
	if err := os.WriteFile(file, text, 0o600); err != nil {
		return nil, err
	}
	return exec.Command(program, "--resetfile", file, "--interface", "lo",
		"--dbfile", filepath.Join(folder, "usp.db"), "--cli", filepath.Join(folder, "cli")), nil
}
