package connectionrequest

import (
	"errors"
	"strings"

	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/cwmpclient/connreq"
	"github.com/stbagent/stbagent/internal/digest"
)

var errDisabled = errors.New("CWMP is off")

// AddMethod and the rest of this file make Service a feature.ConnectionRequests.
// It must be called before any other method.
func (s *Service) AddMethod(method feature.RequestMethod) { s.methods = append(s.methods, method) }

// Enabled is that of the last Situation.
func (s *Service) Enabled() bool {
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	return s.isEnabled()
}

func (s *Service) isEnabled() bool { return s.situation.Enabled && !s.closed }

// Receive takes a request that an added method has carried.
func (s *Service) Receive(username, password string, respond func(refusal error)) {
	s.lifecycle.Lock()
	receiver, enabled := s.requests(), s.isEnabled()
	s.lifecycle.Unlock()
	if !enabled {
		respond(errDisabled)
		return
	}
	receiver.Plain(digest.Credentials{Username: username, Password: password}, func(refusal error) {
		if errors.Is(refusal, connreq.ErrWrongPassword) {
			refusal = feature.ErrWrongCredentials
		}
		respond(refusal)
	})
}

// AddressChanged passes on a change of one of AddressPaths.
func (s *Service) AddressChanged() { s.deps.Changed() }

// AddressPaths lists the parameters that tell the ACS how to use the added methods.
func (s *Service) AddressPaths() (paths []string) {
	for _, method := range s.methods {
		paths = append(paths, method.AddressPath)
	}
	return paths
}

func (s *Service) supportedMethods() string {
	names := []string{"HTTP", "STUN"}
	for _, method := range s.methods {
		names = append(names, method.Name)
	}
	return strings.Join(names, ",")
}
