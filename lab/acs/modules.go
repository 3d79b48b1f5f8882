package acs

import (
	"errors"
	"fmt"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// moduleArguments lets the order's file take the place of the first operation's URL.
func moduleArguments(request *soap.ChangeDUState) (transferArguments, error) {
	if len(request.Operations) == 0 {
		return transferArguments{}, errors.New("ChangeDUState needs an operation")
	}
	return transferArguments{request.CommandKey, &request.Operations[0].URL, new(uint32)}, nil
}

// modulesChanged gives the report to the order that waits for it, if one does.
func (s *Server) modulesChanged(b *box, message *soap.DUStateChangeComplete) {
	var failures []error
	for _, result := range message.Results {
		text := fmt.Sprintf("unit %s %s: %s", result.UUID, result.Version, result.CurrentState)
		if result.FaultCode != 0 {
			text += fmt.Sprintf("; the operation failed with fault %d: %s", result.FaultCode, result.FaultString)
			failures = append(failures, errors.New(text))
		}
		s.print(b.Serial, text)
	}
	s.endTransfer(b, message.CommandKey, ending{report: message, err: errors.Join(failures...)})
}
