package transfer

import "slices"

// CausedBoot reports whether this is the first boot since an installer was started.
// An image whose reboot was given up does not count, since it waits for any boot,
// such as that after a power cut. Ask before Start, which moves the upgrade on.
func (s *Service) CausedBoot() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.jobs(), func(j job) bool {
		awaitsBoot := j.Stage == Installing || j.Stage == Rebooting
		return awaitsBoot && j.Failure.Cause == 0 && s.rebootedSince(j.Upgrade.Boot)
	})
}
