package connectionrequest

import "github.com/stbagent/stbagent/agent/status"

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

// MethodsInUse describes the added methods that the ACS has turned on.
func (s *Service) MethodsInUse() (inUse []status.RequestMethod) {
	for _, method := range s.methods {
		if now := method.Status(); now != nil {
			inUse = append(inUse, *now)
		}
	}
	return inUse
}
