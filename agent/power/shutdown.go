package power

// ShutdownIsPending reports whether a reboot or a factory reset has been ordered
// and is not over.
func (s *Service) ShutdownIsPending() bool {
	pending := s.saved.Get().Pending
	requested, rebooting := pending[reboot]
	_, resetting := pending[factoryReset]
	return rebooting && requested.Boot == s.deps.BootID || resetting
}
