package retryafter

import (
	"net/http"
	"testing"
	"time"
)

func TestParse(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"":                              0,
		"soon":                          0,
		"120":                           2 * time.Minute,
		"Sun, 01 Jan 2040 00:00:30 GMT": 30 * time.Second,
		"Sat, 31 Dec 2039 00:00:00 GMT": 0,
		"Tue, 01 Jan 2041 00:00:00 GMT": 24 * time.Hour,
	} {
		if got := Parse(http.Header{"Retry-After": {value}, "Date": {"Sun, 01 Jan 2040 00:00:00 GMT"}}); got != want {
			t.Errorf("%q: got %v, want %v", value, got, want)
		}
	}
}
