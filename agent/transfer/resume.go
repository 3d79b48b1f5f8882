package transfer

import (
	"encoding/json"
	"errors"
	"os"
)

// saveBackup keeps the facts of an upgrade beside its image, where they outlast a
// factory reset. They hold nothing that a server has set.
func (s *Service) saveBackup(id string, facts upgrade) error {
	file, err := os.OpenFile(s.backupPath(id), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(facts), file.Sync(), file.Close())
}

// restoreUpgrades puts back an upgrade that a factory reset took from the queue.
// Its installer may still be running, and its image must still be confirmed.
func (s *Service) restoreUpgrades() {
	for id := range s.jobFiles() {
		if _, queued := s.queue.Get().Jobs[id]; queued {
			continue
		}
		content, err := os.ReadFile(s.backupPath(id))
		var facts upgrade
		if err != nil || json.Unmarshal(content, &facts) != nil {
			continue // No installer was started.
		}
		s.recordQueue(func(q *queue) {
			q.add(job{
				ID: id, Kind: Download, FileType: FirmwareImage, Windows: after(0), Age: s.startStopwatch(),
				Stage: Installing, Upgrade: facts, Unreported: true,
			})
		})
	}
}

// resume takes up a job from before this start.
func (s *Service) resume(j job, held bool) {
	if j.Stage == Done {
		u := j.Upgrade
		s.versionUnreported = s.versionUnreported || u.ToVersion != ""
		if j.Failure.Cause == 0 && u.ToVersion != u.FromVersion && s.version() == u.FromVersion {
			s.finish(j, fail(DownloadFailed, "version %s booted, but the box went back to %s", u.ToVersion, u.FromVersion))
		}
		return
	}
	if j.OrderedOn != "" && !j.Stage.upgrading() && j.OrderedOn != s.version() {
		s.finish(j, fail(DownloadFailed, "the box has changed from version %s to %s since the order", j.OrderedOn, s.version()))
		return
	}
	if j.Reference != 0 && j.Stage.transferPending() && s.requesters[j.Requester] == nil {
		s.finish(j, fail(j.generalCause(), "the box was started without %s, which had ordered the transfer", j.Requester))
		return
	}
	s.volatile[j.ID] = &volatile{resumed: true, held: held}
	if j.ViewerWaitEnd != 0 {
		s.volatile[j.ID].assumeBusyUntil = s.deps.Box.Uptime() + reconnectTime
	}
	s.record(j.ID, func(j *job) {
		j.Age = j.Age.Resumed(s.deps.Box.BootID(), s.deps.Box)
		if j.Stage == Installing && j.Upgrade.Deadline == 0 { // An older release started it.
			j.Upgrade.Deadline = s.installDeadline()
		}
	})
	if j.Stage == Installing {
		if running, result := s.askInstaller(j); !running {
			s.installerEnded(j, result)
		}
	}
	j = s.queue.Get().Jobs[j.ID]
	if j.Stage == Confirming || j.Stage == Rebooting && s.rebootedSince(j.Upgrade.Boot) {
		s.versionUnreported = true
		s.checkBootedImage(j)
	}
}

func (s *Service) rebootedSince(bootID string) bool {
	return bootID == "" || bootID != s.deps.Box.BootID()
}
