package connectionrequest

// Listening reports whether the HTTP port is open and, if not, why.
func (s *Service) Listening() (open bool, whyNot string) {
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	switch {
	case s.http.socket != nil:
		return true, ""
	case s.credentials().Password == "":
		return false, "no password is set"
	case s.http.failing:
		return false, "cannot listen on " + s.config.ConnectionRequest.Listen
	}
	return false, "disabled"
}
