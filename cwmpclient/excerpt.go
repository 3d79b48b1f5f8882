package cwmpclient

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/redact"
)

const (
	maxExcerpt       = 200 // bytes
	maxWordLength    = 40
	maxWordsExamined = 500

	// markupPattern is what separates words besides space: tags, and the syntax of JSON and of headers.
	markupPattern = `<[^<>]*>|["{}\[\]=]`

	// plainWordPattern takes "session", "can't", "NullPointerException", "CWMP" and
	// "Time-out", with the punctuation that ends a phrase.
	plainWordPattern = `^(?:[a-z]{2,}|a|[A-Z]{2,5}|[A-Z][a-z]+(?:[A-Z][a-z]+)*)(?:['-][A-Za-z][a-z]*)*[.,:;!?]?$`
)

// excerpt returns the start of a text from the ACS, fit for an error or the trace.
//
// A server may echo a password in any encoding, so searching for it would not do.
// Instead only plain words and codes are shown, since an encoded secret is neither.
// A word that resembles a secret of the session is hidden too.
func (s *secrets) excerpt(text string) string {
	plainWord := regexp.MustCompile(plainWordPattern)
	text = regexp.MustCompile(markupPattern).ReplaceAllString(text[:min(len(text), maxErrorBody)], " ")
	words := strings.Fields(text)

	var shown []string
	length := 0
	for _, word := range words[:min(len(words), maxWordsExamined)] {
		word = strings.Trim(word, "()'")
		if strings.Trim(word, ".,:;-") == "" {
			continue
		}
		plain := len(word) <= maxWordLength && (plainWord.MatchString(word) || isCode(word))
		if !plain || s.resemble(word) {
			word = redact.Hidden
		}
		if word == redact.Hidden && len(shown) > 0 && shown[len(shown)-1] == redact.Hidden {
			continue
		}
		length += len(word) + len(" ")
		if length > maxExcerpt {
			break
		}
		shown = append(shown, word)
	}
	return strings.Join(shown, " ")
}

// isCode takes HTTP statuses and fault codes. A smaller number could be one byte
// of a secret that is printed as a list of them.
func isCode(word string) bool {
	number, err := strconv.ParseUint(strings.TrimRight(word, ".,:;"), 10, 16)
	return err == nil && number > 255 && number <= 9999
}

// cleanFault returns a fault of the ACS with an excerpt in place of its text.
func (s *secrets) cleanFault(fault *soap.Fault) *soap.Fault {
	return &soap.Fault{Code: fault.Code, String: s.excerpt(fault.String)}
}

// explainBareFault gives the error with an excerpt of the fault's reason.
func (s *secrets) explainBareFault(fault *soap.BareFault) string {
	return fault.Error() + ": " + strconv.Quote(s.excerpt(fault.Reason))
}
