package transfer

// Results lists them without a session, which would start confirm_firmware.
func (s *Service) Results() []Result { return s.resultsOf(s.Completions()) }
