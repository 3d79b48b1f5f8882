// Package digest is HTTP authentication as TR-069 3.4.4 and 3.4.5 ask for it:
// Digest (RFC 7616) on both sides, and Basic (RFC 7617) on the client's.
package digest

import (
	"crypto/md5"
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// Credentials are a user's name and password.
type Credentials struct {
	Username string
	Password string
}

// Algorithm is a Digest algorithm's name on the wire.
type Algorithm string

// The supported algorithms.
const (
	MD5        Algorithm = "MD5"
	MD5Sess    Algorithm = "MD5-sess"
	SHA256     Algorithm = "SHA-256"
	SHA256Sess Algorithm = "SHA-256-sess"
)

func parseAlgorithm(name string) (Algorithm, bool) {
	for _, known := range [...]Algorithm{MD5, MD5Sess, SHA256, SHA256Sess} {
		if strings.EqualFold(name, string(known)) {
			return known, true
		}
	}
	return MD5, name == ""
}

func (a Algorithm) isSHA256() bool  { return a == SHA256 || a == SHA256Sess }
func (a Algorithm) isSession() bool { return a == MD5Sess || a == SHA256Sess }

func (a Algorithm) hash(parts ...string) string {
	joined := []byte(strings.Join(parts, ":"))
	if a.isSHA256() {
		sum := sha256.Sum256(joined)
		return hex.EncodeToString(sum[:])
	}
	sum := md5.Sum(joined)
	return hex.EncodeToString(sum[:])
}

// exchange is what both sides put into a response.
type exchange struct {
	algorithm    Algorithm
	realm, nonce string
	cnonce       string
	count        string // empty without qop, as in RFC 2069
}

// response follows RFC 7616 3.4.1.
func (e exchange) response(user Credentials, method, uri string) string {
	secret := e.algorithm.hash(user.Username, e.realm, user.Password)
	if e.algorithm.isSession() {
		secret = e.algorithm.hash(secret, e.nonce, e.cnonce)
	}
	request := e.algorithm.hash(method, uri)
	if e.count == "" {
		return e.algorithm.hash(secret, e.nonce, request)
	}
	return e.algorithm.hash(secret, e.nonce, e.count, e.cnonce, "auth", request)
}
