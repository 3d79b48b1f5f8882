package mqttstatus

import (
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/internal/mqtt"
)

// maxBootCountRaises keeps two boxes that share a serial number from wearing out each other's flash.
const maxBootCountRaises = 3

type storedBoot struct {
	ID    string `json:"boot_id"`
	Count uint32 `json:"boot_count"`
}

// stamp returns a stamp that is newer than any before. Its sequence number is the
// uptime in microseconds, so it also rises over a restart of the daemon without
// being stored.
func (p *publisher) stamp() mqtt.Stamp {
	if p.last.Boot == 0 {
		stored := *state.SectionOf[storedBoot](p.Store, feature.BootCountSection).Get()
		if id := p.Box.BootID(); id == "" || id != stored.ID || stored.Count == 0 {
			stored.Count++
		}
		p.setBoot(stored.Count)
	}
	p.last.Seq = max(p.last.Seq+1, uint64(p.Box.Uptime().Microseconds()))
	return p.last
}

func (p *publisher) setBoot(count uint32) {
	p.last.Boot = count
	err := state.SectionOf[storedBoot](p.Store, feature.BootCountSection).SaveBestEffort(func(b *storedBoot) { *b = storedBoot{p.Box.BootID(), count} })
	if err != nil {
		p.Log.Warn("cannot save the boot counter", "error", err)
	}
}

// raiseBootCount does so if a broker holds a stamp that is not older than the
// box's own, which happens when the state was wiped or cannot be saved.
func (p *publisher) raiseBootCount(seen, own mqtt.Stamp) bool {
	if seen.Before(own) || p.bootCountRaises == maxBootCountRaises {
		return false
	}
	p.bootCountRaises++
	p.Log.Info("a broker remembers a later boot; counting on from there", "boot", seen.Boot+1)
	p.setBoot(seen.Boot + 1)
	return true
}
