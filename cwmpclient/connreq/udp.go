package connreq

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"net/url"
	"strconv"
	"strings"

	"github.com/stbagent/stbagent/internal/digest"
)

var (
	errMalformed = errors.New("not a UDP connection request")
	errForged    = errors.New("wrong user name or signature")
	errReplayed  = errors.New("a copy of, or older than, the last request")
)

// datagram is what tells one authentic UDP connection request from another.
type datagram struct {
	milliseconds  int64
	id, signature string
}

// Datagram handles a UDP connection request (TR-069 G.2.1.4), which gets no
// reply. The error says why it was ignored.
func (r *Receiver) Datagram(packet []byte) error {
	request, err := authenticate(string(packet), r.options.Credentials())
	switch {
	case err != nil:
		return err
	case !r.record(request):
		return errReplayed
	case !r.withinRateLimit():
		return errTooMany
	}
	r.options.Requested()
	return nil
}

func authenticate(packet string, user digest.Credentials) (datagram, error) {
	line, _, _ := strings.Cut(packet, "\n")
	line, isHTTP := strings.CutSuffix(strings.TrimSuffix(line, "\r"), " HTTP/1.1")
	_, query, _ := strings.Cut(line, "?")
	if !isHTTP || !strings.HasPrefix(line, "GET ") {
		return datagram{}, errMalformed
	}
	// GenieACS does not escape the user name.
	query = strings.Replace("&"+query+"&", "&un="+user.Username+"&", "&un="+url.QueryEscape(user.Username)+"&", 1)
	fields, _ := url.ParseQuery(query) // A field that it skips fails the signature.
	timestamp, id := fields.Get("ts"), fields.Get("id")
	milliseconds, ok := parseTimestamp(timestamp)
	signature, err := hex.DecodeString(fields.Get("sig"))
	if !ok || err != nil || id == "" {
		return datagram{}, errMalformed
	}
	mac := hmac.New(sha1.New, []byte(user.Password))
	mac.Write([]byte(timestamp + id + user.Username + fields.Get("cn")))
	if !hmac.Equal(signature, mac.Sum(nil)) || !mayLogIn(user, fields.Get("un")) {
		return datagram{}, errForged
	}
	return datagram{int64(milliseconds), strings.Clone(id), hex.EncodeToString(signature)}, nil
}

// parseTimestamp takes seconds, or the 13 digits of milliseconds that FreeACS
// sends. The signature does not mark where ts ends and id begins, so any other
// length could be a captured request with digits moved from id to ts. Its time,
// far in the future, would then block every real request.
func parseTimestamp(text string) (milliseconds uint64, ok bool) {
	n, err := strconv.ParseUint(text, 10, 64)
	if len(text) <= 10 {
		return n * 1000, err == nil
	}
	return n, err == nil && len(text) == 13
}
