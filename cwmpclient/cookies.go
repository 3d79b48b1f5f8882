package cwmpclient

import (
	"net/http"
	"slices"
	"strings"
)

const (
	maxCookies     = 64
	maxCookieBytes = 8 << 10
)

// cookieJar holds a session's cookies as "name=value", exactly as they came.
// Domain and Path do not apply, since all follow a redirect (TR-069 3.4.2).
type cookieJar []string

func (j cookieJar) header() string { return strings.Join(j, "; ") }

func (j *cookieJar) update(header http.Header) *Error {
	for _, line := range header["Set-Cookie"] {
		pair, attributes, _ := strings.Cut(line, ";")
		name, value, ok := strings.Cut(pair, "=")
		if name = strings.TrimSpace(name); !ok || name == "" {
			continue
		}
		*j = slices.DeleteFunc(*j, func(old string) bool { return strings.HasPrefix(old, name+"=") })
		if !isExpired(attributes, header.Get("Date")) {
			*j = append(*j, name+"="+strings.TrimSpace(value))
		}
		if len(*j) > maxCookies || len(j.header()) > maxCookieBytes {
			return failure(KindLimit, "the ACS's cookies pass the limit of %d, or of %d bytes", maxCookies, maxCookieBytes)
		}
	}
	return nil
}

// isExpired goes by the server's date, never by the box's clock.
func isExpired(attributes, date string) bool {
	if attributes == "" {
		return false
	}
	cookie, err := http.ParseSetCookie("name=value;" + attributes) // it would refuse some values that servers use
	if err != nil {
		return false
	}
	if cookie.MaxAge != 0 || cookie.Expires.IsZero() {
		return cookie.MaxAge < 0
	}
	now, err := http.ParseTime(date)
	return err == nil && cookie.Expires.Before(now)
}
