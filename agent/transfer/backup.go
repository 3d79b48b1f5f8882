package transfer

import (
	"encoding/json"
	"errors"
	"os"
)

// backUp keeps the facts of an upgrade beside its image, where they outlast a
// factory reset. They hold nothing that the ACS has set.
func (m *Manager) backUp(id string, facts upgrade) error {
	file, err := os.OpenFile(m.backupPath(id), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(facts), file.Sync(), file.Close())
}

// recoverUpgrades puts back an upgrade that a factory reset took from the queue.
// Its installer may still be running, and its image must still be confirmed.
func (m *Manager) recoverUpgrades() {
	for id := range m.jobFiles() {
		if _, queued := m.queue.Get().Jobs[id]; queued {
			continue
		}
		content, err := os.ReadFile(m.backupPath(id))
		var facts upgrade
		if err != nil || json.Unmarshal(content, &facts) != nil {
			continue // No installer was started.
		}
		m.recordQueue(func(q *queue) {
			q.add(job{
				ID: id, Method: Download, FileType: firmwareImage, Windows: after(0), Age: startStopwatch(m.deps.Box),
				Stage: Installing, Upgrade: facts, Unreported: true,
			})
		})
	}
}
