package power

import "time"

// Standby says that the box is going into standby, and returns once that is
// announced. The agent carries on for as long as the box lets it run.
func (s *Service) Standby() {
	s.mu.Lock()
	if !s.inStandby {
		s.inStandby = true
		s.standbySince = s.deps.Clock.Uptime()
	}
	s.mu.Unlock()
	s.deps.Announce(Standby)
}

// Wake says that the box has left standby.
func (s *Service) Wake() {
	s.mu.Lock()
	s.inStandby = false
	s.mu.Unlock()
	s.deps.Announce(Online)
}

// InStandby also returns the uptime at which the latest standby began, even if it is over.
func (s *Service) InStandby() (inStandby bool, since time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.inStandby, s.standbySince
}
