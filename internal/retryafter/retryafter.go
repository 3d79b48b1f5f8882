// Package retryafter reads HTTP's Retry-After header (RFC 9110 10.2.3).
package retryafter

import (
	"errors"
	"net/http"
	"strconv"
	"time"
)

const longest = 24 * time.Hour

// Parse returns how long a response asks the client to wait, up to a day. It
// returns zero if the header is missing or malformed.
func Parse(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, longest)
	}
	retryAt, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	// The server's date comes first, since the box's clock may not be set.
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(max(retryAt.Sub(now), 0), longest)
}
