package cwmpclient

import (
	"encoding/base64"
	"net/url"
	"strings"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

const (
	// maxSecretBytes bounds the memory that a session's secrets take.
	maxSecretBytes = 16 << 10

	// A text resembles a secret if it has this many characters in a row in common
	// with it, or is this long and the start of one.
	shortestOverlap = 4
	shortestStart   = 3
)

// secrets holds what a session has carried that no error and no trace may repeat.
type secrets struct {
	// pieces holds each run of letters and digits, in lower case and between
	// spaces. Escaping changes only what lies between such runs.
	pieces string
	// incomplete means that some secret is missing, so any text may resemble it.
	incomplete bool
}

func (s *secrets) add(secret string) {
	if s.incomplete || secret == "" {
		return
	}
	if len(s.pieces)+len(secret) > maxSecretBytes {
		s.incomplete = true
		return
	}
	// Of all encodings, only base64 can turn a secret into what looks like another word.
	encoded := base64.StdEncoding.EncodeToString([]byte(secret))
	s.pieces += " " + strings.Join(piecesOf(secret+" "+encoded), " ") + " "
}

// addQuery adds the values in a URL's query, any of which may be a token.
func (s *secrets) addQuery(address string) {
	_, query, _ := strings.Cut(address, "?")
	for field := range strings.SplitSeq(query, "&") {
		value := field[strings.IndexByte(field, '=')+1:] // the whole field if it has no name
		s.add(value)
		if decoded, err := url.QueryUnescape(value); err == nil && decoded != value {
			s.add(decoded)
		}
	}
}

// addRequest adds what a request of the ACS carries. Every value that it sets
// counts, since the ACS may set a secret under any name.
func (s *secrets) addRequest(request *received) {
	if request.invalid != nil {
		s.incomplete = true
	}
	switch body := request.Body.(type) {
	case *soap.SetParameterValues:
		for _, parameter := range body.ParameterList {
			s.add(parameter.Value)
		}
	case *soap.Download:
		s.addLogin(body.URL, body.Username, body.Password)
	case *soap.ScheduleDownload:
		s.addLogin(body.URL, body.Username, body.Password)
	case *soap.Upload:
		s.addLogin(body.URL, body.Username, body.Password)
	case *soap.ChangeDUState:
		for _, operation := range body.Operations {
			s.addLogin(operation.URL, operation.Username, operation.Password)
		}
	case *soap.Unknown:
		s.incomplete = true // Its arguments were not read.
	}
}

// addLogin adds all that gives access to a server.
func (s *secrets) addLogin(address, username, password string) {
	s.addQuery(address)
	if password != "" {
		s.add(password)
		s.add(base64.StdEncoding.EncodeToString([]byte(username + ":" + password))) // as Basic sends it
	}
}

// resemble reports whether text may hold a secret or a part of one.
func (s *secrets) resemble(text string) bool {
	if s.incomplete {
		return true
	}
	for _, piece := range piecesOf(text) {
		if strings.Contains(s.pieces, " "+piece+" ") {
			return true
		}
		if len(piece) >= shortestStart && strings.Contains(s.pieces, " "+piece) {
			return true
		}
		for end := shortestOverlap; end <= len(piece); end++ {
			if strings.Contains(s.pieces, piece[end-shortestOverlap:end]) {
				return true
			}
		}
	}
	return false
}

func piecesOf(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
}
