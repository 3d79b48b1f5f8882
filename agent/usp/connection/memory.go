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
	// ClientIDs are those that brokers have assigned, by clientKey.
	ClientIDs map[string]string `json:"client_ids,omitempty"`
}

// memory is what the connections keep over a reboot.
type memory struct {
	host    *feature.Host
	section *state.Section[stored]
}

func newMemory(host *feature.Host) memory {
	return memory{host, state.SectionOf[stored](host.Store, "usp_connections")}
}

// bootFacts adds USP's own to CWMP's, of which a box without an ACS has few.
func (m memory) bootFacts() boot.Facts {
	facts, own := m.host.Boot(), m.section.Get()
	facts.Registered = facts.Registered || own.Registered
	facts.Reported = facts.Reported || own.Boot != "" && own.Boot == m.host.Box.BootID()
	return facts
}

// clientKey includes the endpoint's ID, so that boxes cloned from one image share no client ID.
func clientKey(endpointID string, server mtp.Server) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{endpointID, server.Broker.Address(), server.Username, server.Topic}))
	return hex.EncodeToString(sum[:8])
}

func (m memory) clientID(key string) string { return m.section.Get().ClientIDs[key] }

// noteConnection writes flash only for the box's first connection and a broker's first
// client ID (R-MQTT.9). The rest goes with some later write. assigned may be empty.
func (m memory) noteConnection(key, assigned string) {
	if len(assigned) > maxClientID {
		assigned = ""
	}
	note := func(s *stored) {
		s.Registered = true
		s.Boot = m.host.Box.BootID()
		if assigned != "" && s.ClientIDs == nil {
			s.ClientIDs = map[string]string{}
		}
		if assigned != "" {
			s.ClientIDs[key] = assigned
		}
	}
	if m.section.Get().Registered && (assigned == "" || m.clientID(key) != "") {
		m.section.SaveLater(note)
	} else if err := m.section.SaveBestEffort(note); err != nil {
		m.host.Log.Warn("cannot save the state of the USP connections", "error", err)
	}
}
