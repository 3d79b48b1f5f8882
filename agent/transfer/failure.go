package transfer

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

const maxFaultString = 256

// failure is why a transfer did not succeed. The zero value is success.
type failure struct {
	Code   soap.FaultCode `json:"code"`
	Reason string         `json:"reason"`
	// passing says that the same request may work later.
	passing bool
}

func (f failure) Error() string { return f.Reason }

// fail keeps the reason printable and within FaultString's length, since it may
// quote a server or an installer.
func fail(code soap.FaultCode, format string, args ...any) failure {
	reason := []rune(strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, fmt.Sprintf(format, args...)))
	return failure{Code: code, Reason: string(reason[:min(len(reason), maxFaultString)])}
}

func (f failure) mayPass() failure {
	f.passing = true
	return f
}

// asFailure gives an error that has no fault code the general one.
func asFailure(err error, general soap.FaultCode) failure {
	var f failure
	if err != nil && !errors.As(err, &f) {
		return fail(general, "%v", err)
	}
	return f
}
