package digest

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrNoChallenge means that a 401 carried no challenge, which is how some
// servers refuse a password.
var ErrNoChallenge = errors.New("the server sent no authentication challenge")

// UnsupportedError means that none of a server's challenges can be answered.
type UnsupportedError struct {
	Offered []string
}

func (e *UnsupportedError) Error() string {
	return fmt.Sprintf("the server offers only unsupported authentication: %.80q", e.Offered)
}

// Authorizer answers one challenge, for as many requests as the server accepts.
// It is not safe for concurrent use.
type Authorizer struct {
	user     Credentials
	exchange exchange // zero for Basic
	echoed   string   // parameters that go back as they came
	withQOP  bool
	stale    bool
	sent     uint32
}

// Basic returns an Authorizer that needs no challenge. It reveals the password,
// so use it unasked only over TLS.
func Basic(user Credentials) *Authorizer {
	return &Authorizer{user: user}
}

// Choose picks the strongest usable challenge among the values of a response's
// WWW-Authenticate headers: SHA-256, then MD5, then Basic. Its error is
// ErrNoChallenge or an *UnsupportedError.
func Choose(headers []string, user Credentials) (*Authorizer, error) {
	var best *Authorizer
	var unusable []string
	for _, challenge := range parseFields(strings.Join(headers, ",")) {
		candidate, description := answer(challenge, user)
		if candidate == nil {
			unusable = append(unusable, description)
		} else if best == nil || candidate.strength() > best.strength() {
			best = candidate
		}
	}
	switch {
	case best != nil:
		return best, nil
	case unusable == nil:
		return nil, ErrNoChallenge
	}
	return nil, &UnsupportedError{Offered: unusable}
}

// answer returns an Authorizer, or else describes the challenge that it cannot use.
func answer(challenge field, user Credentials) (*Authorizer, string) {
	if strings.EqualFold(challenge.scheme, "Basic") {
		return Basic(user), ""
	}
	if !strings.EqualFold(challenge.scheme, "Digest") {
		return nil, knownName(challenge.scheme)
	}
	params := challenge.params
	algorithm, known := parseAlgorithm(params["algorithm"])
	qops := strings.Fields(strings.ReplaceAll(strings.ToLower(params["qop"]), ",", " "))
	switch {
	case !known:
		return nil, "Digest algorithm=" + knownName(params["algorithm"])
	case len(qops) > 0 && !slices.Contains(qops, "auth"):
		return nil, "Digest qop=" + knownName(params["qop"])
	case params["nonce"] == "":
		return nil, "Digest without a nonce"
	}
	a := &Authorizer{
		user:     user,
		exchange: exchange{algorithm: algorithm, realm: params["realm"], nonce: params["nonce"], cnonce: rand.Text()},
		withQOP:  len(qops) > 0,
		stale:    strings.EqualFold(params["stale"], "true"),
	}
	if params["algorithm"] != "" {
		a.echoed += ", algorithm=" + string(algorithm)
	}
	if opaque, present := params["opaque"]; present {
		a.echoed += ", opaque=" + quote(opaque)
	}
	return a, ""
}

// knownName repeats a word of a challenge only if it is a well-known one, since
// a server may echo a password there.
func knownName(word string) string {
	for _, known := range []string{"Bearer", "Negotiate", "NTLM", "SHA-1", "SHA-512", "SHA-512-256", "auth-int"} {
		if strings.EqualFold(word, known) {
			return known
		}
	}
	return "(unknown)"
}

func (a *Authorizer) strength() int {
	switch {
	case a.IsBasic():
		return 0
	case a.exchange.algorithm.isSHA256():
		return 2
	}
	return 1
}

// IsBasic reports whether Header reveals the password.
func (a *Authorizer) IsBasic() bool { return a.exchange.algorithm == "" }

// Stale reports whether the challenge said that only the last nonce was at
// fault, not the password.
func (a *Authorizer) Stale() bool { return a.stale }

// NewConnection draws a fresh cnonce, as TR-069 3.4.5 asks for each TCP connection.
func (a *Authorizer) NewConnection() { a.exchange.cnonce = rand.Text() }

// Header returns the Authorization value for the next request. uri is its path
// and query, as from url.URL.RequestURI.
func (a *Authorizer) Header(method, uri string) string {
	if a.IsBasic() {
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(a.user.Username+":"+a.user.Password))
	}
	e := a.exchange
	header := "Digest username=" + quote(a.user.Username) + ", realm=" + quote(e.realm) +
		", nonce=" + quote(e.nonce) + ", uri=" + quote(uri)
	if a.withQOP {
		a.sent++
		e.count = fmt.Sprintf("%08x", a.sent)
		header += ", qop=auth, nc=" + e.count
	}
	if a.withQOP || e.algorithm.isSession() {
		header += ", cnonce=" + quote(e.cnonce)
	}
	return header + ", response=" + quote(e.response(a.user, method, uri)) + a.echoed
}
