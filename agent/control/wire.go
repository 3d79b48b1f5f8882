package control

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// The protocol's limits.
const (
	// MaxLine bounds a request, its newline included.
	MaxLine = 64 << 10
	// MaxArguments bounds a request's words, each of which costs far more memory than its bytes.
	MaxArguments = 2048
	// MaxClients bounds the connections. The group cannot have ownerReserve of them.
	MaxClients   = 32
	ownerReserve = 8
	// AnswerTimeout is how long a claimant has to answer a write.
	AnswerTimeout = 5 * time.Second
	// MaxBusy bounds a busy period that outlasts its connection.
	MaxBusy = 24 * time.Hour

	// sendTimeout and maxBacklog end a client that has stopped reading.
	sendTimeout = 5 * time.Second
	maxBacklog  = 256 << 10
)

// Code is the word after "error" in a reply.
type Code string

// The codes.
const (
	Usage       Code = "usage"
	Unknown     Code = "unknown"
	Invalid     Code = "invalid"
	ReadOnly    Code = "read-only"
	Denied      Code = "denied"
	Unavailable Code = "unavailable"
	Limit       Code = "limit"
	Failed      Code = "failed"
	// Starting refuses all but status until the agent has its state and serial number.
	Starting Code = "starting"
)

// Error is a request that the agent refused.
type Error struct {
	Code    Code
	Message string
}

func (e *Error) Error() string { return e.Message }

func refuse(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func codeOf(err error) Code {
	var own *Error
	var rejection datamodel.Rejection
	var single *datamodel.Error
	switch {
	case errors.As(err, &own):
		return own.Code
	case errors.As(err, &rejection):
		single = rejection[0]
	case !errors.As(err, &single):
		return Failed
	}
	switch single.Reason {
	case datamodel.UnknownPath:
		return Unknown
	case datamodel.ReadOnly:
		return ReadOnly
	case datamodel.Denied:
		return Denied
	case datamodel.Unavailable:
		return Unavailable
	case datamodel.TableFull:
		return Limit
	default:
		return Invalid
	}
}

// errorLine ends in plain text, so that a client can log it as it is.
func errorLine(first, second string, err error) []byte {
	text := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, err.Error())
	return []byte(first + " " + second + " " + text + "\n")
}

// formatLine percent-encodes words, none of which is empty. It encodes "+" as
// well, which Java's URLDecoder would read as a space.
func formatLine(words ...string) []byte {
	const digits = "0123456789ABCDEF"
	size := 0
	for _, word := range words {
		size += len(word) + 1
	}
	line := make([]byte, 0, size)
	for _, word := range words {
		for _, b := range []byte(word) {
			if b <= ' ' || b == '%' || b == '+' || b == 0x7f {
				line = append(line, '%', digits[b>>4], digits[b&15])
			} else {
				line = append(line, b)
			}
		}
		line = append(line, ' ')
	}
	line[len(line)-1] = '\n'
	return line
}

func parseWords(line string) ([]string, error) {
	words := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' })
	for i, word := range words {
		var err error
		if words[i], err = url.PathUnescape(word); err != nil {
			return nil, refuse(Usage, "argument %d: expected two hex digits after %%; write a percent sign as %%25", i+1)
		}
	}
	return words, nil
}

// ParseAssignments reads PATH=VALUE words. Its error quotes none, since a stray
// word may be half of a password.
func ParseAssignments(words []string) ([]datamodel.Change, error) {
	changes := make([]datamodel.Change, len(words))
	for i, word := range words {
		path, value, ok := strings.Cut(word, "=")
		if !ok || path == "" {
			return nil, refuse(Usage, "argument %d: expected PATH=VALUE", i+1)
		}
		changes[i] = datamodel.Change{Path: path, Value: value}
	}
	return changes, nil
}

func assignments(changes []datamodel.Change) []string {
	words := make([]string, len(changes))
	for i, change := range changes {
		words[i] = change.Path + "=" + change.Value
	}
	return words
}
