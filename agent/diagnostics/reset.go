package diagnostics

// reset cancels every test and forgets its inputs and results.
func (s *Service) reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for k, t := range s.tests {
		t.stop()
		s.tests[k] = nil
	}
}
