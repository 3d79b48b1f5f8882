package power

// OrderReboot is Reboot for a protocol that has no sessions. The box waits until answered
// is called, and the key goes into BootCause.OrderKey, not among the ACS's command keys.
func (s *Service) OrderReboot(key string) (answered func(), err error) {
	if err := s.CheckReboot(); err != nil {
		return nil, err
	}
	return s.order(reboot, key), nil
}

// OrderFactoryReset is to FactoryReset what OrderReboot is to Reboot.
func (s *Service) OrderFactoryReset(key string) (answered func(), err error) {
	if err := s.CheckFactoryReset(); err != nil {
		return nil, err
	}
	return s.order(factoryReset, key), nil
}

func (s *Service) order(name action, key string) (answered func()) {
	// The wait comes first, since the goroutine may be looking for work just now.
	s.change(func() {
		s.holds++
		s.resetRequested = s.resetRequested || name == factoryReset
		s.sessionWaitEnd = s.deps.Clock.Uptime() + longestSessionWait
	})
	s.recordOrder(name, &key)
	return func() { s.release(true) }
}

// recordOrder takes a reset that is running for the one that is ordered. Unlike a session,
// an order can come at such a time, and the box must not be wiped again after its reboot.
func (s *Service) recordOrder(name action, key *string) {
	s.record(func(saved *saved) {
		pending := saved.Pending[name]
		isRunningReset := name == factoryReset && pending.Begun != nil && pending.Boot == s.deps.BootID
		if !isRunningReset {
			saved.put(name, pendingAction{Boot: s.deps.BootID, OrderKey: key})
		}
	})
}
