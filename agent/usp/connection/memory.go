package connection

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/stbagent/stbagent/agent/boot"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/internal/usp/mtp"
)

// maxClientID keeps a broker from filling the state file.
const maxClientID = 256

type stored struct {
	// Registered says that the box has reached a controller's server since it was new or reset.
	Registered bool `json:"registered,omitempty"`
	// Boot is a boot in which it has. It may be stale, and then a restart waits as a boot does.
	Boot string `json:"boot,omitempty"`
	// Clients are the client IDs that brokers have assigned, by the name of the target.
	Clients map[string]assignment `json:"clients,omitempty"`
}

type assignment struct {
	ClientID string `json:"client_id"`
	// Login stands for the broker and the login for which the ID holds.
	Login string `json:"login"`
}

// memory is what the connections keep over a reboot.
type memory struct {
	host       *feature.Host
	endpointID string
	section    *state.Section[stored]
}

func newMemory(host *feature.Host, endpointID string) memory {
	return memory{host, endpointID, state.SectionOf[stored](host.Store, "usp_connections")}
}

// bootFacts adds USP's own to CWMP's, of which a box without an ACS has few.
func (m memory) bootFacts() boot.Facts {
	facts, own := m.host.Boot(), m.section.Get()
	facts.Registered = facts.Registered || own.Registered
	facts.Reported = facts.Reported || own.Boot != "" && own.Boot == m.host.Box.BootID()
	return facts
}

// loginOf includes the endpoint's ID, so that boxes cloned from one image share no client ID.
func loginOf(endpointID string, server mtp.Server) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{endpointID, server.Broker.Address(), server.Username}))
	return hex.EncodeToString(sum[:8])
}

// clientID is empty if the target's broker has assigned none.
func (m memory) clientID(target *Target) string {
	if known := m.section.Get().Clients[target.Name]; known.Login == loginOf(m.endpointID, target.Server) {
		return known.ClientID
	}
	return ""
}

// noteConnection writes flash only for the box's first connection and a broker's first
// client ID (R-MQTT.9). The rest goes with some later write. assigned may be empty.
func (m memory) noteConnection(target *Target, assigned string) {
	isNew := assigned != "" && len(assigned) <= maxClientID
	note := func(s *stored) {
		s.Registered = true
		s.Boot = m.host.Box.BootID()
		if !isNew {
			return
		}
		if s.Clients == nil {
			s.Clients = map[string]assignment{}
		}
		s.Clients[target.Name] = assignment{ClientID: assigned, Login: loginOf(m.endpointID, target.Server)}
	}
	if m.section.Get().Registered && (!isNew || m.clientID(target) != "") {
		m.section.SaveLater(note)
	} else if err := m.section.SaveBestEffort(note); err != nil {
		m.host.Log.Warn("cannot save the state of the USP connections", "error", err)
	}
}
