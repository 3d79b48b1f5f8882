package transfer

// CausedBoot reports whether this is the first boot since an installer was started.
// An image whose reboot was given up does not count, since it waits for any boot,
// such as that after a power cut. Ask before Start, which moves the upgrade on.
func (s *Service) CausedBoot() bool {
	_, _, caused := s.BootOrder()
	return caused
}

// BootOrder is CausedBoot with the requester and the command key of that upgrade.
func (s *Service) BootOrder() (requester, commandKey string, caused bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, j := range s.jobs() {
		awaitsBoot := j.Stage == Installing || j.Stage == Rebooting
		if awaitsBoot && j.Failure.Cause == 0 && s.rebootedSince(j.Upgrade.Boot) {
			return j.Requester, j.CommandKey, true
		}
	}
	return "", "", false
}
